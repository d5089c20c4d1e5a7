#include "Framework/Scheduler/OutputOrder.h"

namespace penstock::detail {
namespace {

bool hasToGiveWay(const ScheduledSlot& slot) {
  return slot.chains && slot.chains->arena().lease() && slot.deviceContext->pool().starvedAge() < slot.first;
}

}  // namespace

std::optional<OutputOrder::Turns> OutputOrder::arrive(ScheduledSlot& slot) {
  const std::scoped_lock lock(mutex_);
  Turns turns;
  if (slot.first != next_) {
    if (hasToGiveWay(slot)) return std::nullopt;
    atGate_.emplace(slot.first, &slot);
    return turns;
  }
  for (ScheduledSlot* passing = &slot; passing != nullptr;) {
    passing->pendingOutputs = lines_.size();
    for (std::uint32_t output = 0; output < lines_.size(); ++output) {
      if (lines_[output].empty()) turns.push_back({passing, output});
      lines_[output].push_back(passing);
    }
    next_ = passing->next;
    const auto waiting = atGate_.extract(next_);
    passing = waiting ? waiting.mapped() : nullptr;
  }
  return turns;
}

ScheduledSlot* OutputOrder::leave(std::uint32_t output) {
  const std::scoped_lock lock(mutex_);
  lines_[output].pop_front();
  return lines_[output].empty() ? nullptr : lines_[output].front();
}

std::vector<ScheduledSlot*> OutputOrder::evict() {
  const std::scoped_lock lock(mutex_);
  std::vector<ScheduledSlot*> evicted;
  std::erase_if(atGate_, [&](const auto& entry) {
    if (!hasToGiveWay(*entry.second)) return false;
    evicted.push_back(entry.second);
    return true;
  });
  return evicted;
}

}  // namespace penstock::detail
