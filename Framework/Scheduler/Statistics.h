#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "Framework/Scheduler/JobState.h"
#include "Framework/Scheduler/MenuTally.h"
#include "Framework/Scheduler/ScheduledSlot.h"
#include "Framework/Support/LatencyHistogram.h"

namespace penstock::detail {

// Counts what the slots have finished, and logs each kind of warning once.
class Statistics {
 public:
  Statistics(const JobState& job, const ScheduledSlots& slots,
             const std::vector<std::unique_ptr<DeviceContext>>& devices);

  // After a warm-up.
  void restart();
  void countEvents(ScheduledSlot& slot);
  void countBatch(const ScheduledSlot& slot);
  void warn(const PendingWarning& warning);
  // What can be told while events run. Any thread may call it.
  void addCountsTo(Summary& summary) const;
  // That and the rest, once they are done. Summary::modules must have an entry for each of Plan::order.
  void addTo(Summary& summary) const;

 private:
  // Each slot has its own, so that slots never wait for one another here.
  struct alignas(64) Counts {
    mutable std::mutex mutex;
    std::uint64_t events = 0;
    LatencyHistogram latencies;
    std::vector<Summary::Filter> filters;  // by Plan::filters
  };

  void listSkipped(const SkippedEvent& event);

  const JobState& job_;
  const Plan& plan_;
  const ScheduledSlots& slots_;
  const std::vector<std::unique_ptr<DeviceContext>>& devices_;
  std::vector<Counts> counts_;
  std::deque<MenuTally> menus_;
  std::uint64_t earlierAllocations_ = 0;

  mutable std::mutex mutex_;  // taken before that of a slot's counts, or of a menu
  std::map<std::pair<std::uint32_t, std::string>, Summary::Warning> warnings_;
  std::uint64_t skippedEvents_ = 0;
  std::map<std::uint64_t, SkippedEvent> listed_;  // by number, or by group where groups fail alone
};

}  // namespace penstock::detail
