#pragma once

#include <functional>

#include "Plugins/Tracking/Automaton/Cpu/Suspects.h"

namespace penstock::tracking {

// Two doublets that share a hit and could be one particle's, and their layer pairs.
struct Triplet {
  const RingHit* hits[3];
  const LayerPair* inner;
  const LayerPair* outer;
};

// Goes through the hits that can be the middle of three, a few at a time. Two quick tests narrow down what may connect
// there, first to partners and then to suspects. Only those meet the cuts themselves.
class ConnectionFinder {
 public:
  using Use = std::function<void(std::span<const Triplet>)>;

  // Hands over some connections at a time, valid for that call. `rings` has one for each layer. False if the event is
  // beyond the limit on combinations, on connections or on doublets at one hit.
  [[nodiscard]] bool find(const AutomatonCuts& cuts, std::span<const MiddleLayer> middles,
                          std::span<const LayerPair> pairs, std::span<const Ring> rings, const Use& use);

 private:
  struct Search;

  bool connectLayer(Search& search, const Ring& ring, float maxKink);
  bool connectSuspects(Search& search, float maxKink, std::span<const Suspect> suspects) const;

  Neighbours neighbours_;
  Partners partners_;
  SuspectFinder suspects_;
};

}  // namespace penstock::tracking
