#pragma once

#include <cstdint>
#include <string_view>

namespace penstock::hdf5 {

// What HDF5's filter of this name appends to a chunk. HDF5 exports no function for it, and its own is much slower.
std::uint32_t fletcher32(std::string_view bytes);

inline constexpr std::size_t checksumBytes = sizeof(std::uint32_t);

}  // namespace penstock::hdf5
