#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "Framework/Scheduler/Backlog.h"
#include "Framework/Scheduler/ErrorPolicy.h"

namespace penstock::detail {

// One run through some events.
struct Pass {
  EventSelection selection;
  std::uint64_t events = 0;  // past the end of the selection it starts again
  bool isWarmup = true;
};

// Deals a pass's events to the slots, a batch at a time and in order. A batch ends where the conditions change.
class EventDealer {
 public:
  struct Deal {
    ScheduledSlot* slot;
    bool hasEvents;
  };
  using Deals = std::vector<Deal>;

  EventDealer(ConditionsStore& conditions, ErrorPolicy& errors, const std::atomic<bool>& isStopped, Backlog* backlog)
      : conditions_(conditions), errors_(errors), isStopped_(isStopped), backlog_(backlog) {}

  void start(Pass pass);
  void close();
  const Pass& pass() const { return pass_; }
  std::uint64_t eventsDealt() const { return std::min(next_.load(), pass_.events); }

  // The slot lets go of its conditions, which may make room for others that wait for theirs, so those are dealt to as
  // well. Its own deal is the first. If there is none it waits in its turn, and must not be touched.
  Deals deal(ScheduledSlot& slot, bool wantsEvents);
  // For when a stream has more events.
  Deals dealToWaiting();
  // Gives the slot the numbers of the events that it runs next, of those that it was dealt.
  void numberEvents(ScheduledSlot& slot) const;

 private:
  void serveWaiting(Deals& deals);
  // Nothing if it has to wait for events of a stream, or for room for its conditions.
  std::optional<bool> tryToDeal(ScheduledSlot& slot);
  std::uint64_t numberAt(std::uint64_t place) const;

  ConditionsStore& conditions_;
  ErrorPolicy& errors_;
  const std::atomic<bool>& isStopped_;
  Backlog* backlog_;  // null unless the source is a stream
  Pass pass_;
  std::atomic<bool> isClosed_ = false;
  alignas(64) std::atomic<std::uint64_t> next_ = 0;

  std::mutex mutex_;  // only for a stream, and where conditions change
  std::deque<ScheduledSlot*> waiting_;
};

}  // namespace penstock::detail
