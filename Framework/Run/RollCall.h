#pragma once

// How tasks that have no MPI find out which of them run the same job. They meet in a folder that they all see.

#include <cstdint>
#include <filesystem>

#include "Framework/Tasks.h"

namespace penstock::detail {

// Digests of what a task was asked for.
struct Errand {
  std::uint64_t job = 0;
  std::uint64_t devices = 0;
};

// Among the tasks with the same job.
struct PlaceInJob {
  unsigned index = 0;
  unsigned count = 1;
  bool allHaveSameDevices = false;  // all tasks, whatever their jobs
};

// Returns once every task has called it. Throws UsageError if that takes more than `seconds`, or if they cannot meet in
// `parent`. It leaves nothing there.
PlaceInJob callRoll(const std::filesystem::path& parent, const TaskPlace& place, Errand errand, double seconds);

}  // namespace penstock::detail
