#pragma once

// The kernel that finds the connections, and how its warps share out the middle hits.

#include <bit>

#include "Plugins/Tracking/Automaton/Cuda/ConnectionSearch.cuh"

namespace penstock::tracking {

inline constexpr unsigned warpsPerBlock = 4;
inline constexpr unsigned connectThreads = warpsPerBlock * warpLanes;

__device__ inline MiddleLayer uniform(const MiddleLayer& middle) {
  return {uniform(middle.layer), uniform(middle.firstInward), uniform(middle.firstOutward), uniform(middle.end),
          __uint_as_float(uniform(__float_as_uint(middle.maxKink)))};
}

// The middle layers are cut into shares of 2^shareBits neighbouring hits, and a block takes one share at a time.
template <class List>
__global__ void __launch_bounds__(connectThreads, 7)
    connectDoublets(const __grid_constant__ DeviceAutomaton work, const __grid_constant__ List list,
                    unsigned shareBits) {
  __shared__ typename ConnectionSearch<List>::Storage memories[warpsPerBlock];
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
      const RingShape& ring = work.rings.shapeOf(event, work.middles[firstMiddle + laneNumber()].layer);
      shares = (ring.size + (1U << shareBits) - 1) >> shareBits;
    }
    const std::uint32_t sharesSoFar = inclusiveWarpSum(shares);
    for (;; share += gridDim.x) {
      const std::uint32_t passed = __popc(__ballot_sync(allLanes, sharesSoFar <= share));
      if (passed == warpLanes) break;
      if (share != blockIdx.x && hasFailed()) return;
      const MiddleLayer middle = uniform(work.middles[firstMiddle + passed]);
      const RingShape ring = work.rings.shapeOf(event, middle.layer);
      const std::uint32_t sharesBefore = passed == 0 ? 0 : __shfl_sync(allLanes, sharesSoFar, passed - 1);
      const std::uint32_t begin = ring.firstPlace + ((share - sharesBefore) << shareBits);
      const std::uint32_t end = min(begin + (1U << shareBits), ring.firstPlace + ring.size);
      const MiddleHits at = middleHitsOf(work, event, middle);
      ConnectionSearch<List> search(at, list, memories[warp]);
      for (std::uint32_t tile = begin + warp * warpLanes; tile < end; tile += connectThreads) {
        if (!search.add(tile, end)) return;
      }
      if (!search.finish()) return;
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
  // Long shares fill the stacks better; short ones spread a lone event over the whole device.
  const unsigned shareBits = std::countr_zero(connectThreads) + (stream.maxEvents() >= 8 ? List::longShareBits : 0);
  const dim3 blocks(gpu::blocksFor(usualMiddleHits, 1U << shareBits), stream.maxEvents());
  gpu::launch(stream, {blocks, connectThreads}, connectDoublets<List>, work, list, shareBits);
  constexpr unsigned countingBlocks = 8;
  gpu::launch(stream, {{countingBlocks, stream.maxEvents()}, connectThreads}, countPairsOfDoublets<List>, work, list);
}

}  // namespace penstock::tracking
