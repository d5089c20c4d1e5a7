#pragma once

#include "Plugins/Hdf5/File/Description.h"
#include "Plugins/Hdf5/Store/ChunkStore.h"

namespace penstock::hdf5 {

// A part's last checkpoint. It is a file beside the part's, and is replaced whole. The framework hands it only to the
// job and the build that wrote it.
struct Journal {
  static std::filesystem::path pathFor(std::filesystem::path part) { return part += ".journal"; }
  // The parts of a work folder that have one.
  static std::vector<std::filesystem::path> partsIn(const std::filesystem::path& folder);
  // Throws Error if it is damaged, or if the part's file is shorter than it says.
  static Journal read(const std::filesystem::path& part, const Layout& layout);
  std::string toBytes() const;

  std::vector<EventRange> events;  // kept, skipped or rejected; rising
  Totals totals;
  ChunkStore::State store;
};

}  // namespace penstock::hdf5
