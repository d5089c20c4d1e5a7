#pragma once

#include "CUDACore/Block.cuh"
#include "CUDACore/Records.h"

namespace penstock::tracking {

using gpu::allLanes;
using gpu::inclusiveWarpSum;
using gpu::laneNumber;
using gpu::readOnly;
using gpu::storeWhole;
using gpu::warpLanes;
using Atomic64 = unsigned long long;

inline constexpr std::uint32_t none = ~0U;

// How many lanes before this one voted yes.
__device__ inline std::uint32_t rankAmong(std::uint32_t votes) {
  std::uint32_t before;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(before));
  return __popc(votes & before);
}

// With no bit set it gives `none`, and `bitsBelow` then 0.
__device__ inline std::uint32_t highestBit(std::uint32_t bits) {
  std::uint32_t bit;
  asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(bits));
  return bit;
}
// All of them, from 32 on.
__device__ inline std::uint32_t bitsBelow(std::uint32_t bits, std::uint32_t bit) {
  asm("szext.clamp.u32 %0, %0, %1;" : "+r"(bits) : "r"(bit));
  return bits;
}

// For a value that all lanes have alike: tells the compiler so, which makes branches on it cheaper.
__device__ inline std::uint32_t uniform(std::uint32_t value) { return __shfl_sync(allLanes, value, 0); }

// For work that few items need. Each warp asks `isChosen(item)` of `perThread` items for each lane, and then calls
// `visit(item)` with the chosen ones side by side. The whole block calls it, in a grid that covers the `count`.
template <unsigned threads, unsigned perThread, class IsChosen, class Visit>
__device__ void forEachChosen(std::uint32_t count, const IsChosen& isChosen, const Visit& visit) {
  __shared__ std::uint32_t chosen[threads * perThread];
  std::uint32_t* ofWarp = chosen + (threadIdx.x - laneNumber()) * perThread;
  const std::uint32_t begin = (gpu::firstItem() - laneNumber()) * perThread;
  std::uint32_t size = 0;
#pragma unroll 1
  for (std::uint32_t first = begin; first < min(begin + perThread * warpLanes, count); first += warpLanes) {
    const bool isOwnChosen = first + laneNumber() < count && isChosen(first + laneNumber());
    const std::uint32_t votes = __ballot_sync(allLanes, isOwnChosen);
    if (isOwnChosen) ofWarp[size + rankAmong(votes)] = first + laneNumber();
    size += __popc(votes);
  }
  __syncwarp();
  for (std::uint32_t index = laneNumber(); index < size; index += warpLanes) visit(ofWarp[index]);
}

}  // namespace penstock::tracking
