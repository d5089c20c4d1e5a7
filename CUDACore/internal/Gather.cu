// Behind a filter, a chain works on a copy of its device inputs that holds only the accepted events.

#include "CUDACore/Launch.h"
#include "CUDACore/internal/CudaQueue.h"

namespace penstock::gpu {
namespace {

constexpr unsigned gatherThreads = 256;
constexpr unsigned blocksPerEventAndColumn = 4;

struct GatheredColumns {
  GatheredColumn column[64];
};

__global__ void gatherOffsets(GatheredEvents events) { events.writeOffsets(); }

template <class Word>
__device__ void copyWords(const std::byte* from, std::byte* to, std::size_t bytes) {
  for (std::size_t word = firstItem(); word < bytes / sizeof(Word); word += itemStep()) {
    reinterpret_cast<Word*>(to)[word] = reinterpret_cast<const Word*>(from)[word];
  }
}

__global__ void gatherRows(GatheredEvents events, const __grid_constant__ GatheredColumns columns) {
  const std::uint32_t event = blockIdx.y;
  if (event >= *events.eventCount) return;
  const GatheredColumn& column = columns.column[blockIdx.z];
  const std::size_t rowBytes = column.rowBytes;
  const std::byte* from = column.from + events.fromOffsets[events.chosen[event]] * rowBytes;
  std::byte* to = column.to + events.toOffsets[event] * rowBytes;
  const std::size_t bytes = (events.toOffsets[event + 1] - events.toOffsets[event]) * rowBytes;
  if (rowBytes % sizeof(std::uint32_t) == 0) {
    copyWords<std::uint32_t>(from, to, bytes);
  } else {
    copyWords<std::byte>(from, to, bytes);
  }
}

}  // namespace

void CudaQueue::gather(const GatheredEvents& events, std::span<const GatheredColumn> columns) {
  GatheredColumns arguments{};
  std::copy(columns.begin(), columns.end(), arguments.column);
  const dim3 blocks(blocksPerEventAndColumn, events.maxEvents, static_cast<unsigned>(columns.size()));
  gatherOffsets<<<1, 1, 0, stream_>>>(events);
  gatherRows<<<blocks, gatherThreads, 0, stream_>>>(events, arguments);
  check(cudaGetLastError(), "launching the copy of the accepted events");
}

}  // namespace penstock::gpu
