#pragma once

// The one header that a CUDA algorithm includes. It is empty in a build without CUDA.

#if PENSTOCK_WITH_CUDA

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "Framework/Batch.h"

namespace penstock::detail {

inline constexpr int bulkPriority = -1;

}  // namespace penstock::detail

namespace penstock::gpu {

// Throws DeviceFault if the context is spoilt, and Error for any other failure.
void check(cudaError_t status, const char* action);

// For libraries such as cuBLAS. Queue work on it; never wait for it.
cudaStream_t streamOf(const Stream& stream);

// At most so many of `blocks` for each multiprocessor. It is for a kernel that mostly waits for memory and loops over
// its items: more blocks would only queue, and hold registers that other batches can use.
unsigned fewBlocks(unsigned blocks, unsigned onEachMultiprocessor);

// Blocks that cover `items`, and at least one.
constexpr unsigned blocksFor(std::size_t items, unsigned itemsPerBlock) {
  return static_cast<unsigned>(std::max<std::size_t>(1, (items + itemsPerBlock - 1) / itemsPerBlock));
}

struct Shape {
  dim3 blocks;
  dim3 threads;
  std::size_t sharedBytes = 0;
  // For a long kernel that fills the card: all other work of the job goes ahead of it, and it fills the gaps. Otherwise
  // each slot's later kernels wait behind every slot's long one, and all slots reach the host together. So that they
  // mix, all kernels in its graph are offered 132 KiB of shared memory on each multiprocessor that has so much.
  bool isBulk = false;
};

#ifdef __CUDACC__

template <class... Parameters, class... Arguments>
void launch(cudaStream_t stream, Shape shape, void (*kernel)(Parameters...), const Arguments&... arguments) {
  cudaLaunchAttribute bulk{cudaLaunchAttributePriority, {}, {}};
  bulk.val.priority = penstock::detail::bulkPriority;
  cudaLaunchConfig_t config{shape.blocks, shape.threads, shape.sharedBytes, stream, &bulk, shape.isBulk ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

template <class... Parameters, class... Arguments>
void launch(const Stream& stream, Shape shape, void (*kernel)(Parameters...), const Arguments&... arguments) {
  launch(streamOf(stream), shape, kernel, arguments...);
}

// A thread's first item and its step, in a loop over x that works with any grid.
__device__ inline std::uint32_t firstItem() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline std::uint32_t itemStep() { return gridDim.x * blockDim.x; }

// Internal.
template <class Work>
__global__ void forEachRowKernel(DeviceRows rows, Work work) {
  if (firstItem() < rows.size()) work(firstItem());
}

// Calls `work(row)` on the device for each row of the batch.
template <class Work>
void forEachRow(const Stream& stream, DeviceRows rows, Work work) {
  constexpr unsigned threads = 256;
  launch(stream, {blocksFor(rows.room, threads), threads}, forEachRowKernel<Work>, rows, work);
}

#endif

}  // namespace penstock::gpu

#endif
