#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "Framework/Scheduler/Tally.h"
#include "Framework/Slot/ChainRun.h"
#include "Framework/Support/LatencyHistogram.h"

namespace penstock::detail {

// A slot, and how far it has come.
struct alignas(64) ScheduledSlot {
  // Anything but Fine and Skipped runs the batch again from its source.
  enum class Outcome : std::uint8_t {
    Fine,
    Skipped,
    Restart,
    Isolate,  // event by event, to find the one that fails
    Shrink,   // event by event, with the smallest rooms
    OnCpu
  };

  ScheduledSlot(const Plan& plan, const std::vector<HostTable>& tables, unsigned batch)
      : slot(plan, tables, batch),
        pending(plan.steps.size()),
        chains(plan.chains.size()),
        decisions(plan.filters.size()) {}

  Slot slot;
  std::unique_ptr<ChainRun> device;
  std::size_t deviceIndex = 0;
  std::vector<std::atomic<std::uint32_t>> pending;  // by step: prerequisites still to finish
  std::vector<Activity> chains;

  // The positions that it has claimed: one batch, or what is left of one that runs event by event.
  std::uint64_t position = 0;
  std::uint64_t end = 0;
  bool eventByEvent = false;  // and then step by step, so that the same module is blamed on every run
  bool isShrunk = false;
  std::atomic<Outcome> outcome = Outcome::Fine;
  std::optional<PendingWarning> handledFault;
  std::optional<PendingWarning> passingFault;  // the batch's, until one of its events fails alone

  Clock::time_point claimedAt;
  std::uint64_t eventsDone = 0;
  LatencyHistogram latencies;
  std::vector<DecisionCount> decisions;  // by Plan::filters
  std::vector<SkippedEvent> skipped;
};

using ScheduledSlots = std::vector<std::unique_ptr<ScheduledSlot>>;

// The message for a fault of the device, with the chains in flight.
std::string describeDeviceFault(const ScheduledSlots& lanes, const std::string& cause);
// Names a module or chain that has been at its work for longer than process.module_seconds.
std::optional<std::string> findOverrun(const ScheduledSlots& lanes);

}  // namespace penstock::detail
