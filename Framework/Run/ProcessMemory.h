#pragma once

#include <cstdint>

namespace penstock::detail {

std::uint64_t residentBytes();
std::uint64_t peakResidentBytes();

}  // namespace penstock::detail
