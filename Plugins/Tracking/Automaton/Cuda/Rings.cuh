#pragma once

// The automaton's input: each event's hits by layer, then by bin of phi. Within a bin they are in the order in which
// atomics arrived.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Automaton/Cuda/HitGroup.cuh"

namespace penstock::tracking {

struct alignas(8) HitTag {
  std::int16_t phi;
  std::int16_t size;
  std::uint32_t row;  // in its event
};

struct alignas(16) RingShape {
  std::uint32_t firstPlace;
  std::uint32_t size;
  std::uint32_t firstGroup;  // in the batch
  float leastR;
};

// A hit's `place` is its index among its event's.
struct DeviceRings {
  static constexpr unsigned fillThreads = 512;

  HitRz* rz;
  HitXy* xy;
  HitTag* tags;
  std::uint32_t* binStarts;  // places: phiBins + 1 for each event and layer
  RingShape* shapes;         // for each event and layer
  HitGroup* groups;
  std::uint32_t layers;

  static DeviceRings allocate(Stream& stream, std::size_t hits, std::uint32_t layers) {
    const std::size_t rings = std::size_t{stream.maxEvents()} * layers;
    return {stream.scratch<HitRz>(hits),
            stream.scratch<HitXy>(hits),
            stream.scratch<HitTag>(hits),
            stream.scratch<std::uint32_t>(rings * (phiBins + 1)),
            stream.scratch<RingShape>(rings),
            stream.scratch<HitGroup>(hits / warpLanes + rings),
            layers};
  }

  __device__ std::uint32_t* binsOf(std::uint32_t event, std::uint32_t layer) const {
    return binStarts + (std::size_t{event} * layers + layer) * (phiBins + 1);
  }

  __device__ RingShape& shapeOf(std::uint32_t event, std::uint32_t layer) const {
    return shapes[event * layers + layer];
  }

  // A whole block fills one layer's ring, from place `begin` on, with those items from `begin` to `end` that are
  // wanted. `phiOf(item)` and `hitOf(item)` describe them.
  template <class IsWanted, class PhiOf, class HitOf>
  __device__ void fill(std::uint32_t event, std::uint32_t firstHit, std::uint32_t layer, std::uint32_t begin,
                       std::uint32_t end, const IsWanted& isWanted, const PhiOf& phiOf, const HitOf& hitOf) const {
    constexpr unsigned hitsAtOnce = 2;
    constexpr unsigned binsPerThread = phiBins / fillThreads;
    using Scan = cub::BlockScan<std::uint32_t, fillThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scanStorage;
    __shared__ std::uint32_t bins[phiBins];
    __shared__ std::uint32_t leastR;  // its bits

    if (threadIdx.x == 0) leastR = __float_as_uint(INFINITY);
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
    std::uint32_t* ownStarts = binsOf(event, layer);
    for (unsigned index = 0; index < binsPerThread; ++index) {
      const unsigned bin = threadIdx.x * binsPerThread + index;
      ownStarts[bin] = bins[bin] = begin + starts[index];
    }
    if (threadIdx.x == 0) ownStarts[phiBins] = begin + total;
    __syncthreads();

    std::uint32_t ownLeastR = __float_as_uint(INFINITY);
    for (std::uint32_t first = begin + threadIdx.x; first < end; first += hitsAtOnce * fillThreads) {
      RingHit hits[hitsAtOnce];  // so that their loads wait side by side
      for (unsigned index = 0; index < hitsAtOnce; ++index)
        hits[index] = hitOf(min(first + index * fillThreads, end - 1));
#pragma unroll
      for (unsigned index = 0; index < hitsAtOnce; ++index) {
        if (const std::uint32_t item = first + index * fillThreads; item >= end || !isWanted(item)) continue;
        const RingHit& hit = hits[index];
        const std::uint32_t place = firstHit + atomicAdd(&bins[phiBinOf(hit.phi)], 1);
        rz[place] = hit.rz;
        xy[place] = hit.xy;
        tags[place] = {hit.phi, hit.size, hit.row};
        ownLeastR = min(ownLeastR, __float_as_uint(fabsf(hit.rz.r)));
      }
    }
    atomicMin(&leastR, ownLeastR);
    __syncthreads();

    // Each ring may end in a group that is not full.
    const std::uint32_t firstGroup = (firstHit + begin) / warpLanes + event * layers + layer;
    if (threadIdx.x == 0) shapeOf(event, layer) = {begin, total, firstGroup, __uint_as_float(leastR)};
    for (std::uint32_t hit = threadIdx.x; hit - laneNumber() < total; hit += fillThreads) {
      groups[firstGroup + hit / warpLanes].build(hit < total, rz[firstHit + begin + min(hit, total - 1)]);
    }
  }
};

}  // namespace penstock::tracking
