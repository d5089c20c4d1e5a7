#pragma once

// The limits on an event's doublets. The search never finds the inner ones, so it bounds their number by the hits in
// the windows, and they are counted only for a hit or an event whose bound is over a limit.

#include "Plugins/Tracking/Automaton/Cuda/Links.cuh"

namespace penstock::tracking {

struct Sides {
  std::uint32_t inner;
  std::uint32_t outer;
};

__device__ inline Sides hitsInWindows(const MiddleHits& at, std::int32_t phi) {
  Sides hits{0, 0};
#pragma unroll 2
  for (std::uint32_t number = 0; number < at.allLinks; ++number) {
    const RingWindow window = at.ring(number).wholeWindow(phi, readOnly(at.links[number].pair.maxDeltaPhi));
    hits.inner += number < at.inwardLinks ? window.hits + window.hitsFromStart : 0;
    hits.outer += number < at.inwardLinks ? 0 : window.hits + window.hitsFromStart;
  }
  return hits;
}

// Neither count goes on past the limit for a hit.
__device__ inline Sides countDoublets(const MiddleHits& at, const DoubletEnd& middle) {
  Sides doublets{0, 0};
#pragma unroll 1
  for (std::uint32_t number = 0; number < at.allLinks; ++number) {
    const LayerPair& pair = at.links[number].pair;
    const LinkedRing ring = at.ring(number);
    const RingWindow window = ring.wholeWindow(middle.phi, pair.maxDeltaPhi);
    const bool inwards = number < at.inwardLinks;
    std::uint32_t count = inwards ? doublets.inner : doublets.outer;
#pragma unroll 1
    for (std::uint32_t hit = 0; hit < window.hits + window.hitsFromStart && count <= at.work.cuts.maxPerHit; ++hit) {
      const DoubletEnd other = at.end(ring.places.first + (hit < window.hits ? window.begin + hit : hit - window.hits));
      const DoubletEnd inner = inwards ? other : middle;
      const DoubletEnd outer = inwards ? middle : other;
      count += mayBeInner(pair, inner) && isDoublet(at.work.cuts, pair, inner, outer) ? 1 : 0;
    }
    doublets = inwards ? Sides{count, doublets.outer} : Sides{doublets.inner, count};
  }
  return doublets;
}

// The whole warp calls it, with no hits in the windows of a lane that has no middle hit. False if the event has failed.
__device__ inline bool admitMiddleHits(const MiddleHits& at, const DoubletEnd& middle, Sides windows) {
  const AutomatonCuts& cuts = at.work.cuts;
  Atomic64* combinations = &at.work.tallies[at.event].combinations;
  const Atomic64 tests = gpu::sumOverLanes(windows.inner + windows.outer);
  const bool isCrowded = max(windows.inner, windows.outer) > cuts.maxPerHit;
  if (!__any_sync(allLanes, isCrowded)) {
    if (laneNumber() == 0) atomicAdd(combinations, tests);  // it is left to later warps to wait for the sum
    __syncwarp();
    return true;
  }
  if (!at.require(laneNumber() != 0 || atomicAdd(combinations, tests) + tests <= cuts.maxCombinations)) return false;
  const Sides doublets = isCrowded ? countDoublets(at, middle) : Sides{0, 0};
  return at.require(doublets.outer == 0 || max(doublets.inner, doublets.outer) <= cuts.maxPerHit);
}

}  // namespace penstock::tracking
