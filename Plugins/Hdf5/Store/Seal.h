#pragma once

#include "Plugins/Hdf5/File/Description.h"
#include "Plugins/Hdf5/Store/ChunkStore.h"

namespace penstock::hdf5 {

// Finishes the store, and makes its file an HDF5 file where it lies. What a checkpoint has listed stays as it was, so
// after a crash this can be done again.
void seal(ChunkStore& store, const Description& description);

}  // namespace penstock::hdf5
