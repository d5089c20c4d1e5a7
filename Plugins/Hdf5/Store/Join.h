#pragma once

#include "Framework/Merge.h"

namespace penstock::hdf5 {

// Copies the events of the task's files into a new, sealed file at its output's path. Each job's come by rising number,
// and are numbered on from those of the job before. Only files whose events interleave are open together.
// Throws Error if the layouts differ, or if two files of a job hold the same event.
void join(const MergeTask& task, std::uint64_t chunkBytes);

}  // namespace penstock::hdf5
