#pragma once

// What [process] leaves open until the job starts.

#include "Framework/Backend/Queue.h"
#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

// Deals them out to the tasks of a machine, so that all are used and each task has one.
std::vector<int> devicesOfTask(const std::vector<int>& devices, const TaskPlace& place);
// Also notes them in the job.
std::vector<std::unique_ptr<Device>> openDevices(JobState& job);
HostMemory hostMemoryOf(const JobState& job);
unsigned chooseThreads(const JobState& job);
unsigned chooseBatch(const Plan& plan, const std::vector<std::unique_ptr<Device>>& devices);
unsigned chooseStreams(const Plan& plan, unsigned threads, unsigned batch, std::size_t devices);
// Of the job, or of its shard. The source must be prepared.
EventSelection selectEvents(const JobState& job);

}  // namespace penstock::detail
