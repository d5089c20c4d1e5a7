#pragma once

#include <span>

#include "Plugins/Tracking/Automaton/Cpu/Ring.h"

namespace penstock::tracking {

// The count that `maxCombinations` limits. Its part for the hits in windows is worked out only if that can matter.
class Combinations {
 public:
  Combinations(std::span<const MiddleLayer> middles, std::span<const LayerPair> pairs, std::span<const Ring> rings)
      : middles_(middles), pairs_(pairs), rings_(rings) {
    forEachLink([&](const Ring& middle, const Ring& other, std::int32_t /*halfWidth*/) {
      inWindows_ += std::uint64_t{middle.size()} * other.size();
    });
  }

  void addPairsOfDoublets(std::uint64_t count) { ofDoublets_ += count; }

  bool exceed(std::uint64_t limit) {
    if (!isExact_ && inWindows_ + ofDoublets_ > limit) countWindows();
    return inWindows_ + ofDoublets_ > limit;
  }

 private:
  template <class Visit>
  void forEachLink(const Visit& visit) const {
    for (const MiddleLayer& middle : middles_) {
      for (std::uint32_t index = middle.firstInward; index < middle.end; ++index) {
        const LayerPair& pair = pairs_[index];
        visit(rings_[middle.layer], rings_[index < middle.firstOutward ? pair.inner : pair.outer], pair.maxDeltaPhi);
      }
    }
  }

  void countWindows() {
    isExact_ = true;
    inWindows_ = 0;
    forEachLink([&](const Ring& middle, const Ring& other, std::int32_t halfWidth) {
      for (std::uint32_t place = 0; place < middle.size(); ++place) {
        inWindows_ += other.hitsInWindow(middle[place].phi, halfWidth);
      }
    });
  }

  std::span<const MiddleLayer> middles_;
  std::span<const LayerPair> pairs_;
  std::span<const Ring> rings_;
  std::uint64_t inWindows_ = 0;  // as if each were the whole layer, until it is exact
  std::uint64_t ofDoublets_ = 0;
  bool isExact_ = false;
};

}  // namespace penstock::tracking
