#pragma once

#include "Framework/Collection.h"

namespace penstock::example {

PENSTOCK_COLLECTION(Samples, (float, voltage, "V"));

}  // namespace penstock::example
