#pragma once

// Copies from global to shared memory, in pieces that are multiples of 16 bytes and aligned so. They use the copy
// engine of compute capability 9.0. Call them only under `if constexpr (hasBulkCopies)`.

#include <cstdint>

namespace penstock::linalg {

// From 12.0 on this form of the copy is a call of the driver, which then takes gigabytes for itself.
#if __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1200
inline constexpr bool hasBulkCopies = true;
#else
inline constexpr bool hasBulkCopies = false;
#endif

__device__ inline unsigned sharedAddress(const void* shared) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared));
}

// The whole block makes one, and waits on it. Any of its threads may load.
class BulkLoads {
 public:
  // `barrier` is in shared memory.
  __device__ BulkLoads(std::uint64_t* barrier, unsigned totalBytes) : barrier_(sharedAddress(barrier)) {
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier_) : "memory");
      asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier_), "r"(totalBytes)
                   : "memory");
    }
    __syncthreads();
  }

  __device__ void load(void* shared, const void* global, unsigned bytes) const {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     sharedAddress(shared)),
                 "l"(__cvta_generic_to_global(global)), "r"(bytes), "r"(barrier_)
                 : "memory");
  }

  __device__ void wait() const {
    for (unsigned hasArrived = 0; hasArrived == 0;) {
      asm volatile(
          "{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0; selp.u32 %0, 1, 0, done; }"
          : "=r"(hasArrived)
          : "r"(barrier_)
          : "memory");
    }
  }

 private:
  unsigned barrier_;
};

}  // namespace penstock::linalg
