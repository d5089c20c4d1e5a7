// A kernel, not cudaMemsetAsync: while CUPTI 13.0 traces, launching a graph with a memset node can crash.

#include "CUDACore/Launch.h"
#include "CUDACore/internal/CudaQueue.h"

namespace penstock::gpu {
namespace {

__global__ void fillBytes(std::byte* bytes, std::uint8_t value, std::size_t count) {
  const std::size_t head = min(count, -reinterpret_cast<std::uintptr_t>(bytes) % sizeof(uint4));
  const std::size_t words = (count - head) / sizeof(uint4);
  const unsigned quarter = 0x01010101U * value;
  for (std::size_t word = firstItem(); word < words; word += itemStep()) {
    reinterpret_cast<uint4*>(bytes + head)[word] = {quarter, quarter, quarter, quarter};
  }
  if (firstItem() < head) bytes[firstItem()] = std::byte{value};
  if (const std::size_t tail = head + words * sizeof(uint4) + firstItem(); tail < count) bytes[tail] = std::byte{value};
}

}  // namespace

void CudaQueue::fill(std::byte* device, std::uint8_t value, std::size_t bytes) {
  constexpr unsigned threads = 256;
  constexpr std::size_t mostBytesAtOnce = std::size_t{16} << 20;
  fillBytes<<<blocksFor(std::min(bytes, mostBytesAtOnce), threads * sizeof(uint4)), threads, 0, stream_>>>(
      device, value, bytes);
  check(cudaGetLastError(), "filling memory");
}

}  // namespace penstock::gpu
