#include "Framework/Scheduler/EventDealer.h"

namespace penstock::detail {

void EventDealer::start(Pass pass) {
  pass_ = std::move(pass);
  isClosed_ = false;
  next_ = 0;
}

EventDealer::Deals EventDealer::deal(ScheduledSlot& slot, bool wantsEvents) {
  if (!conditions_.changes()) return {{&slot, wantsEvents && tryToDeal(slot).value()}};
  Deals deals;
  const std::scoped_lock lock(mutex_);
  slot.versions.clear();
  wantsEvents ? waiting_.push_front(&slot) : deals.push_back({&slot, false});
  for (; !waiting_.empty(); waiting_.pop_front()) {
    std::optional<bool> hasEvents = false;
    try {
      hasEvents = tryToDeal(*waiting_.front());
    } catch (const std::exception& error) {  // from the source, asked for an event's identifier
      errors_.fail(error.what());
    }
    if (!hasEvents) break;
    deals.push_back({waiting_.front(), *hasEvents});
  }
  if (deals.empty()) slot.releaseLease();
  return deals;
}

// With constant conditions one atomic addition deals a batch. Otherwise its length is known only after looking at its
// events, under the lock.
std::optional<bool> EventDealer::tryToDeal(ScheduledSlot& slot) {
  if (isClosed_ || isStopped_ || errors_.hasFailed()) return false;
  const bool changes = conditions_.changes();
  slot.first = next_.fetch_add(changes ? 0 : slot.batch, std::memory_order_relaxed);
  slot.end = std::min(slot.first + slot.batch, pass_.events);
  if (slot.first >= slot.end) return false;
  if (changes) {
    if (!conditions_.tryHold(numberAt(slot.first), slot.versions)) return std::nullopt;
    std::uint64_t change = slot.first + 1;
    while (change < slot.end && conditions_.holdFor(slot.versions, numberAt(change))) ++change;
    next_ = slot.end = change;
  }
  slot.dealtAt = Clock::now();
  return true;
}

void EventDealer::numberEvents(ScheduledSlot& slot) const {
  slot.next = slot.reruns.mode() == Reruns::Mode::Whole ? slot.end : slot.first + 1;
  slot.numbers.clear();
  for (std::uint64_t place = slot.first; place < slot.next; ++place) slot.numbers.push_back(numberAt(place));
}

std::uint64_t EventDealer::numberAt(std::uint64_t place) const {
  const EventSelection& selection = pass_.selection;
  return selection[place < selection.size() ? place : place % selection.size()];
}

}  // namespace penstock::detail
