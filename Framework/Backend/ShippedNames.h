#pragma once

#include <map>
#include <string>

namespace penstock::detail {

// For each type and command that comes with Penstock, built or not: its plugin, or "Framework".
// cmake/ShippedNames.cmake reads them from the sources.
const std::map<std::string, std::string>& shippedNames();

}  // namespace penstock::detail
