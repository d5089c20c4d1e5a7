#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "Framework/Scheduler/Reruns.h"

namespace penstock::detail {

// A slot, and how far it has come.
struct alignas(64) ScheduledSlot : Slot {
  ScheduledSlot(const Plan& jobPlan, const std::vector<HostTable>& jobTables, unsigned batchSize)
      : Slot(jobPlan, jobTables, batchSize), pending(jobPlan.steps.size()), chainActivities(jobPlan.chains.size()) {}

  void releaseLease() const {
    if (chains) chains->arena().release();
  }

  std::unique_ptr<ChainRun> chains;                 // null in a job without a device
  std::vector<std::atomic<std::uint32_t>> pending;  // by step: prerequisites still to finish
  std::atomic<std::size_t> pendingOutputs = 0;
  std::vector<Activity> chainActivities;
  Reruns reruns;

  // Places in the pass's events. It runs those from `first` up to `next`, and was dealt those up to `end`.
  std::uint64_t first = 0;
  std::uint64_t next = 0;
  std::uint64_t end = 0;
  Clock::time_point dealtAt;

  std::optional<PendingWarning> handledFault;
  std::optional<PendingWarning> passingFault;  // the batch's, until one of its events fails alone
};

using ScheduledSlots = std::vector<std::unique_ptr<ScheduledSlot>>;

// The message for a fault of the device, with the chains in flight.
std::string describeDeviceFault(const ScheduledSlots& slots, const std::string& cause);
// Names a module or chain that has been at its work for longer than process.module_seconds.
std::optional<std::string> findOverrun(const ScheduledSlots& slots);

}  // namespace penstock::detail
