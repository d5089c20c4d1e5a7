#include "Framework/Scheduler/EventDealer.h"

namespace penstock::detail {

void EventDealer::start(Pass pass) {
  pass_ = std::move(pass);
  isClosed_ = false;
  next_ = 0;
}

// What a stream has handed over may exist nowhere else, so that is still dealt.
void EventDealer::close() { backlog_ != nullptr ? backlog_->close() : void(isClosed_ = true); }

EventDealer::Deals EventDealer::deal(ScheduledSlot& slot, bool wantsEvents) {
  if (!conditions_.changes() && backlog_ == nullptr) return {{&slot, wantsEvents && tryToDeal(slot).value()}};
  Deals deals;
  const std::scoped_lock lock(mutex_);
  slot.versions.clear();
  wantsEvents ? waiting_.push_front(&slot) : deals.push_back({&slot, false});
  serveWaiting(deals);
  if (deals.empty()) slot.releaseLease();
  return deals;
}

EventDealer::Deals EventDealer::dealToWaiting() {
  Deals deals;
  const std::scoped_lock lock(mutex_);
  serveWaiting(deals);
  return deals;
}

void EventDealer::serveWaiting(Deals& deals) {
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
}

// With constant conditions and no stream, one atomic addition deals a batch. Otherwise its length is known only after
// looking at its events, under the lock.
std::optional<bool> EventDealer::tryToDeal(ScheduledSlot& slot) {
  if (isClosed_ || (isStopped_ && backlog_ == nullptr) || errors_.hasFailed()) return false;
  const bool isUnderLock = conditions_.changes() || backlog_ != nullptr;
  slot.first = next_.fetch_add(isUnderLock ? 0 : slot.batch, std::memory_order_relaxed);
  slot.end = std::min(slot.first + slot.batch, pass_.events);
  if (slot.first >= slot.end) return false;
  if (backlog_ != nullptr) {
    const std::optional<std::uint64_t> end = backlog_->endOfBatch(numberAt(slot.first));
    if (!end) return std::nullopt;
    slot.end = *end - numberAt(0);
    if (slot.first == slot.end) return false;
  }
  if (conditions_.changes()) {
    if (!conditions_.tryHold(numberAt(slot.first), slot.versions)) return std::nullopt;
    std::uint64_t change = slot.first + 1;
    while (change < slot.end && conditions_.holdFor(slot.versions, numberAt(change))) ++change;
    slot.end = change;
  }
  if (isUnderLock) next_ = slot.end;
  slot.dealtAt =
      backlog_ != nullptr ? backlog_->markDealt({numberAt(slot.first), numberAt(0) + slot.end}) : Clock::now();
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
