#pragma once

#include <cstdint>
#include <map>

namespace penstock {

// The length of a union of intervals that come roughly in order. Its memory is bounded: the oldest are added up and
// forgotten, and whatever then comes for their time is not counted.
class BusyTime {
 public:
  explicit BusyTime(std::size_t mostIntervals = std::size_t{1} << 19) : mostIntervals_(mostIntervals) {}

  void add(std::uint64_t start, std::uint64_t end);
  std::uint64_t total() const { return total_; }

 private:
  std::size_t mostIntervals_;
  std::map<std::uint64_t, std::uint64_t> intervals_;  // from start to end; no two touch
  std::uint64_t forgottenUntil_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace penstock
