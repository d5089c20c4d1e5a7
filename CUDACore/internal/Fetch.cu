// The transfer in of many small pieces. A copy engine pauses after each, and with events of 250 kB gets a third of
// the link's rate. A kernel that reads mapped pinned memory does not.

#include <algorithm>
#include <utility>

#include "CUDACore/Launch.h"
#include "CUDACore/internal/CudaQueue.h"

namespace penstock::gpu {
namespace {

using FetchedWord = std::uint32_t;

constexpr unsigned piecesPerLaunch = 64;  // within the 4 KB of a kernel's arguments
constexpr unsigned fetchThreads = 128;
constexpr unsigned loadsAtOnce = 16;
constexpr std::ptrdiff_t leastPieces = 8;  // fewer blocks than that would not fill the link
constexpr std::size_t mostPieceBytes = 1 << 20;

struct Pieces {
  PinnedCopy piece[piecesPerLaunch];
};

bool suitsKernel(const PinnedCopy& copy) {
  const auto ends = reinterpret_cast<std::uintptr_t>(copy.device) | reinterpret_cast<std::uintptr_t>(copy.pinned);
  return copy.bytes <= mostPieceBytes && (ends | copy.bytes) % sizeof(FetchedWord) == 0;
}

// One block for each piece.
__global__ void __launch_bounds__(fetchThreads) fetchPieces(const __grid_constant__ Pieces pieces) {
  const PinnedCopy& piece = pieces.piece[blockIdx.x];
  const auto* from = reinterpret_cast<const FetchedWord*>(piece.pinned);
  auto* to = reinterpret_cast<FetchedWord*>(piece.device);
  const auto words = static_cast<std::uint32_t>(piece.bytes / sizeof(FetchedWord));
  for (std::uint32_t first = threadIdx.x; first < words; first += loadsAtOnce * fetchThreads) {
    FetchedWord held[loadsAtOnce];
#pragma unroll
    for (unsigned index = 0; index < loadsAtOnce; ++index) {
      if (const std::uint32_t word = first + index * fetchThreads; word < words) held[index] = __ldcs(from + word);
    }
#pragma unroll
    for (unsigned index = 0; index < loadsAtOnce; ++index) {
      if (const std::uint32_t word = first + index * fetchThreads; word < words) to[word] = held[index];
    }
  }
}

}  // namespace

void CudaQueue::copyAllToDevice(std::span<const PinnedCopy> copies) {
  if (std::ranges::count_if(copies, suitsKernel) < leastPieces) return Queue::copyAllToDevice(copies);
  Pieces pieces{};
  unsigned count = 0;
  const auto fetch = [&] {
    if (count > 0) launch(stream_, {std::exchange(count, 0), fetchThreads}, fetchPieces, pieces);
  };
  for (const PinnedCopy& copy : copies) {
    if (suitsKernel(copy)) {
      pieces.piece[count++] = copy;
    } else {
      copyToDevice(copy.device, copy.pinned, copy.bytes);
    }
    if (count == piecesPerLaunch) fetch();
  }
  fetch();
}

}  // namespace penstock::gpu
