#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "Framework/Scheduler/ScheduledSlot.h"

namespace penstock::detail {

// Brings the slots to each output in the source's order. A slot waits at one gate until all older ones have passed it,
// and then joins a line for each output, so that a slow output holds up no other.
//
// Only at the gate can a slot be sent back to free its memory: no output has seen it, and past the gate every older
// slot has all the memory that it needs.
class OutputOrder {
 public:
  // The slot has come to the front of that output's line.
  struct Turn {
    ScheduledSlot* slot;
    std::uint32_t output;
  };
  using Turns = std::vector<Turn>;

  explicit OutputOrder(std::size_t outputs) : lines_(outputs) {}

  void start() { next_ = 0; }
  // The turns that follow, of this slot or of those that waited for it. It must not be touched until its own come.
  // Nothing if it has to give way: it never waits with memory that an older slot is starving for.
  std::optional<Turns> arrive(ScheduledSlot& slot);
  // The output is done with the slot at the front of its line. Returns the next, if there is one.
  ScheduledSlot* leave(std::uint32_t output);
  // Takes those that have to give way by now out of the wait at the gate.
  std::vector<ScheduledSlot*> evict();

 private:
  std::mutex mutex_;
  std::uint64_t next_ = 0;  // the place in the pass that the gate waits for
  std::map<std::uint64_t, ScheduledSlot*> atGate_;
  std::vector<std::deque<ScheduledSlot*>> lines_;
};

}  // namespace penstock::detail
