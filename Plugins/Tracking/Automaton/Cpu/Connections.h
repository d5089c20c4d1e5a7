#pragma once

#include <functional>

#include "Plugins/Tracking/Automaton/Cpu/Doublets.h"

namespace penstock::tracking {

// Two doublets that share a hit and could be one particle's, and their layer pairs.
struct Triplet {
  const RingHit* hits[3];
  const LayerPair* inner;
  const LayerPair* outer;
};

// Goes through the hits that can be the middle of three. Only the doublets of one such hit exist at a time.
class ConnectionFinder {
 public:
  using Use = std::function<void(std::span<const Triplet>)>;

  // Hands over some connections at a time, valid for that call. `rings` has one for each layer. False if the event is
  // beyond the limit on combinations, on connections or on doublets at one hit.
  [[nodiscard]] bool find(const AutomatonCuts& cuts, std::span<const MiddleLayer> middles,
                          std::span<const LayerPair> pairs, std::span<const Ring> rings, const Use& use);

 private:
  void linkLayer(const MiddleLayer& middle, std::span<const LayerPair> pairs, std::span<const Ring> rings);
  std::uint64_t hitsInWindows(std::span<const Ring> rings, std::int32_t phi) const;
  void connectAt(const AutomatonCuts& cuts, const RingHit& middle, float maxKink, const Use& use);
  void connectTriplets(const AutomatonCuts& cuts, const Use& use);

  std::vector<Ring> innerRings_;
  std::vector<Link> inwardLinks_;
  std::vector<Link> outwardLinks_;
  Partners inner_;
  Partners outer_;
  std::vector<std::uint32_t> matches_;  // for each inner partner, a bit for each of some outer ones
  std::vector<std::uint32_t> matched_;
  std::vector<Triplet> triplets_;  // that are straight in r-z
  std::uint64_t connections_ = 0;
};

}  // namespace penstock::tracking
