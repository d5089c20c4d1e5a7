#pragma once

#include <array>
#include <span>
#include <vector>

#include "Plugins/Tracking/Automaton/Criteria.h"

namespace penstock::tracking {

// Hits of one layer, by bin of phi, so that a window is a run of them. A hit's `place` is its index here.
class Ring {
 public:
  struct Run {
    std::uint32_t begin;
    std::uint32_t end;
  };

  void fill(std::span<const RingHit> hits);
  // Takes those hits of its inner layer that may begin a doublet of `pair`.
  void fillWithInner(const Ring& layer, const LayerPair& pair);

  std::uint32_t size() const { return binStarts_[phiBins]; }
  const RingHit& hit(std::size_t place) const { return hits_[place]; }
  DoubletEnd operator[](std::size_t place) const { return {{z_[place], r_[place]}, phi_[place], sizes_[place]}; }

  // The bins that reach within `halfWidth` of `phi`. The second run is empty unless the window wraps round.
  std::array<Run, 2> window(std::int32_t phi, std::int32_t halfWidth) const {
    const std::uint32_t firstBin = phiBinOf(phi - halfWidth);
    const std::uint32_t endBin = phiBinOf(phi + halfWidth) + 1;
    if (firstBin < endBin) return {{{binStarts_[firstBin], binStarts_[endBin]}, {0, 0}}};
    return {{{binStarts_[firstBin], size()}, {0, binStarts_[endBin]}}};
  }

 private:
  void makeRoom(std::size_t hits);
  void set(std::size_t place, const RingHit& hit);

  std::array<std::uint32_t, phiBins + 1> binStarts_{};
  std::vector<RingHit> hits_;
  std::vector<float> z_;
  std::vector<float> r_;
  std::vector<std::int32_t> phi_;
  std::vector<float> sizes_;
  std::vector<std::uint32_t> keptBefore_;
};

}  // namespace penstock::tracking
