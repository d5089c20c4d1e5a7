#pragma once

#include "Plugins/Tracking/Automaton/Cuts.h"

namespace penstock::tracking {

inline constexpr std::uint32_t mostPasses = 64;
inline constexpr std::uint32_t mostSeedsPerHit = 4;

// The particles to expect.
struct Spectrum {
  float medianPt;
  float displacedShare;  // that start away from the beam line
  float displacement;    // the median |tip| of those
};

// One round of seeding, following and resolving, on the hits that earlier passes left. A table lists them in order.
struct Pass {
  AutomatonCuts cuts;
  std::uint32_t firstMiddle;  // in the table of middle layers
  std::uint32_t endMiddle;
  std::uint32_t pairs;  // that those have in all
  Spectrum spectrum;
  float maxQOverPt;
  std::uint32_t seedsPerHit;  // of those with one middle hit, the best so many are followed
  float minSeedScore;
  float minScore;
};

struct PassTables : PairTables {
  std::vector<Pass> passes;
};

}  // namespace penstock::tracking
