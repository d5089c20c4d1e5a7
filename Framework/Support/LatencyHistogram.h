#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace penstock::detail {

// Durations in a fixed amount of memory. Each doubling has 32 bins, so a quantile is right to 1.6%.
class LatencyHistogram {
 public:
  void add(std::chrono::nanoseconds duration) {
    const auto nanoseconds = static_cast<std::uint64_t>(duration.count());
    const unsigned shift = std::max<unsigned>(std::bit_width(nanoseconds), keptBits) - keptBits;
    ++counts_[std::min<std::size_t>(shift * binsPerDoubling + (nanoseconds >> shift), counts_.size() - 1)];
    longest_ = std::max(longest_, nanoseconds);
  }

  void merge(const LatencyHistogram& other) {
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
    longest_ = std::max(longest_, other.longest_);
  }

  // The duration that `share` of them do not exceed; 0 if there are none.
  double quantileSeconds(double share) const {
    const auto total = static_cast<double>(std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0}));
    const double rank = std::ceil(share * total);
    std::size_t bin = 0;
    for (std::uint64_t seen = counts_[0]; static_cast<double>(seen) < rank;) seen += counts_[++bin];
    const std::size_t shift = std::max<std::size_t>(bin / binsPerDoubling, 1) - 1;
    const std::uint64_t middle = ((bin - shift * binsPerDoubling) << shift) + (std::uint64_t{1} << shift) / 2;
    return 1e-9 * static_cast<double>(rank == total ? longest_ : std::min(middle, longest_));
  }

 private:
  static constexpr unsigned keptBits = 6;
  static constexpr std::size_t binsPerDoubling = std::size_t{1} << (keptBits - 1);

  std::array<std::uint64_t, 40 * binsPerDoubling> counts_{};  // up to nearly five hours
  std::uint64_t longest_ = 0;
};

}  // namespace penstock::detail
