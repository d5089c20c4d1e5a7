#pragma once

#include "Framework/Memory/MemoryBudget.h"
#include "Framework/Scheduler/ScheduledSlot.h"

namespace penstock::detail {

// Keeps the slots' host buffers within a limited budget. A module sizes its outputs as it goes, so they are measured
// after each batch: one slot starts alone, and then as many run as would fit if each were like the largest of late.
// The same goes for the task's share of the host's memory, but that fails no event.
class HostBuffers {
 public:
  HostBuffers(MemoryBudget& budget, std::size_t slots, bool sharesWithDevices)
      : budget_(budget), bytesBySlot_(slots), share_(sharesWithDevices ? 2 : 1) {}

  // False if this slot alone passes the budget.
  bool measure(ScheduledSlot& slot);
  void measureAgainstHost(ScheduledSlot& slot);
  EventFault tooLarge(ScheduledSlot& slot) const;
  std::size_t slotsThatFit() const;

 private:
  MemoryBudget& budget_;
  std::vector<std::size_t> bytesBySlot_;
  std::size_t share_;  // devices get at least half
  std::atomic<std::size_t> largest_ = 0;
  std::atomic<std::size_t> largestWithPinned_ = 0;
};

}  // namespace penstock::detail
