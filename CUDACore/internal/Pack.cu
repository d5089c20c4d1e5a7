// The transfer out: a kernel writes the used rows straight into mapped pinned memory, so no size is read back first.

#include "CUDACore/Launch.h"
#include "CUDACore/internal/CudaQueue.h"

namespace penstock::cuda {
namespace {

constexpr unsigned rangesPerLaunch = 64;  // within the 4 KB of a kernel's arguments
constexpr unsigned threads = 256;
// The link is far slower than the multiprocessors, so more blocks would only keep other kernels off them.
constexpr unsigned mostBlocksPerRange = 4;

struct Ranges {
  PackedRange range[rangesPerLaunch];
};

__global__ void packRanges(const __grid_constant__ Ranges ranges) {
  const PackedRange& range = ranges.range[blockIdx.y];
  const std::size_t bytes = range.bytes();
  const std::size_t words = bytes / sizeof(uint4);
  for (std::size_t word = firstItem(); word < words; word += itemStep()) {
    reinterpret_cast<uint4*>(range.pinned)[word] = reinterpret_cast<const uint4*>(range.device)[word];
  }
  const std::size_t tail = words * sizeof(uint4) + firstItem();
  if (tail < bytes) range.pinned[tail] = range.device[tail];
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
    const dim3 blocks(part.size() == 1 ? 1 : mostBlocksPerRange, static_cast<unsigned>(part.size()));
    packRanges<<<blocks, threads, 0, stream_>>>(arguments);
    check(cudaGetLastError(), "launching the transfer to the host");
  }
}

}  // namespace penstock::cuda
