#pragma once

#include "Plugins/Tracking/Finder/Pass.h"
#include "Plugins/Tracking/Kalman/Point.h"

namespace penstock::tracking {

PENSTOCK_HOST_DEVICE inline std::uint32_t bitCount(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

// In each round, the candidates bid for their free hits, and one that wins all of its own becomes a track.
inline constexpr std::uint32_t biddingRounds = 6;

// A followed seed, which may share hits with others.
struct alignas(16) Candidate {
  std::uint32_t hits[mostWholeTrackHits];  // in the order of flight
  std::uint32_t count;
  std::uint32_t layerStarts;  // a bit for each hit that is the first on its layer
  std::uint32_t kept;         // a bit for each hit that no track has taken; none once it is out of the contest
  std::uint32_t holes;
  std::uint32_t seed;  // its middle hit times mostSeedsPerHit, plus its rank there: no two are the same
  float score;

  PENSTOCK_HOST_DEVICE bool keeps(std::uint32_t index) const { return (kept >> index & 1U) != 0; }

  PENSTOCK_HOST_DEVICE std::uint32_t keptLayers() const {
    std::uint32_t layers = 0;
    bool isCounted = false;
    for (std::uint32_t index = 0; index < count; ++index) {
      isCounted = isCounted && (layerStarts >> index & 1U) == 0;
      if (keeps(index) && !isCounted) ++layers, isCounted = true;
    }
    return layers;
  }

  // A layer that is lost to another track takes its share of the score away, and is a hole besides.
  PENSTOCK_HOST_DEVICE float keptScore() const {
    constexpr float lossPenalty = 4;
    const auto all = static_cast<float>(bitCount(layerStarts));
    const auto left = static_cast<float>(keptLayers());
    return score - (all - left) * (larger(score, 0) / all + lossPenalty);
  }

  // Gives up the hits that are taken, and all of them if too little is left.
  PENSTOCK_HOST_DEVICE void dropTaken(const std::uint8_t* taken, float minScore) {
    for (std::uint32_t index = 0; index < count; ++index) {
      if (keeps(index) && taken[hits[index]] != 0) kept &= ~(1U << index);
    }
    if (keptLayers() < 3 || 3 * bitCount(kept) < 2 * count || !(keptScore() >= minScore)) kept = 0;
  }

  // Higher in a later `round`, which counts over all passes, so that old bids need not be cleared.
  PENSTOCK_HOST_DEVICE std::uint64_t bid(std::uint32_t round) const {
    const auto merit = static_cast<std::uint32_t>(clamped((keptScore() + 1024) * 4096, 0, (1 << 24) - 1));
    return (std::uint64_t{round + 1} << 24 | merit) << 26 | seed;
  }
};

}  // namespace penstock::tracking
