#pragma once

// Small steps that save a batched algorithm a launch. Blocks are one-dimensional, in whole warps.

#include "CUDACore/Launch.h"
#include "CUDACore/Records.h"

namespace penstock::gpu {

inline constexpr unsigned warpLanes = 32;
inline constexpr unsigned allLanes = 0xFFFFFFFF;

// For __launch_bounds__, which refuses more blocks than a multiprocessor has threads for. Up to 1536 threads in all fit
// every card but Turing.
constexpr unsigned residentBlocks(unsigned wanted, [[maybe_unused]] unsigned threads) {
#if __CUDA_ARCH__ == 750
  return std::min(wanted, 1024 / threads);
#else
  return wanted;
#endif
}

__device__ inline std::uint32_t laneNumber() { return threadIdx.x % warpLanes; }

// Over each `width` neighbouring lanes of a warp that calls it together, for all of them. Its order is fixed.
template <int width = warpLanes, class T>
__device__ inline T sumOverLanes(T value) {
  for (int distance = width / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(allLanes, value, distance);
  return value;
}

// Over a warp that calls it together, for all its lanes. It passes over NaN.
template <class T>
__device__ inline T greatestOverLanes(T value) {
  for (unsigned distance = warpLanes / 2; distance > 0; distance /= 2)
    value = max(value, __shfl_xor_sync(allLanes, value, distance));
  return value;
}

// Up to and with each lane of a warp that calls it together. In this form it takes half the instructions.
__device__ inline std::uint32_t inclusiveWarpSum(std::uint32_t value) {
#pragma unroll
  for (unsigned distance = 1; distance < warpLanes; distance *= 2) {
    asm volatile(
        "{ .reg .u32 earlier; .reg .pred exists; shfl.sync.up.b32 earlier|exists, %0, %1, 0, -1;"
        "  @exists add.u32 %0, %0, earlier; }"
        : "+r"(value)
        : "r"(distance));
  }
  return value;
}

// The sum of the first `count` values, for every lane of a warp that calls it together. With a count for each event,
// it gives an event's offset.
__device__ inline std::uint64_t warpSumOfFirst(const std::uint32_t* values, std::uint32_t count) {
  std::uint64_t sum = 0;
  for (std::uint32_t index = laneNumber(); index < count; index += warpLanes) sum += values[index];
  return sumOverLanes(sum);
}

// Stores a record of 32 bytes for each lane that `hasOne`, from `first` on. A lane can store only half of one at a
// time, which costs as much as all of it, so lanes exchange halves until eight of them fill a line. The whole warp
// calls it.
template <class T>
__device__ void storeRecords(T* first, bool hasOne, const std::type_identity_t<T>& value) {
  static_assert(sizeof(T) == 2 * sizeof(uint4) && alignof(T) >= alignof(uint4));
  constexpr unsigned inLine = 4;
  const auto halves = std::bit_cast<detail::Pieces<T>>(value);
  const bool isLater = (laneNumber() & inLine) != 0;
  const auto swap = [&](std::uint32_t low, std::uint32_t high) {
    return __shfl_xor_sync(allLanes, isLater ? low : high, inLine);
  };
  const uint4 low = halves.at[0];
  const uint4 high = halves.at[1];
  const uint4 other{swap(low.x, high.x), swap(low.y, high.y), swap(low.z, high.z), swap(low.w, high.w)};
  const std::uint32_t earlier = laneNumber() & ~inLine;
  const std::uint32_t wanted = __ballot_sync(allLanes, hasOne) >> earlier;
  uint4* own = reinterpret_cast<uint4*>(first + earlier) + (isLater ? 1 : 0);
  if ((wanted & 1) != 0) __stwb(own, isLater ? other : low);
  if ((wanted >> inLine & 1) != 0) __stwb(own + 2 * inLine, isLater ? high : other);
}

// The reverse, for records anywhere in a table that no thread of this kernel writes. The whole warp calls it, and each
// lane's rows must exist.
template <class T, std::size_t count>
__device__ void loadRecords(const T* table, const std::uint32_t (&rows)[count], T (&records)[count]) {
  static_assert(sizeof(T) == 2 * sizeof(uint4) && alignof(T) >= alignof(uint4));
  const bool isOdd = laneNumber() % 2 == 1;
  uint4 ofEven[count];
  uint4 ofOdd[count];
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint32_t other = __shfl_xor_sync(allLanes, rows[index], 1);
    ofEven[index] = __ldg(reinterpret_cast<const uint4*>(table + (isOdd ? other : rows[index])) + (isOdd ? 1 : 0));
    ofOdd[index] = __ldg(reinterpret_cast<const uint4*>(table + (isOdd ? rows[index] : other)) + (isOdd ? 0 : 1));
  }
  const auto swap = [](std::uint32_t word) { return __shfl_xor_sync(allLanes, word, 1); };
  for (std::size_t index = 0; index < count; ++index) {
    const uint4 high = isOdd ? ofEven[index] : ofOdd[index];
    records[index] = std::bit_cast<T>(detail::Pieces<T>{
        {isOdd ? ofOdd[index] : ofEven[index], {swap(high.x), swap(high.y), swap(high.z), swap(high.w)}}});
  }
}

// events(), the same for a whole block even while another block's claim overflows. It is a barrier.
__device__ inline std::uint32_t eventsForBlock(DeviceRows rows) {
  const std::uint32_t events = rows.events();
  return __syncthreads_or(events == 0) != 0 ? 0 : events;
}

}  // namespace penstock::gpu
