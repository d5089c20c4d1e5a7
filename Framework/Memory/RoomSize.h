#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace penstock::detail {

// The rows that one slot gives to one Room, or to one product that it copies to the device.
class RoomSize {
 public:
  static constexpr std::uint64_t mostRows = std::numeric_limits<std::int32_t>::max();

  explicit RoomSize(std::uint64_t start = 1) : start_(std::clamp<std::uint64_t>(start, 1, mostRows)), rows_(start_) {}

  std::uint32_t rows() const { return static_cast<std::uint32_t>(rows_); }

  // False if it had to grow.
  bool fit(std::uint64_t needed) {
    recentMost_ = std::max(recentMost_, needed);
    if (needed <= rows_) return true;
    rows_ = withSlack(needed);
    return false;
  }

  // Undoes growth that the batches since the last call were far from needing.
  void settle() {
    const std::uint64_t enough = std::max(start_, withSlack(recentMost_));
    if (rows_ > 2 * enough) rows_ = enough;
    recentMost_ = 0;
  }

 private:
  static std::uint64_t withSlack(std::uint64_t rows) { return std::min(rows + rows / 4, mostRows); }

  std::uint64_t start_;
  std::uint64_t rows_;
  std::uint64_t recentMost_ = 0;
};

}  // namespace penstock::detail
