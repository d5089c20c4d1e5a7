#pragma once

#include <cuda_pipeline.h>

#include <cstdint>

namespace penstock::linalg {

// Fills `count` arrays that follow each other in shared memory, and waits. All are multiples of 16 bytes and aligned
// so, and the whole block calls it.
template <int count>
__device__ void loadWholeArrays(uint4* shared, const void* const (&sources)[count], unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  // The copy engine serves a multiprocessor's blocks in turn, so the first solve while the last still wait.
  __shared__ std::uint64_t arrival;
  const auto barrier = static_cast<unsigned>(__cvta_generic_to_shared(&arrival));
  const auto start = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(count * bytes)
                 : "memory");
#pragma unroll
    for (int array = 0; array < count; ++array) {
      asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                       start + array * bytes),
                   "l"(__cvta_generic_to_global(sources[array])), "r"(bytes), "r"(barrier)
                   : "memory");
    }
  }
  __syncthreads();
  for (unsigned hasArrived = 0; hasArrived == 0;) {
    asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0; selp.u32 %0, 1, 0, done; }"
                 : "=r"(hasArrived)
                 : "r"(barrier)
                 : "memory");
  }
#else
  const unsigned vectors = bytes / sizeof(uint4);
  for (unsigned item = threadIdx.x; item < vectors; item += blockDim.x) {
#pragma unroll
    for (int array = 0; array < count; ++array) {
      __pipeline_memcpy_async(shared + array * vectors + item, static_cast<const uint4*>(sources[array]) + item,
                              sizeof(uint4));
    }
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
#endif
}

// Likewise, for one array that the block has written. It may then end.
__device__ inline void storeWholeArray(void* target, const uint4* shared, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(__cvta_generic_to_global(target)),
               "r"(static_cast<unsigned>(__cvta_generic_to_shared(shared))), "r"(bytes)
               : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
#else
  __syncthreads();
  for (unsigned item = threadIdx.x; item < bytes / sizeof(uint4); item += blockDim.x)
    static_cast<uint4*>(target)[item] = shared[item];
#endif
}

}  // namespace penstock::linalg
