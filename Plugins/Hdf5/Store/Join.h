#pragma once

#include "Plugins/Hdf5/File/Reader.h"
#include "Plugins/Hdf5/Store/WorkFolder.h"

namespace penstock::hdf5 {

// Copies the events of these files, by rising number, into a sealed file of the folder, and returns its path. They must
// have one layout. Their hardware and filter counts are added to `provenance`. Throws Error if two hold the same event.
std::filesystem::path join(const std::deque<Reader>& inputs, const WorkFolder& folder, Provenance provenance);

}  // namespace penstock::hdf5
