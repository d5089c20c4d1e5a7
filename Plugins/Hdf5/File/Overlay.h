#pragma once

#include <optional>
#include <vector>

#include "Plugins/Hdf5/File/Library.h"

namespace penstock::hdf5 {

// The bytes that make a file of bare chunks an HDF5 file. The library builds them in memory, through a driver that
// gives each chunk the address where it already lies. So HDF5 never sees a full disk, and no chunk is moved.
struct Overlay {
  // A file access list with that driver. Hold the library's lock, and let this outlive the file.
  Handle accessList();
  // Enters a chunk that starts at the dataset's `firstRow` into its index.
  void adoptChunk(hid_t dataset, std::uint64_t firstRow, std::uint64_t address, std::uint64_t bytes);

  // The chunks lie between these two.
  std::uint64_t chunksBegin;
  std::uint64_t chunksEnd;

  std::vector<std::byte> front{};  // from the start of the file: the superblock
  std::vector<std::byte> back{};   // from chunksEnd to the end of the file

  std::optional<std::uint64_t> nextChunk{};  // for the driver
};

}  // namespace penstock::hdf5
