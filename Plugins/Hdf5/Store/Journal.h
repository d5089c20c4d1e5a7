#pragma once

#include "Plugins/Hdf5/Store/ChunkStore.h"

namespace penstock::hdf5 {

// A part's last checkpoint. It is a file beside the part's, and is replaced whole.
struct Journal {
  static constexpr std::string_view extension = ".journal";

  // Throws Error if it is damaged or newer, or if the part's file is shorter than it says.
  static Journal read(const std::filesystem::path& part);
  // With `state` in the place of `store`.
  void write(const std::filesystem::path& part, const ChunkStore::State& state) const;

  std::string identity;
  std::vector<std::string> hardware;
  std::vector<EventRange> events;  // kept, skipped or rejected; rising
  std::map<std::string, std::uint64_t> rejected;
  ChunkStore::State store;
};

}  // namespace penstock::hdf5
