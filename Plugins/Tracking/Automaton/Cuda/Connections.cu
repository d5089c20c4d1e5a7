// The automaton's kernels, and how their warps share out the middle hits.

#include "Plugins/Tracking/Automaton/Cuda/ConnectionSearch.cuh"

namespace penstock::tracking {
namespace {

constexpr unsigned warpsPerBlock = 4;
constexpr unsigned connectThreads = warpsPerBlock * warpLanes;

__device__ bool hasFailed(const DeviceAutomaton& work, std::uint32_t event) {
  return *static_cast<volatile Outcome*>(&work.tallies[event].outcome) != Outcome::Done;
}

// The middle layers are cut into shares, with a hit for each thread, and a block takes one share at a time.
__global__ void __launch_bounds__(connectThreads, 7) connectDoublets(const __grid_constant__ DeviceAutomaton work) {
  __shared__ ConnectionSearch::Storage memories[warpsPerBlock];
  const std::uint32_t warp = uniform(threadIdx.x / warpLanes);
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events()) return;

  std::uint32_t share = blockIdx.x;
  for (std::uint32_t firstMiddle = work.firstMiddle; firstMiddle < work.endMiddle; firstMiddle += warpLanes) {
    if (__any_sync(allLanes, hasFailed(work, event))) return;
    // Here each lane speaks for one middle layer.
    RingShape ring{};
    if (firstMiddle + laneNumber() < work.endMiddle)
      ring = work.rings.shapeOf(event, work.middles[firstMiddle + laneNumber()].layer);
    const std::uint32_t shares = (ring.size + connectThreads - 1) / connectThreads;
    const std::uint32_t sharesSoFar = inclusiveWarpSum(shares);
    const std::uint32_t allShares = __shfl_sync(allLanes, sharesSoFar, warpLanes - 1);
    for (; share < allShares; share += gridDim.x) {
      if (share != blockIdx.x && __any_sync(allLanes, hasFailed(work, event))) return;
      const std::uint32_t lane = __popc(__ballot_sync(allLanes, sharesSoFar <= share));
      const std::uint32_t begin =
          __shfl_sync(allLanes, ring.firstPlace + (share - (sharesSoFar - shares)) * connectThreads, lane) +
          warp * warpLanes;
      const std::uint32_t end = __shfl_sync(allLanes, ring.firstPlace + ring.size, lane);
      const MiddleHits at = middleHitsOf(work, event, firstMiddle + lane);
      if (begin < end && !ConnectionSearch(at, memories[warp]).run(begin, end)) return;
    }
    share -= allShares;
  }
}

__global__ void countPairsOfDoublets(const __grid_constant__ DeviceAutomaton work) {
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events()) return;
  volatile EventTally& tally = work.tallies[event];
  const bool isInDoubt =
      !hasFailed(work, event) && tally.combinations + tally.mostPairsOfDoublets > work.cuts.maxCombinations;
  if (!__any_sync(allLanes, isInDoubt)) return;
  for (std::uint32_t number = work.firstMiddle; number < work.endMiddle; ++number) {
    const MiddleHits at = middleHitsOf(work, event, number);
    const RingShape ring = work.rings.shapeOf(event, work.middles[number].layer);
    for (std::uint32_t hit = gpu::firstItem(); hit < ring.size && !hasFailed(work, event); hit += gpu::itemStep()) {
      const Sides doublets = countDoublets(at, at.end(ring.firstPlace + hit));
      const Atomic64 pairs = Atomic64{doublets.inner} * doublets.outer;
      if (atomicAdd(&work.tallies[event].combinations, pairs) + pairs > work.cuts.maxCombinations)
        tally.outcome = Outcome::TooBusy;
    }
  }
}

}  // namespace

void findConnections(const Stream& stream, const DeviceAutomaton& work, std::size_t usualMiddleHits) {
  constexpr unsigned countingBlocks = 8;
  gpu::launch(stream, {{gpu::blocksFor(usualMiddleHits, connectThreads), stream.maxEvents()}, connectThreads},
              connectDoublets, work);
  gpu::launch(stream, {{countingBlocks, stream.maxEvents()}, connectThreads}, countPairsOfDoublets, work);
}

}  // namespace penstock::tracking
