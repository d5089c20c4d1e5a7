// The automaton's kernels, and how their warps share out the middle hits.

#include "Plugins/Tracking/Automaton/Cuda/ConnectionSearch.cuh"

namespace penstock::tracking {
namespace {

constexpr unsigned warpsPerBlock = 4;
constexpr unsigned connectThreads = warpsPerBlock * warpLanes;

// Also if it is beyond the limit on combinations, but has not been told yet.
__device__ bool hasFailed(const DeviceAutomaton& work, std::uint32_t event) {
  const volatile EventTally& tally = work.tallies[event];
  return (tally.outcome != Outcome::Done) | (tally.combinations > work.cuts.maxCombinations);
}

// One warp for each middle layer of each event.
__global__ void __launch_bounds__(warpLanes) linkRings(const __grid_constant__ LinkedAutomaton work) {
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events() || hasFailed(work, event)) return;
  const MiddleLayer middle = work.middles[work.firstMiddle + blockIdx.x];
  bool isConsistent = work.rings.shapeOf(event, middle.layer).isConsistent;
  float mostR = 0;
  for (std::uint32_t number = middle.firstOutward; number < middle.end; ++number) {
    const RingShape outer = work.rings.shapeOf(event, work.pairs[number].outer);
    isConsistent &= outer.isConsistent;
    mostR = fmaxf(mostR, outer.mostR);
  }
  for (std::uint32_t number = middle.firstInward + laneNumber(); number < middle.end; number += warpLanes) {
    const LayerPair pair = work.pairs[number];
    const std::uint32_t layer = number < middle.firstOutward ? pair.inner : pair.outer;
    const RingShape ring = work.rings.shapeOf(event, layer);
    const RingLink link{{work.rings.binsOf(event, layer), work.rings.groups + ring.firstGroup},
                        {ring.firstPlace, ring.size, pair.maxDeltaPhi, pair.maxDeltaR},
                        {ring.leastR, ring.mostR, static_cast<float>(pair.maxDeltaPhi)},
                        {isConsistent && ring.isConsistent
                             ? BeamAllowance::of(work.cuts.maxCurvature, pair.maxBeamDistance, ring.leastR, mostR)
                             : BeamAllowance{}},
                        pair};
    // With its padding, which the search's wide loads include.
    storeWhole(work.linksOf(event, middle)[number - middle.firstInward], link);
  }
}

// The middle layers are cut into shares, with a hit for each thread, and a block takes one share at a time.
__global__ void __launch_bounds__(connectThreads, 7) connectDoublets(const __grid_constant__ LinkedAutomaton work) {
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
      const MiddleHits at = work.middleHits(event, firstMiddle + lane);
      if (begin < end && !ConnectionSearch(at, begin, memories[warp]).run(end)) return;
    }
    share -= allShares;
  }
}

__global__ void countPairsOfDoublets(const __grid_constant__ LinkedAutomaton work) {
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events()) return;
  volatile EventTally& tally = work.tallies[event];
  if (tally.combinations > work.cuts.maxCombinations && tally.outcome == Outcome::Done)
    tally.outcome = Outcome::TooBusy;
  const bool isInDoubt =
      !hasFailed(work, event) && tally.combinations + tally.mostPairsOfDoublets > work.cuts.maxCombinations;
  if (!__any_sync(allLanes, isInDoubt)) return;
  for (std::uint32_t number = work.firstMiddle; number < work.endMiddle; ++number) {
    const MiddleHits at = work.middleHits(event, number);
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

void findConnections(Stream& stream, const DeviceAutomaton& automaton, std::uint32_t pairs,
                     std::size_t usualMiddleHits) {
  constexpr unsigned countingBlocks = 8;
  if (pairs == 0) return;
  const LinkedAutomaton work{automaton, stream.scratch<RingLink>(std::size_t{stream.maxEvents()} * pairs), pairs};
  gpu::launch(stream, {{work.endMiddle - work.firstMiddle, stream.maxEvents()}, warpLanes}, linkRings, work);
  gpu::launch(stream,
              {.blocks = {gpu::blocksFor(usualMiddleHits, connectThreads), stream.maxEvents()},
               .threads = connectThreads,
               .isBulk = true},
              connectDoublets, work);
  gpu::launch(stream, {{countingBlocks, stream.maxEvents()}, connectThreads}, countPairsOfDoublets, work);
}

}  // namespace penstock::tracking
