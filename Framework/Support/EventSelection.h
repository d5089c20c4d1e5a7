#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "Framework/Component.h"

namespace penstock::detail {

// The numbers of some events, in increasing order.
class EventSelection {
 public:
  EventSelection() = default;
  // They may be in any order, and overlap.
  explicit EventSelection(std::vector<EventRange> ranges);
  // A list such as "3,7-9". Throws UsageError.
  static EventSelection parse(std::string_view list);

  std::uint64_t size() const { return size_; }
  std::uint64_t operator[](std::uint64_t position) const;
  const std::vector<EventRange>& ranges() const { return ranges_; }
  bool contains(std::uint64_t number) const;
  // How many of them are below `number`.
  std::uint64_t countBelow(std::uint64_t number) const;

  // Those at the positions from `first` up to `end`.
  EventSelection slice(std::uint64_t first, std::uint64_t end) const;
  EventSelection without(const EventSelection& others) const;

 private:
  std::vector<EventRange> ranges_;
  std::vector<std::uint64_t> positions_;  // of each range's first event
  std::uint64_t size_ = 0;
};

}  // namespace penstock::detail
