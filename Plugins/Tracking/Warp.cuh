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

}  // namespace penstock::tracking
