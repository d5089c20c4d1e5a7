// The transfer out: a kernel writes the used rows straight into mapped pinned memory, so no size is read back first.

#include "CUDACore/Launch.h"
#include "CUDACore/internal/CopyOverLink.cuh"
#include "CUDACore/internal/CudaQueue.h"

namespace penstock::gpu {
namespace {

constexpr unsigned rangesPerLaunch = 64;  // within the 4 KB of a kernel's arguments
constexpr unsigned packThreads = 256;
constexpr unsigned wordsPerThread = 4;
// So many blocks about fill a PCIe 5 link. Writes beyond what it takes queue up inside the GPU and stall every kernel
// there, so the blocks of all streams take turns. First come, first served also keeps the slots from moving in step.
constexpr unsigned writingBlocks = 3;
constexpr std::size_t leastBytesForATurn = 64 << 10;

struct Ranges {
  PackedRange range[rangesPerLaunch];
  unsigned count;
};

__device__ unsigned turnsTaken;
__device__ unsigned turnsEnded;

// Only a running block takes a turn, and none waits during it, so each turn comes.
__device__ void awaitTurn() {
  constexpr unsigned pollNanoseconds = 500;
  const unsigned turn = atomicAdd(&turnsTaken, 1);
  while (static_cast<int>(turn - atomicAdd(&turnsEnded, 0)) >= static_cast<int>(writingBlocks))
    __nanosleep(pollNanoseconds);
}

__device__ void writeRange(const PackedRange& range, std::size_t bytes) {
  const std::size_t words = bytes / sizeof(uint4);
  copyOverLink<wordsPerThread>(reinterpret_cast<const uint4*>(range.device), reinterpret_cast<uint4*>(range.pinned),
                               words, firstItem(), itemStep());
  const std::size_t tail = words * sizeof(uint4) + firstItem();
  if (tail < bytes) range.pinned[tail] = range.device[tail];
}

__global__ void __launch_bounds__(packThreads) packRanges(const __grid_constant__ Ranges ranges) {
  __shared__ std::size_t bytes[rangesPerLaunch];
  const std::size_t ownBytes = threadIdx.x < ranges.count ? bytes[threadIdx.x] = ranges.range[threadIdx.x].bytes() : 0;
  const bool takesTurn = __syncthreads_or(ownBytes >= leastBytesForATurn) != 0;
  if (takesTurn && threadIdx.x == 0) awaitTurn();
  __syncthreads();
  for (unsigned index = 0; index < ranges.count; ++index) writeRange(ranges.range[index], bytes[index]);
  __syncthreads();
  if (takesTurn && threadIdx.x == 0) atomicAdd(&turnsEnded, 1);
}

}  // namespace

void CudaQueue::pack(std::span<const PackedRange> ranges) {
  // A module may have launched with <<<>>> and not looked at the result.
  check(cudaGetLastError(), "launching a kernel");
  while (!ranges.empty()) {
    const auto part = ranges.first(std::min<std::size_t>(ranges.size(), rangesPerLaunch));
    ranges = ranges.subspan(part.size());
    Ranges arguments{};
    std::copy(part.begin(), part.end(), arguments.range);
    arguments.count = static_cast<unsigned>(part.size());
    packRanges<<<writingBlocks, packThreads, 0, stream_>>>(arguments);
    check(cudaGetLastError(), "launching the transfer to the host");
  }
}

}  // namespace penstock::gpu
