#pragma once

// The automaton's input: each event's hits by layer, then by bin of phi. Within a bin they are in the order in which
// atomics arrived.

#include <cub/block/block_scan.cuh>

#include "Framework/Error.h"
#include "Plugins/Tracking/Automaton/Cuda/HitGroup.cuh"
#include "Plugins/Tracking/Automaton/Cuda/PhiWindow.h"

namespace penstock::tracking {

// All but x and y, which a search reads of few hits.
struct alignas(16) RingEnd {
  HitRz rz;
  struct alignas(8) Label {
    std::int16_t phi;
    std::int16_t size;
    std::uint32_t row;  // in the batch
  } label;

  __device__ DoubletEnd asEnd() const { return {rz, label.phi, static_cast<float>(std::int32_t{label.size})}; }
};

struct alignas(16) RingShape {
  std::uint32_t firstPlace;
  std::uint32_t size;
  std::uint32_t firstGroup;
  bool isConsistent;  // the phi and r of all its hits are those of their x and y
  float leastR;
  float mostR;
};

__device__ inline bool isConsistent(const RingHit& hit) {
  const float angle = static_cast<float>(std::int32_t{hit.phi}) * (1 / unitsPerRadian);
  const float square = hit.rz.r * hit.rz.r;
  const float alongX = fmaf(hit.rz.r, __cosf(angle), -hit.xy.x);
  const float alongY = fmaf(hit.rz.r, __sinf(angle), -hit.xy.y);
  constexpr float mostAngle = 0.98F * mostPhiError / unitsPerRadian;
  return (fmaf(alongX, alongX, alongY * alongY) <= mostAngle * mostAngle * square) &
         (fabsf(fmaf(hit.xy.x, hit.xy.x, fmaf(hit.xy.y, hit.xy.y, -square))) <= 2 * mostRadiusError * square);
}

// A hit's `place` is its index here, in the batch. Those of an event are its rows, in another order.
struct DeviceRings {
  static constexpr unsigned fillThreads = 512;

  RingEnd* ends;
  HitXy* across;
  std::uint32_t* binStarts;  // within the ring: phiBins + 1 for each event and layer
  RingShape* shapes;         // for each event and layer
  HitGroup* groups;
  HitGroup::Frame* frames;  // for each group
  std::uint32_t layers;

  static DeviceRings allocate(Stream& stream, std::size_t hits, std::uint32_t layers) {
    const std::size_t rings = std::size_t{stream.maxEvents()} * layers;
    if (rings * (phiBins + 1) > UINT32_MAX) throw Error("so many layers need a smaller process.batch");
    return {stream.scratch<RingEnd>(hits),
            stream.scratch<HitXy>(hits),
            stream.scratch<std::uint32_t>(rings * (phiBins + 1)),
            stream.scratch<RingShape>(rings),
            stream.scratch<HitGroup>(hits / HitGroup::size + rings),
            stream.scratch<HitGroup::Frame>(hits / HitGroup::size + rings),
            layers};
  }

  __device__ std::uint32_t firstBinOf(std::uint32_t event, std::uint32_t layer) const {
    return (event * layers + layer) * (phiBins + 1);
  }

  __device__ RingShape& shapeOf(std::uint32_t event, std::uint32_t layer) const {
    return shapes[event * layers + layer];
  }

