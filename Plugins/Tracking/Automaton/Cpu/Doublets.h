#pragma once

#include <span>
#include <vector>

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
  std::uint32_t size = 0;
  std::vector<float> z;
  std::vector<float> r;
  std::vector<float> phi;    // from 0, and past the full turn
  std::vector<float> sizes;  // as sizeFor gives them
  std::vector<const RingHit*> hit;
  std::vector<std::uint8_t> link;
  std::vector<std::uint32_t> places;  // working memory

  void fill(const MiddleLayer& middle, std::span<const LayerPair> pairs, std::span<const Ring> rings);
};

// These list the entries that make a doublet with a middle hit, and return their number.
std::uint32_t findInnerPartners(const AutomatonCuts& cuts, const Neighbours& neighbours, const DoubletEnd& middle,
                                std::uint32_t* partners);
std::uint32_t findOuterPartners(const AutomatonCuts& cuts, const Neighbours& neighbours, const DoubletEnd& middle,
                                std::uint32_t* partners);

}  // namespace penstock::tracking
