#pragma once

#include <span>
#include <vector>

#include "Plugins/Pixel/Tracks/Cpu/SortedHits.h"

namespace penstock::pixel::tracking {

// The other ends of the doublets on one side of a hit.
struct Partners {
  std::size_t count = 0;
  std::vector<float> z;
  std::vector<float> r;
  std::vector<std::uint32_t> place;
  std::vector<const LayerPair*> pair;

  void makeRoom(std::size_t hits);
};

// Each lists a hit's doublets on `pairs`, which all end, or all begin, on its layer.
void findInnerPartners(const DoubletCuts& cuts, std::span<const LayerPair> pairs, const SortedHits& hits,
                       const DoubletEnd& outer, Partners& partners);
void findOuterPartners(const DoubletCuts& cuts, std::span<const LayerPair> pairs, const SortedHits& hits,
                       const DoubletEnd& inner, Partners& partners);

}  // namespace penstock::pixel::tracking
