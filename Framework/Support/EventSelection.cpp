#include "Framework/Support/EventSelection.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Framework/Support/Text.h"

namespace penstock::detail {

EventSelection::EventSelection(std::vector<EventRange> ranges) {
  std::ranges::sort(ranges, {}, &EventRange::first);
  for (const EventRange& range : ranges) {
    if (range.end <= range.first) continue;
    if (ranges_.empty() || range.first > ranges_.back().end) {
      ranges_.push_back(range);
    } else {
      ranges_.back().end = std::max(ranges_.back().end, range.end);
    }
  }
  for (const EventRange& range : ranges_) {
    positions_.push_back(size_);
    size_ += range.end - range.first;
  }
}

EventSelection EventSelection::parse(std::string_view list) {
  std::vector<EventRange> ranges;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t dash = item.find('-');
    const auto first = parseWholeNumber(item.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parseWholeNumber(item.substr(dash + 1));
    if (!first || !last || *last < *first) {
      throw UsageError(fmt::format("'{}' is not an event number or a rising range; write a list such as 3,7-9", item));
    }
    ranges.push_back({*first, *last + 1});
  }
  return EventSelection(std::move(ranges));
}

std::uint64_t EventSelection::operator[](std::uint64_t position) const {
  const auto index = static_cast<std::size_t>(std::ranges::upper_bound(positions_, position) - positions_.begin()) - 1;
  return ranges_[index].first + (position - positions_[index]);
}

bool EventSelection::contains(std::uint64_t number) const {
  const auto range = std::ranges::upper_bound(ranges_, number, {}, &EventRange::end);
  return range != ranges_.end() && range->first <= number;
}

std::uint64_t EventSelection::countBelow(std::uint64_t number) const {
  const auto range = std::ranges::upper_bound(ranges_, number, {}, &EventRange::end);
  if (range == ranges_.end()) return size_;
  return positions_[static_cast<std::size_t>(range - ranges_.begin())] + (number - std::min(number, range->first));
}

EventSelection EventSelection::slice(std::uint64_t first, std::uint64_t end) const {
  if (first >= end) return {};
  return without(EventSelection({{0, (*this)[first]}, {(*this)[end - 1] + 1, Source::endless}}));
}

EventSelection EventSelection::without(const EventSelection& others) const {
  std::vector<EventRange> kept;
  for (EventRange rest : ranges_) {
    auto other = std::ranges::upper_bound(others.ranges_, rest.first, {}, &EventRange::end);
    for (; other != others.ranges_.end() && other->first < rest.end; ++other) {
      kept.push_back({rest.first, other->first});
      rest.first = other->end;
    }
    kept.push_back(rest);
  }
  return EventSelection(std::move(kept));
}

}  // namespace penstock::detail
