#pragma once

// A trial is a run of a job that is there to be measured or compared. Its outputs go to a folder that is then removed.

#include "Framework/Job.h"
#include "Validation/Bench/ChildProcess.h"

namespace penstock::bench {

// In this process, with its log and progress shown.
Summary runTrial(JobFile job, std::vector<GivenComponent> components = {});

// The option of `penstock run` that puts that folder inside the one of the results.
std::string scratchOption(const std::filesystem::path& results);

// In a process of its own, which has been given that option. Running out of time counts as success, and only success
// leaves the file `wanted`.
ChildResult runTrial(const Invocation& invocation, const std::filesystem::path& results,
                     const std::filesystem::path& wanted);
// The same, with the run's summary as that file.
ChildResult runTimedTrial(Invocation invocation, const std::filesystem::path& results,
                          const std::filesystem::path& summary);

}  // namespace penstock::bench
