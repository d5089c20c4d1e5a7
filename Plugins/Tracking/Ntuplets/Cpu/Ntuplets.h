#pragma once

#include <array>
#include <span>
#include <vector>

#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"

namespace penstock::tracking::ntuplets {

// A chain of doublets, by their numbers in the graph.
struct Ntuplet {
  std::array<std::uint32_t, mostTrackHits - 1> chain;
  std::uint32_t hits;

  std::span<const std::uint32_t> doublets() const { return {chain.data(), hits - 1}; }
};

class NtupletFinder {
 public:
  // False if the event is beyond the limit on tracks, in all or from one hit.
  [[nodiscard]] bool find(const TrackCuts& cuts, std::span<const PairOrigin> pairs, const DoubletGraph& graph);

  // In the order of their doublets.
  std::span<const Ntuplet> ntuplets() const { return ntuplets_; }

 private:
  struct Keyed {
    std::uint64_t key;
    std::uint32_t doublet;
  };

  void extend(Ntuplet ntuplet, std::uint32_t minHits, std::size_t mostNtuplets);

  Groups<Keyed> outward_;  // for each doublet, the surviving ones that it connects to
  std::vector<Keyed> starts_;
  std::vector<Ntuplet> ntuplets_;
};

}  // namespace penstock::tracking::ntuplets
