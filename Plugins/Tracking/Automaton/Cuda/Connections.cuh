#pragma once

// Finds doublets and connections in one kernel. A warp lists the outer doublets of a few middle hits in shared memory
// and runs their inner doublets past them, so the nine doublets in ten that connect to nothing are never stored.

#include <bit>
#include <limits>

#include "Plugins/Tracking/Automaton/Cuda/ConnectionQueue.cuh"
#include "Plugins/Tracking/Automaton/Cuda/DoubletSearch.cuh"

namespace penstock::tracking {

inline constexpr unsigned warpsPerBlock = 4;
inline constexpr unsigned connectThreads = warpsPerBlock * warpLanes;
inline constexpr std::uint32_t blockHits = warpsPerBlock * tileHits;
// A hit with more outer doublets than this takes several passes.
inline constexpr std::uint32_t listRoom = 64;

struct alignas(16) SlopeGroup {
  static constexpr std::uint32_t size = 4;
  float slopes[size];
};

struct WarpMemory {
  DoubletSearch::Storage search;
  SlopeGroup outerSlopes[tileHits][listRoom / SlopeGroup::size + 1];  // one to spare, so that hits start on other banks
  Partner outerPartners[tileHits][listRoom];
  std::uint32_t outerCounts[tileHits];
  std::uint32_t innerCounts[tileHits];
  QueueStorage queue;
};

// One instruction each, and good to two units in the last place. Nothing that is stored depends on them.
__device__ inline float roughInverse(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

__device__ inline float roughRoot(float value) {
  float result;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

__device__ inline float slopeOf(const FoundDoublet& doublet) { return doublet.deltaZ * roughInverse(doublet.deltaR); }

// Bounds the difference of two doublets' slopes dz/dr, given that they pass isStraight. With a and b their dr,
// F = (a + b)^2 / (a b), k the cut on the kink and t the inner slope, that test implies
// |difference| <= k F (sqrt(1 + t^2) + |difference|). F is greatest at one end of the range of b.
class SlopeBound {
 public:
  __device__ void include(float outerDeltaR) {
    least_ = fminf(least_, outerDeltaR);
    most_ = fmaxf(most_, outerDeltaR);
  }

  // The whole warp calls it, after the last `include`.
  __device__ void settle(float maxKink) {
    for (unsigned distance = warpLanes / 2; distance > 0; distance /= 2) {
      least_ = fminf(least_, __shfl_xor_sync(allLanes, least_, distance));
      most_ = fmaxf(most_, __shfl_xor_sync(allLanes, most_, distance));
    }
    perLeast_ = roughInverse(least_);
    perMost_ = roughInverse(most_);
    kink_ = fmaf(maxKink, 1.001F, rounding);
  }

  // Negative if there is no bound.
  __device__ float forInner(const FoundDoublet& inner, float slope) const {
    constexpr float shortest = 1e-3F;
    const float perDeltaR = roughInverse(inner.deltaR);
    const float factor =
        2 + fmaxf(fmaf(inner.deltaR, perLeast_, least_ * perDeltaR), fmaf(inner.deltaR, perMost_, most_ * perDeltaR));
    const float reach = fmaf(kink_, roughRoot(fmaf(slope, slope, 1)), rounding * fabsf(inner.middleZ) * perDeltaR);
    const float feedback = kink_ * factor;
    const bool holds = (feedback < 0.5F) & (fminf(inner.deltaR, least_) > shortest);
    return holds ? factor * reach * fmaf(2, feedback, 1) : -1;  // 1 + 2 x is at least 1 / (1 - x) up to x = 1/2
  }

 private:
  static constexpr float rounding = 2e-6F;  // covers that of the slopes and of isStraight several times

  float least_ = std::numeric_limits<float>::max();
  float most_ = 0;
  float perLeast_;
  float perMost_;
  float kink_;
};

// The whole warp calls each function. Those that return a bool return false if the event has failed.
template <class Queue>
class Tile {
 public:
  __device__ Tile(const MiddleHits& at, WarpMemory& memory, Queue& queue, std::uint32_t begin, std::uint32_t end)
      : at_(at),
        memory_(memory),
        queue_(queue),
        search_(at, memory.search, min(begin + DoubletSearch::ownHit(), end - 1)),
        begin_(begin),
        ownExists_(begin + DoubletSearch::ownHit() < end) {}

  __device__ bool connect() {
    const std::uint32_t own = DoubletSearch::ownHit();
    const bool speaksForHit = laneNumber() % lanesPerHit == 0;
    bool wanted = ownExists_;
    for (std::uint32_t firstListed = 0; __any_sync(allLanes, wanted); firstListed += listRoom) {
      __syncwarp();
      if (speaksForHit) memory_.outerCounts[own] = memory_.innerCounts[own] = 0;
      __syncwarp();
      std::uint32_t hitsInWindows = 0;
      SlopeBound bound;
      search_.forEachDoublet<false>(wanted, hitsInWindows, [&](const FoundDoublet& outer) {
        list(outer, firstListed, bound);
        return true;
      });
      const std::uint32_t outerCount = memory_.outerCounts[own];
      if (!at_.require(outerCount <= at_.work.cuts.maxPerHit)) return false;

      bound.settle(at_.maxKink * roughInverse(at_.work.cuts.kinkPt));
      const auto matchInner = [&](const FoundDoublet& inner) { return match(inner, firstListed, bound); };
      if (!search_.forEachDoublet<true>(outerCount != 0, hitsInWindows, matchInner)) return false;
      __syncwarp();
      if (firstListed == 0) {
        const Atomic64 ofOwn = hitsInWindows + Atomic64{memory_.innerCounts[own]} * outerCount;
        const Atomic64 total =
            __shfl_sync(allLanes, inclusiveWarpSum(speaksForHit && ownExists_ ? ofOwn : 0), warpLanes - 1);
        if (!at_.charge(&EventTally::combinations, total, at_.work.cuts.maxCombinations)) return false;
      }
      wanted = outerCount > firstListed + listRoom;
    }
    return true;
  }

 private:
  __device__ void list(const FoundDoublet& outer, std::uint32_t firstListed, SlopeBound& bound) {
    const std::uint32_t ofSameHit = __match_any_sync(allLanes, outer.exists ? outer.hit : none);
    const std::uint32_t number = memory_.outerCounts[outer.hit] + rankAmong(ofSameHit);
    __syncwarp();
    if (outer.exists && ofSameHit >> laneNumber() == 1) memory_.outerCounts[outer.hit] = number + 1;
    const std::uint32_t slot = number - firstListed;
    if (outer.exists && slot < listRoom) {
      memory_.outerSlopes[outer.hit][slot / SlopeGroup::size].slopes[slot % SlopeGroup::size] = slopeOf(outer);
      memory_.outerPartners[outer.hit][slot] = outer.partner;
      bound.include(outer.deltaR);
    }
    __syncwarp();
  }

  // A bit for each of `count` slopes, from 1 to 32, that is within `tolerance` of `slope`.
  __device__ static std::uint32_t slopesNear(float slope, float tolerance, const SlopeGroup* groups,
                                             std::uint32_t count) {
    std::uint32_t misses = 0;
    const SlopeGroup* next = groups + (count + SlopeGroup::size - 1) / SlopeGroup::size;
#pragma unroll 1
    do {
      const SlopeGroup group = *--next;
      for (int index = SlopeGroup::size - 1; index >= 0; --index) {
        misses = __funnelshift_l(__float_as_uint(tolerance - fabsf(group.slopes[index] - slope)), misses, 1);
      }
    } while (next != groups);
    return (tolerance < 0 ? allLanes : ~misses) & (allLanes >> (warpLanes - count));
  }

  __device__ bool match(const FoundDoublet& inner, std::uint32_t firstListed, const SlopeBound& bound) {
    if (inner.exists) atomicAdd(&memory_.innerCounts[inner.hit], 1);
    const std::uint32_t listed = inner.exists ? min(memory_.outerCounts[inner.hit] - firstListed, listRoom) : 0;
    const float slope = slopeOf(inner);
    const float tolerance = bound.forInner(inner, slope);
    for (std::uint32_t first = 0; __any_sync(allLanes, first < listed); first += warpLanes) {
      const SlopeGroup* groups = &memory_.outerSlopes[inner.hit][first / SlopeGroup::size];
      std::uint32_t near = first < listed ? slopesNear(slope, tolerance, groups, min(listed - first, warpLanes)) : 0;
      for (std::uint32_t votes = 0; (votes = __ballot_sync(allLanes, near != 0)) != 0;) {
        const std::uint32_t bit = warpLanes - 1 - __clz(near | 1);
        const Partner last = memory_.outerPartners[inner.hit][first + bit];
        if (!queue_.push(votes, near != 0, {inner.partner, begin_ + inner.hit, last})) return false;
        near &= ~(1U << bit);
      }
    }
    innerExamined_ += warpLanes;
    if (innerExamined_ <= at_.work.cuts.maxPerHit) return true;
    __syncwarp();
    const std::uint32_t innerCount = memory_.innerCounts[inner.hit];
    __syncwarp();
    return at_.require(innerCount <= at_.work.cuts.maxPerHit);
  }

  const MiddleHits& at_;
  WarpMemory& memory_;
  Queue& queue_;
  DoubletSearch search_;
  std::uint32_t begin_;
  bool ownExists_;
  std::uint32_t innerExamined_ = 0;  // at least any one hit's count, and cheaper to check
};

__device__ inline MiddleLayer uniform(const MiddleLayer& middle) {
  return {uniform(middle.layer), uniform(middle.firstInward), uniform(middle.firstOutward), uniform(middle.end),
          __uint_as_float(uniform(__float_as_uint(middle.maxKink)))};
}

// The middle layers are cut into shares of 2^shareBits neighbouring hits, and a block takes one share at a time.
template <class List>
__global__ void __launch_bounds__(connectThreads, 7)
    connectDoublets(const __grid_constant__ DeviceAutomaton work, const __grid_constant__ List list,
                    unsigned shareBits) {
  __shared__ WarpMemory memories[warpsPerBlock];
  const std::uint32_t warp = uniform(threadIdx.x / warpLanes);
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events() || !list.admits(event)) return;
  const auto hasFailed = [&] {
    return __any_sync(allLanes, *static_cast<volatile Outcome*>(&work.tallies[event].outcome) != Outcome::Done) != 0;
  };
  if (hasFailed()) return;

  std::uint32_t share = blockIdx.x;
  for (std::uint32_t firstMiddle = work.firstMiddle; firstMiddle < work.endMiddle; firstMiddle += warpLanes) {
    // Here each lane speaks for one middle layer.
    std::uint32_t shares = 0;
    if (firstMiddle + laneNumber() < work.endMiddle) {
      const std::uint32_t* bins = work.rings.binsOf(event, work.middles[firstMiddle + laneNumber()].layer);
      shares = (bins[phiBins] - bins[0] + (1U << shareBits) - 1) >> shareBits;
    }
    const std::uint32_t sharesSoFar = inclusiveWarpSum(shares);
    for (;; share += gridDim.x) {
      const std::uint32_t passed = __popc(__ballot_sync(allLanes, sharesSoFar <= share));
      if (passed == warpLanes) break;
      if (share != blockIdx.x && hasFailed()) return;
      const MiddleLayer middle = uniform(work.middles[firstMiddle + passed]);
      const LayerPair* pairs = work.pairs.data() + middle.firstInward;
      __builtin_assume(__isGlobal(pairs));  // or its loads would be generic ones, which need more registers
      const std::uint32_t* bins = work.rings.binsOf(event, middle.layer);
      const std::uint32_t sharesBefore = passed == 0 ? 0 : __shfl_sync(allLanes, sharesSoFar, passed - 1);
      const std::uint32_t begin = bins[0] + ((share - sharesBefore) << shareBits);
      const std::uint32_t end = min(begin + (1U << shareBits), bins[phiBins]);
      const MiddleHits at{work,
                          event,
                          work.hits.begin(event),
                          pairs,
                          middle.firstOutward - middle.firstInward,
                          middle.end - middle.firstInward,
                          middle.maxKink};
      ConnectionQueue<List> queue(at, list, memories[warp].queue);
      for (std::uint32_t tile = begin + warp * tileHits; tile < end; tile += blockHits) {
        if (!Tile(at, memories[warp], queue, tile, end).connect()) return;
      }
      if (!queue.flush()) return;
    }
    share -= __shfl_sync(allLanes, sharesSoFar, warpLanes - 1);
  }
}

// Appends the batch's connections to a list, which has
//   length and room   a counter, and how many fit;
//   longShareBits     how much longer its shares are in a full batch, as a power of two;
//   admits(event)     called by whole warps: false leaves the event out;
//   store(at, index, triplet).
template <class List>
void findConnections(const Stream& stream, const DeviceAutomaton& work, const List& list, std::size_t usualMiddleHits) {
  // Long shares fill the queue better; short ones spread a lone event over the whole device.
  const unsigned shareBits = std::countr_zero(blockHits) + (stream.maxEvents() >= 8 ? List::longShareBits : 0);
  const dim3 blocks(gpu::blocksFor(usualMiddleHits, 1U << shareBits), stream.maxEvents());
  gpu::launch(stream, {blocks, connectThreads}, connectDoublets<List>, work, list, shareBits);
}

}  // namespace penstock::tracking