  // A whole block fills one layer's ring, from the event's place `begin` on, with those items from `begin` to `end`
  // that are wanted. `phiOf(item)` describes them, and `hitOf(item)` gives a RingHit.
  template <class IsWanted, class PhiOf, class HitOf>
  __device__ void fill(std::uint32_t event, std::uint32_t firstHit, std::uint32_t layer, std::uint32_t begin,
                       std::uint32_t end, const IsWanted& isWanted, const PhiOf& phiOf, const HitOf& hitOf) const {
    constexpr unsigned hitsAtOnce = 2;
    constexpr unsigned binsPerThread = phiBins / fillThreads;
    using Scan = cub::BlockScan<std::uint32_t, fillThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scanStorage;
    __shared__ std::uint32_t bins[phiBins];
    __shared__ std::uint32_t leastR;  // the bits of both
    __shared__ std::uint32_t mostR;

    if (threadIdx.x == 0) leastR = __float_as_uint(INFINITY), mostR = 0;
    for (unsigned bin = threadIdx.x; bin < phiBins; bin += fillThreads) bins[bin] = 0;
    __syncthreads();
#pragma unroll 4
    for (std::uint32_t item = begin + threadIdx.x; item < end; item += fillThreads) {
      if (isWanted(item)) atomicAdd(&bins[phiBinOf(phiOf(item))], 1);
    }
    __syncthreads();

    std::uint32_t starts[binsPerThread];
    std::uint32_t total = 0;
    for (unsigned index = 0; index < binsPerThread; ++index) starts[index] = bins[threadIdx.x * binsPerThread + index];
    Scan(scanStorage).ExclusiveSum(starts, starts, total);
    std::uint32_t* ownStarts = binStarts + firstBinOf(event, layer);
    for (unsigned index = 0; index < binsPerThread; ++index) {
      const unsigned bin = threadIdx.x * binsPerThread + index;
      ownStarts[bin] = bins[bin] = starts[index];
    }
    if (threadIdx.x == 0) ownStarts[phiBins] = total;
    __syncthreads();

    const std::uint32_t firstPlace = firstHit + begin;
    std::uint32_t ownLeastR = __float_as_uint(INFINITY);
    std::uint32_t ownMostR = 0;
    bool allConsistent = true;
    for (std::uint32_t first = begin + threadIdx.x; first < end; first += hitsAtOnce * fillThreads) {
      RingHit hits[hitsAtOnce];  // so that their loads wait side by side
      for (unsigned index = 0; index < hitsAtOnce; ++index)
        hits[index] = hitOf(min(first + index * fillThreads, end - 1));
#pragma unroll
      for (unsigned index = 0; index < hitsAtOnce; ++index) {
        if (const std::uint32_t item = first + index * fillThreads; item >= end || !isWanted(item)) continue;
        const RingHit& hit = hits[index];
        const std::uint32_t place = firstPlace + atomicAdd(&bins[phiBinOf(hit.phi)], 1);
        storeWhole(ends[place], {hit.rz, {hit.phi, hit.size, firstHit + hit.row}});
        storeWhole(across[place], hit.xy);
        ownLeastR = min(ownLeastR, __float_as_uint(fabsf(hit.rz.r)));
        ownMostR = max(ownMostR, __float_as_uint(fabsf(hit.rz.r)));
        allConsistent &= isConsistent(hit);
      }
    }
    atomicMin(&leastR, ownLeastR);
    atomicMax(&mostR, ownMostR);
    allConsistent = __syncthreads_and(allConsistent) != 0;

    // Each ring may end in a group that is not full.
    const std::uint32_t firstGroup = firstPlace / HitGroup::size + event * layers + layer;
    if (threadIdx.x == 0) {
      if (total == 0) frames[firstGroup] = {};  // a search loads the first of any ring
      shapeOf(event, layer) = {
          firstPlace, total, firstGroup, allConsistent, __uint_as_float(leastR), __uint_as_float(mostR)};
    }
    for (std::uint32_t group = threadIdx.x / warpLanes; group * HitGroup::size < total;
         group += fillThreads / warpLanes) {
      const std::uint32_t first = group * HitGroup::size;
      const auto hitAt = [&](std::uint32_t step) { return ends[firstPlace + min(first + step, total - 1)].rz; };
      groups[firstGroup + group].build(frames[firstGroup + group], total - first, hitAt(laneNumber()),
                                       hitAt(warpLanes + laneNumber()));
    }
  }
};

}  // namespace penstock::tracking
