#pragma once

#include "Framework/File.h"

namespace penstock::root {

// The keys that lead to a file's RNTuples have no checksums, and ROOT 6.38 overruns a buffer if their sizes are wrong.
// Each is stored twice, so this compares the two. False also if the file ends before them.
bool keysAreIntact(const File& file);

}  // namespace penstock::root
