#pragma once

#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"

namespace penstock::tracking::ntuplets {

// Where modules overlap, a particle leaves two parallel doublets that end on one hit. This removes the longer.
class FishboneRemover {
 public:
  // Returns 1 for each doublet that is removed, and 0 for the others.
  std::span<const std::uint8_t> run(float leastCosineSquared, const ConstView<Hits>& hits,
                                    std::span<const DoubletKey> doublets);

 private:
  struct Rib {
    std::uint32_t innerHit;
    std::uint32_t doublet;
  };

  void removeAt(float leastCosineSquared, const ConstView<Hits>& hits, std::uint32_t outer);

  Groups<Rib> byOuterHit_;
  std::vector<std::uint32_t> sharedHits_;
  std::vector<Bone> bones_;
  std::vector<std::uint8_t> removed_;
};

}  // namespace penstock::tracking::ntuplets
