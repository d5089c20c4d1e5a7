#pragma once

#include <array>
#include <span>
#include <vector>

#include "Plugins/Tracking/Automaton/Criteria.h"

namespace penstock::tracking {

// Hits of one layer, by bin of phi. A hit's `place` is its index here.
class Ring {
 public:
  void fill(std::span<const RingHit> hits);

  std::uint32_t size() const { return binStarts_[phiBins]; }
  const RingHit* hits() const { return hits_.data(); }
  std::span<const std::uint32_t> binStarts() const { return binStarts_; }
  // The greatest |z| and the greatest r.
  HitRz farthest() const { return farthest_; }
  // Also for a block of places past the end.
  DoubletEnd operator[](std::size_t place) const { return {{z_[place], r_[place]}, phi_[place], sizes_[place]}; }

  // How many lie in the bins that reach within `halfWidth` of `phi`.
  std::uint32_t hitsInWindow(std::int32_t phi, std::int32_t halfWidth) const {
    const std::uint32_t firstBin = phiBinOf(phi - halfWidth);
    const std::uint32_t endBin = phiBinOf(phi + halfWidth) + 1;
    return (firstBin < endBin ? 0 : size()) + binStarts_[endBin] - binStarts_[firstBin];
  }

 private:
  std::array<std::uint32_t, phiBins + 1> binStarts_{};
  HitRz farthest_{};
  std::vector<RingHit> hits_;
  std::vector<float> z_;
  std::vector<float> r_;
  std::vector<std::int32_t> phi_;
  std::vector<float> sizes_;
};

}  // namespace penstock::tracking
