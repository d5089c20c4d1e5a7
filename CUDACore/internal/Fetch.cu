// The transfer in of many small pieces. A copy engine pauses after each, and with events of 250 kB gets a third of
// the link's rate. A kernel that reads mapped pinned memory does not.

#include <algorithm>

#include "CUDACore/Launch.h"
#include "CUDACore/internal/CopyOverLink.cuh"
#include "CUDACore/internal/CudaQueue.h"

namespace penstock::gpu {
namespace {

using FetchedWord = std::uint32_t;

constexpr unsigned piecesPerLaunch = 128;
// So many loads about fill a PCIe 5 link. More would queue up inside the GPU, and slow the other kernels.
constexpr unsigned fetchBlocks = 8;
constexpr unsigned fetchThreads = 256;
constexpr unsigned loadsAtOnce = 16;
constexpr std::size_t mostPieceBytes = 1 << 20;

struct Pieces {
  PinnedCopy piece[piecesPerLaunch];
  unsigned count;
};
static_assert(sizeof(Pieces) <= 4096, "the limit of a kernel's arguments");

bool suitsKernel(const PinnedCopy& copy) {
  const auto ends = reinterpret_cast<std::uintptr_t>(copy.device) | reinterpret_cast<std::uintptr_t>(copy.pinned);
  return copy.bytes <= mostPieceBytes && (ends | copy.bytes) % sizeof(FetchedWord) == 0;
}

// A block takes one piece at a time.
__global__ void __launch_bounds__(fetchThreads) fetchPieces(const __grid_constant__ Pieces pieces) {
  for (unsigned index = blockIdx.x; index < pieces.count; index += fetchBlocks) {
    const PinnedCopy& piece = pieces.piece[index];
    copyOverLink<loadsAtOnce>(reinterpret_cast<const FetchedWord*>(piece.pinned),
                              reinterpret_cast<FetchedWord*>(piece.device),
                              static_cast<std::uint32_t>(piece.bytes / sizeof(FetchedWord)), threadIdx.x, fetchThreads);
  }
}

}  // namespace

void CudaQueue::copyAllToDevice(std::span<const PinnedCopy> copies) {
  // With a block that has no piece, the kernel would not fill the link.
  if (std::ranges::count_if(copies, suitsKernel) < fetchBlocks) return Queue::copyAllToDevice(copies);
  Pieces pieces{};
  const auto fetch = [&] {
    if (pieces.count > 0) launch(stream_, {fetchBlocks, fetchThreads}, fetchPieces, pieces);
    pieces.count = 0;
  };
  for (const PinnedCopy& copy : copies) {
    if (suitsKernel(copy)) {
      pieces.piece[pieces.count++] = copy;
    } else {
      copyToDevice(copy.device, copy.pinned, copy.bytes);
    }
    if (pieces.count == piecesPerLaunch) fetch();
  }
  fetch();
}

}  // namespace penstock::gpu
