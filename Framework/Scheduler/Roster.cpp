#include "Framework/Scheduler/Roster.h"

#include <utility>

namespace penstock::detail {
namespace {

void countLease(const ScheduledSlot& slot, int change) {
  if (slot.chains && slot.chains->arena().lease()) slot.deviceContext->pool().addHeldLeases(change);
}

}  // namespace

void Roster::add(ScheduledSlot& slot) {
  entries_.emplace_back();
  idle_.push_back(&slot);
}

std::vector<ScheduledSlot*> Roster::callUp(std::size_t wanted) {
  const std::scoped_lock lock(mutex_);
  if (wanted < entries_.size()) hasBeenRationed_ = true;
  std::vector<ScheduledSlot*> called;
  for (; atWork_ < wanted && !idle_.empty(); ++atWork_, idle_.pop_front()) called.push_back(idle_.front());
  return called;
}

bool Roster::dismisses(const ScheduledSlot& slot, std::size_t wanted) {
  const std::scoped_lock lock(mutex_);
  hasBeenRationed_ = true;
  if (atWork_ - dismissed_ <= wanted + held_) return false;  // those that are held will not stay
  ++dismissed_;
  return entries_[slot.number].isDismissed = true;
}

void Roster::leave(ScheduledSlot& slot) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(entries_[slot.number].isDismissed, false)) --dismissed_;
  idle_.push_back(&slot);
  if (--atWork_ == 0) allHaveLeft_.notify_all();
}

bool Roster::waitUntilAllHaveLeft(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return allHaveLeft_.wait_until(lock, deadline, [this] { return atWork_ == 0; });
}

bool Roster::tryToHold(const ScheduledSlot& slot) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[slot.number];
  if (entry.holds == 0 && (hasBeenRationed_ || 2 * (held_ + 1) > entries_.size())) return false;
  if (entry.holds++ == 0) ++held_;
  return true;
}

bool Roster::parkIfHeld(const ScheduledSlot& slot) {
  Entry& entry = entries_[slot.number];
  if (entry.holds == 0) return false;
  const std::scoped_lock lock(mutex_);
  if (entry.holds == 0) return false;
  countLease(slot, 1);
  if (--atWork_ == 0) allHaveLeft_.notify_all();
  return entry.isParked = true;
}

bool Roster::letGo(ScheduledSlot& slot) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[slot.number];
  if (--entry.holds > 0) return false;
  --held_;
  if (!std::exchange(entry.isParked, false)) return false;
  countLease(slot, -1);
  if (atWork_ > 0) {
    ++atWork_;
    return true;
  }
  slot.reruns.endEvents(slot, slot.chains.get(), true);
  slot.releaseLease();
  idle_.push_back(&slot);
  return false;
}

}  // namespace penstock::detail
