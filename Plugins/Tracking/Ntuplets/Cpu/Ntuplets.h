#pragma once

#include <array>
#include <span>
#include <vector>

#include "Plugins/Tracking/Ntuplets/Cpu/HopelessTriplets.h"

namespace penstock::tracking::ntuplets {

// A chain of doublets, by their numbers in the graph. The last is repeated, so that no loop depends on its length.
struct Ntuplet {
  std::array<std::uint32_t, mostTrackHits - 1> chain;
  std::uint32_t hits;
};

class NtupletFinder {
 public:
  // False if the event is beyond the limit on tracks, in all or from one hit.
  [[nodiscard]] bool find(const TrackCuts& cuts, std::span<const PairOrigin> pairs, const DoubletGraph& graph,
                          std::span<const std::uint8_t> removed, const HopelessTriplets& hopeless);

  // In the order of their doublets.
  std::span<const Ntuplet> ntuplets() const { return ntuplets_; }

 private:
  void markHopeless(std::span<const std::uint32_t> starts, std::size_t edges, const HopelessTriplets& hopeless);
  template <class... Earlier>
  void extend(std::uint32_t minHits, std::size_t mostNtuplets, std::uint32_t last, Earlier... earlier);

  Groups<std::uint32_t> outward_;  // for each doublet, the surviving ones that it connects to
  std::vector<std::uint32_t> starts_;
  std::vector<DoubletGraph::Edge> triplets_;  // that go no further, in the order of the n-tuplets
  std::vector<std::uint32_t> areHopeless_;
  std::vector<Ntuplet> ntuplets_;
};

}  // namespace penstock::tracking::ntuplets
