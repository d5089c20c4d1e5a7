#pragma once

#include <functional>

#include "Plugins/Tracking/Automaton/Cpu/Partners.h"

namespace penstock::tracking {

// Three hits that are nearly straight in r-z. The first and the last are entries of the neighbours.
struct Suspect {
  const RingHit* middle;
  std::uint32_t first;
  std::uint32_t last;
};

// Sets each inner partner of a middle hit against each outer one, with a test that passes all that isStraight passes.
class SuspectFinder {
 public:
  using Use = std::function<bool(std::span<const Suspect>)>;

  // Hands over some at a time, until `use` returns false, and then returns that. `mostZ` bounds the middle hits' |z|.
  [[nodiscard]] bool find(float greatestKink, float mostZ, const Neighbours& neighbours, const Partners& partners,
                          const Use& use);

  // From a middle hit to each of its partners.
  struct Steps {
    std::vector<HitRz> rz;
    std::vector<float> slopes;
    std::vector<float> perR;
    std::vector<float> plays;
  };
  // A vector of a hub's inner partners, and at most 32 of its outer ones.
  struct Tile {
    std::uint32_t firstInner;
    std::uint32_t endInner;  // of all of them
    std::uint32_t firstOuter;
    std::uint16_t outers;
    std::uint16_t hub;
  };

 private:
  std::span<const Suspect> listSuspects(const Neighbours& neighbours, const Partners& partners,
                                        std::span<const Tile> tiles);

  Steps steps_;
  std::vector<Tile> tiles_;
  std::vector<std::uint32_t> matches_;  // for each tile's inner partners, a bit for each outer one, from the last
  std::vector<std::uint32_t> matched_;
  std::vector<Suspect> suspects_;
};

}  // namespace penstock::tracking
