#pragma once

#include <functional>

#include "Plugins/Tracking/Automaton/Cpu/Combinations.h"
#include "Plugins/Tracking/Automaton/Cpu/Doublets.h"

namespace penstock::tracking {

// Two doublets that share a hit and could be one particle's, and their layer pairs.
struct Triplet {
  const RingHit* hits[3];
  const LayerPair* inner;
  const LayerPair* outer;
};

// Goes through the hits that can be the middle of three. Only the doublets of a few such hits exist at a time.
class ConnectionFinder {
 public:
  using Use = std::function<void(std::span<const Triplet>)>;

  // Hands over some connections at a time, valid for that call. `rings` has one for each layer. False if the event is
  // beyond the limit on combinations, on connections or on doublets at one hit.
  [[nodiscard]] bool find(const AutomatonCuts& cuts, std::span<const MiddleLayer> middles,
                          std::span<const LayerPair> pairs, std::span<const Ring> rings, const Use& use);

  static constexpr std::size_t tileLanes = 8;
  // Some inner partners of a middle hit, set against at most 32 of its outer ones.
  struct Tile {
    const RingHit* middle;
    std::uint32_t firstInner;
    std::uint32_t lastOuter;
  };
  // Three hits that are nearly straight in r-z. The first and the last are entries of the neighbours.
  struct Suspect {
    const RingHit* middle;
    std::uint32_t first;
    std::uint32_t last;
  };

 private:
  bool connectLayer(const AutomatonCuts& cuts, const Ring& ring, float maxKink, Combinations& combinations,
                    const Use& use);
  void connectTiles(const AutomatonCuts& cuts, float maxKink, const Use& use);
  void connectSuspects(const AutomatonCuts& cuts, float maxKink, std::span<const Suspect> suspects, const Use& use);

  Neighbours neighbours_;
  std::vector<std::uint32_t> partners_;  // of each of the last middle hits: the outer ones, and then the inner
  std::size_t tileCount_ = 0;
  std::vector<Tile> tiles_;
  std::vector<std::uint32_t> matches_;  // for each tile's inner partners, a bit for each outer one, from the last
  std::vector<std::uint32_t> matched_;
  std::vector<Suspect> suspects_;
  std::uint64_t connections_ = 0;
};

}  // namespace penstock::tracking
