#pragma once

#include <span>
#include <vector>

#include "Plugins/Tracking/Automaton/Cpu/Ring.h"

namespace penstock::tracking {

// A layer pair as one of its layers sees it.
struct Link {
  LayerPair pair;
  const Ring* other;
};

// The other ends of the doublets on one side of a hit.
struct Partners {
  std::uint32_t count = 0;
  std::vector<float> z;
  std::vector<float> r;
  std::vector<std::uint32_t> place;
  std::vector<const Link*> link;

  void makeRoom(std::size_t hits);
  const RingHit& hit(std::size_t index) const { return link[index]->other->hit(place[index]); }
};

// The rings of `links` must hold only hits that may be inner ones.
void findInnerPartners(const AutomatonCuts& cuts, std::span<const Link> links, const DoubletEnd& outer,
                       Partners& partners);
void findOuterPartners(const AutomatonCuts& cuts, std::span<const Link> links, const DoubletEnd& inner,
                       Partners& partners);

}  // namespace penstock::tracking
