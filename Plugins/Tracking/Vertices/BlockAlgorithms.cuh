#pragma once

// Steps that one block takes together, over any number of items. Each ends with a barrier.

#include <cstdint>
#include <cub/block/block_scan.cuh>

namespace penstock::tracking::vertexing {

inline constexpr std::uint32_t blockThreads = 512;

template <class Work>
__device__ __forceinline__ void forEachItem(std::uint32_t items, Work work) {
  for (std::uint32_t item = threadIdx.x; item < items; item += blockThreads) work(item);
  __syncthreads();
}

using BlockScan = cub::BlockScan<std::uint32_t, blockThreads, cub::BLOCK_SCAN_WARP_SCANS>;

// Calls `visit(item, value, sum of the values before it)` for each item, and returns the sum of all.
template <class ValueOf, class Visit>
__device__ __forceinline__ std::uint32_t scanItems(BlockScan::TempStorage& storage, std::uint32_t items,
                                                   ValueOf valueOf, Visit visit) {
  const std::uint32_t share = (items + blockThreads - 1) / blockThreads;
  const std::uint32_t first = min(threadIdx.x * share, items);
  const std::uint32_t last = min(first + share, items);
  std::uint32_t own = 0;
  for (std::uint32_t item = first; item < last; ++item) own += valueOf(item);
  std::uint32_t before = 0;
  std::uint32_t total = 0;
  BlockScan(storage).ExclusiveSum(own, before, total);
  for (std::uint32_t item = first; item < last; ++item) {
    const std::uint32_t value = valueOf(item);
    visit(item, value, before);
    before += value;
  }
  __syncthreads();
  return total;
}

// Calls `keep(item, number)` for the items that pass, numbered in order, and returns how many do.
template <class Passes, class Keep>
__device__ __forceinline__ std::uint32_t numberItems(BlockScan::TempStorage& storage, std::uint32_t items,
                                                     Passes passes, Keep keep) {
  return scanItems(storage, items, passes, [&](std::uint32_t item, std::uint32_t passed, std::uint32_t number) {
    if (passed != 0) keep(item, number);
  });
}

// Consecutive ranges of places, one for each key.
struct Buckets {
  std::uint32_t* ends;
  std::uint32_t count;

  __device__ std::uint32_t begin(std::uint32_t key) const { return key == 0 ? 0 : ends[key - 1]; }
  __device__ std::uint32_t end(std::uint32_t key) const { return ends[key]; }

  // Calls `put(item, place)` for the items whose key is below `count`. The order within a bucket is arbitrary.
  template <class KeyOf, class Put>
  __device__ __forceinline__ void fill(BlockScan::TempStorage& storage, std::uint32_t items, KeyOf keyOf,
                                       Put put) const {
    forEachItem(count, [&](std::uint32_t key) { ends[key] = 0; });
    forEachItem(items, [&](std::uint32_t item) {
      if (const std::uint32_t key = keyOf(item); key < count) atomicAdd(&ends[key], 1U);
    });
    scanItems(
        storage, count, [&](std::uint32_t key) { return ends[key]; },
        [&](std::uint32_t key, std::uint32_t /*size*/, std::uint32_t before) { ends[key] = before; });
    forEachItem(items, [&](std::uint32_t item) {
      if (const std::uint32_t key = keyOf(item); key < count) put(item, atomicAdd(&ends[key], 1U));
    });
  }
};

}  // namespace penstock::tracking::vertexing
