#pragma once

#include "Framework/Collection.h"

namespace penstock::my_name_plugin {

PENSTOCK_COLLECTION(Readings, (float, voltage, "V"));

}  // namespace penstock::my_name_plugin
