#pragma once

// What [process] leaves open until the job starts.

#include "Framework/Backend/Queue.h"
#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

// Also notes them in the job. Under MPI each rank takes one, by its place on its machine.
std::vector<std::unique_ptr<Device>> openDevices(JobState& job);
unsigned chooseThreads(const JobState& job);
unsigned chooseStreams(const Plan& plan, unsigned threads, std::size_t devices);
unsigned chooseBatch(const Plan& plan);
// Of the job, or of its shard. The source must be prepared.
EventSelection selectEvents(const JobState& job);

}  // namespace penstock::detail
