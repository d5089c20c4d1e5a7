#pragma once

// The automaton's input: each event's hits by layer, then by bin of phi. Within a bin they are in the order in which
// atomics arrived.

#include <cub/block/block_scan.cuh>

#include "CUDACore/Block.cuh"
#include "Plugins/Tracking/Automaton/Criteria.h"

namespace penstock::tracking {

struct alignas(8) HitTag {
  std::int16_t phi;
  std::int16_t size;
  std::uint32_t row;  // in its event
};

// A hit's `place` is its index among its event's.
struct DeviceRings {
  static constexpr std::uint32_t padding = 16;  // after the batch's `rz`, as searches read in whole steps
  static constexpr unsigned fillThreads = 512;

  HitRz* rz;
  HitXy* xy;
  HitTag* tags;
  std::uint32_t* binStarts;  // places: phiBins + 1 for each event and layer
  std::uint32_t layers;

  static DeviceRings allocate(Stream& stream, std::size_t hits, std::uint32_t layers) {
    return {stream.scratch<HitRz>(hits + padding), stream.scratch<HitXy>(hits), stream.scratch<HitTag>(hits),
            stream.scratch<std::uint32_t>(std::size_t{stream.maxEvents()} * layers * (phiBins + 1)), layers};
  }

  __device__ std::uint32_t* binsOf(std::uint32_t event, std::uint32_t layer) const {
    return binStarts + (std::size_t{event} * layers + layer) * (phiBins + 1);
  }

  // A whole block fills one layer's ring, from place `begin` on, with those items from `begin` to `end` that are
  // wanted. `phiOf(item)` and `hitOf(item)` describe them.
  template <class IsWanted, class PhiOf, class HitOf>
  __device__ void fill(std::uint32_t event, std::uint32_t firstHit, std::uint32_t layer, std::uint32_t begin,
                       std::uint32_t end, const IsWanted& isWanted, const PhiOf& phiOf, const HitOf& hitOf) const {
    constexpr unsigned binsPerThread = phiBins / fillThreads;
    using Scan = cub::BlockScan<std::uint32_t, fillThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scanStorage;
    __shared__ std::uint32_t bins[phiBins];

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

    for (std::uint32_t item = begin + threadIdx.x; item < end; item += fillThreads) {
      if (!isWanted(item)) continue;
      const RingHit hit = hitOf(item);
      const std::uint32_t place = firstHit + atomicAdd(&bins[phiBinOf(hit.phi)], 1);
      rz[place] = hit.rz;
      xy[place] = hit.xy;
      tags[place] = {hit.phi, hit.size, hit.row};
    }
  }
};

}  // namespace penstock::tracking
