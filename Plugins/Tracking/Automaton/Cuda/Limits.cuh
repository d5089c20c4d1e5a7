#pragma once

// The limits on an event's doublets. The search never finds the inner ones, so it bounds their number by the hits in
// the windows, and they are counted only for a hit or an event whose bound is over a limit.

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"

namespace penstock::tracking {

struct Sides {
  std::uint32_t inner;
  std::uint32_t outer;
};

__device__ inline Sides hitsInWindows(const MiddleHits& at, std::int32_t phi) {
  Sides hits{0, 0};
  for (std::uint32_t number = 0; number < at.inwardPairs; ++number)
    hits.inner += at.window(at.pairs[number].inner, at.pairs[number], phi).hits();
  for (std::uint32_t number = at.inwardPairs; number < at.allPairs; ++number)
    hits.outer += at.window(at.pairs[number].outer, at.pairs[number], phi).hits();
  return hits;
}

// Neither count goes on past the limit for a hit.
__device__ inline Sides countDoublets(const MiddleHits& at, const DoubletEnd& middle) {
  Sides doublets{0, 0};
#pragma unroll 1
  for (std::uint32_t number = 0; number < at.allPairs; ++number) {
    const LayerPair& pair = at.pairs[number];
    const bool inwards = number < at.inwardPairs;
    const RingWindow window = at.window(inwards ? pair.inner : pair.outer, pair, middle.phi);
    std::uint32_t count = inwards ? doublets.inner : doublets.outer;
#pragma unroll 1
    for (std::uint32_t position = window.begin; position < window.end && count <= at.work.cuts.maxPerHit; ++position) {
      if (window.inRing(position) >= window.ring.size) continue;
      const DoubletEnd other = at.end(window.ring.firstPlace + window.inRing(position));
      const DoubletEnd inner = inwards ? other : middle;
      count += mayBeInner(pair, inner) && at.isDoublet(pair, inner, inwards ? middle : other) ? 1 : 0;
    }
    doublets = inwards ? Sides{count, doublets.outer} : Sides{doublets.inner, count};
  }
  return doublets;
}

// The whole warp calls it, with no hits in the windows of a lane that has no middle hit. False if the event has failed.
__device__ inline bool admitMiddleHits(const MiddleHits& at, const DoubletEnd& middle, Sides windows) {
  const AutomatonCuts& cuts = at.work.cuts;
  const Atomic64 tests = gpu::sumOverLanes(Atomic64{windows.inner} + windows.outer);
  if (!at.charge(&EventTally::combinations, tests, cuts.maxCombinations)) return false;
  const Sides doublets = max(windows.inner, windows.outer) > cuts.maxPerHit ? countDoublets(at, middle) : Sides{0, 0};
  return at.require(doublets.outer == 0 || max(doublets.inner, doublets.outer) <= cuts.maxPerHit);
}

}  // namespace penstock::tracking
