#pragma once

#include <span>
#include <vector>

#include "Plugins/Tracking/Automaton/Cpu/Reach.h"
#include "Plugins/Tracking/Automaton/Cpu/Ring.h"

namespace penstock::tracking {

// The hits that may pair with those of one middle layer, in one table. Each of its layer pairs has a stretch of it, by
// bin of phi. That goes on past the full turn, so that every window is one run of entries.
struct Neighbours {
  struct Link {
    LayerPair pair;
    std::array<std::uint32_t, phiBins + phiBinOf(2 * LayerPair::widestWindow) + 2> binStarts;
  };

  std::vector<Link> links;  // the inward ones first
  std::size_t inwardLinks = 0;
  ReachRule rule{};
  std::uint32_t size = 0;
  std::array<std::vector<std::uint16_t>, reachCount> reaches;  // with their pair's allowances
  std::vector<HitRz> rz;
  std::vector<const RingHit*> hit;
  std::vector<std::uint8_t> link;
  std::vector<std::uint32_t> places;  // working memory

  void fill(const AutomatonCuts& cuts, const MiddleLayer& middle, std::span<const LayerPair> pairs,
            std::span<const Ring> rings);
  const LayerPair& pairOf(std::uint32_t entry) const { return links[link[entry]].pair; }
};

}  // namespace penstock::tracking
