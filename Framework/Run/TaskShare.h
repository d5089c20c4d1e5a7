#pragma once

#include <functional>

#include "Framework/JobFile.h"

namespace penstock::detail {

// Tasks of srun or MPICH that turn out to have the same job each take a shard of it, and their part of its devices.
// Only the program calls it: a caller of the library expects the events that it has asked for.
void takeShareOfTask(JobFile& job, const std::function<void(std::string_view)>& log);

}  // namespace penstock::detail
