#include "Framework/Timeline/BusyTime.h"

#include <algorithm>

namespace penstock {

void BusyTime::add(std::uint64_t start, std::uint64_t end) {
  start = std::max(start, forgottenUntil_);
  if (start >= end) return;
  auto next = intervals_.upper_bound(start);
  if (next != intervals_.begin() && std::prev(next)->second >= start) --next;
  while (next != intervals_.end() && next->first <= end) {
    start = std::min(start, next->first);
    end = std::max(end, next->second);
    total_ -= next->second - next->first;
    next = intervals_.erase(next);
  }
  intervals_.emplace_hint(next, start, end);
  total_ += end - start;
  if (intervals_.size() <= mostIntervals_) return;
  forgottenUntil_ = intervals_.begin()->second;
  intervals_.erase(intervals_.begin());
}

}  // namespace penstock
