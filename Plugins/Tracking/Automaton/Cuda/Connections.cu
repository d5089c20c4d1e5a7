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
    const RingLink link{{ring.firstPlace, ring.size, work.rings.firstBinOf(event, layer), ring.firstGroup},
                        {ring.leastR, ring.mostR, pair.maxDeltaR, static_cast<float>(pair.maxDeltaPhi)},
                        {isConsistent && ring.isConsistent
                             ? BeamAllowance::of(work.cuts.maxCurvature, pair.maxBeamDistance, ring.leastR, mostR)
                             : BeamAllowance{}},
                        pair};
    // With its padding, which the search's wide loads include.
    storeWhole(work.linksOf(event, middle)[number - middle.firstInward], link);
  }
}

// An event's middle layers are cut into shares, with a hit for each thread of a block.
struct Share {
  std::uint32_t middle;
  std::uint32_t begin;
  std::uint32_t end;      // of its ring
  std::uint32_t ofEvent;  // how many shares there are

  // The whole warp calls it. A share past the last is empty.
  __device__ static Share numbered(const DeviceAutomaton& work, std::uint32_t event, std::uint32_t number) {
    Share share{work.firstMiddle, 0, 0, 0};
#pragma unroll 1
    for (std::uint32_t first = work.firstMiddle; first < work.endMiddle; first += warpLanes) {
      // Here each lane speaks for one middle layer.
      RingShape ring{};
      if (first + laneNumber() < work.endMiddle)
        ring = readOnly(work.rings.shapeOf(event, readOnly(work.middles[first + laneNumber()].layer)));
      const std::uint32_t own = (ring.size + connectThreads - 1) / connectThreads;
      const std::uint32_t upToHere = share.ofEvent + inclusiveWarpSum(own);
      const std::uint32_t inRing = number - (upToHere - own);
      if (const std::uint32_t lane = highestBit(__ballot_sync(allLanes, inRing < own)); lane != none) {
        share.middle = first + lane;
        share.begin = __shfl_sync(allLanes, ring.firstPlace + inRing * connectThreads, lane);
        share.end = __shfl_sync(allLanes, ring.firstPlace + ring.size, lane);
      }
      share.ofEvent = __shfl_sync(allLanes, upToHere, warpLanes - 1);
    }
    return share;
  }
};

// A block takes one share at a time. Eight need all the registers and the shared memory that a bulk kernel is offered.
// It spills none for sm_90. Check that after any change: a few in its loops can cost a tenth of its time.
__global__ void __launch_bounds__(connectThreads, 8) connectDoublets(const __grid_constant__ LinkedAutomaton work) {
  __shared__ ConnectionSearch::Storage memories[warpsPerBlock];
  const std::uint32_t warp = uniform(threadIdx.x / warpLanes);
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events()) return;

  for (std::uint32_t number = blockIdx.x;; number += gridDim.x) {
    if (__any_sync(allLanes, hasFailed(work, event))) return;
    const Share share = Share::numbered(work, event, number);
    const bool isLast = number + gridDim.x >= uniform(share.ofEvent);
    const std::uint32_t begin = uniform(share.begin) + warp * warpLanes;
    const std::uint32_t end = uniform(share.end);
    const MiddleHits at = work.middleHits(event, uniform(share.middle));
    if (begin < end && !ConnectionSearch(at, begin, memories[warp]).run(end)) return;
    if (isLast) return;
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
