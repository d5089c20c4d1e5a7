#pragma once

#include "Framework/Testing.h"
