#include <cub/block/block_scan.cuh>

#include "CUDACore/Offsets.h"

namespace penstock::gpu {
namespace {

constexpr unsigned scanThreads = 128;

__global__ void scanEventCounts(const std::uint32_t* counts, std::uint32_t* offsets, DeviceRoom room) {
  using Scan = cub::BlockScan<std::uint64_t, scanThreads>;
  __shared__ Scan::TempStorage storage;
  const std::uint32_t events = *room.eventCount;
  std::uint64_t total = 0;
  for (std::uint32_t first = 0; first < events; first += scanThreads) {
    const std::uint32_t event = first + threadIdx.x;
    std::uint64_t before = 0;
    std::uint64_t chunk = 0;
    Scan(storage).ExclusiveSum(event < events ? counts[event] : 0, before, chunk);
    if (event < events) offsets[event] = static_cast<std::uint32_t>(total + before);
    total += chunk;
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    offsets[events] = static_cast<std::uint32_t>(total);
    room.claim(total);
  }
}

}  // namespace

void offsetsFromCounts(const Stream& stream, const std::uint32_t* counts, std::uint32_t* offsets, DeviceRoom room) {
  launch(stream, {1, scanThreads}, scanEventCounts, counts, offsets, room);
}

}  // namespace penstock::gpu
