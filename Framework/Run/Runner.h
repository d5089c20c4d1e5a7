#pragma once

#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

// One process's part in a job, from opening its devices to finishing its outputs. It ends as Job::run does.
Summary runToEnd(const std::shared_ptr<JobState>& job, const JobOptions& options);

}  // namespace penstock::detail
