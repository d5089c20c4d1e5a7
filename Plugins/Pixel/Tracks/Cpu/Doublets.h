#pragma once

#include <span>
#include <vector>

#include "Plugins/Pixel/Tracks/Cpu/Ring.h"

namespace penstock::pixel::tracking {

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
  std::uint32_t row(std::size_t index) const { return link[index]->other->row(place[index]); }
};

// The rings of `links` must hold only hits that may be inner ones.
void findInnerPartners(const DoubletCuts& cuts, std::span<const Link> links, const DoubletEnd& outer,
                       Partners& partners);
void findOuterPartners(const DoubletCuts& cuts, std::span<const Link> links, const DoubletEnd& inner,
                       Partners& partners);

}  // namespace penstock::pixel::tracking
