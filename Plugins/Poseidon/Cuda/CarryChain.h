#pragma once

#include <cstdint>

#include "Framework/Portable.h"

#ifdef __CUDA_ARCH__
#define PENSTOCK_POSEIDON_UNROLL _Pragma("unroll")
#define PENSTOCK_POSEIDON_ROLLED _Pragma("unroll 1")
#define PENSTOCK_POSEIDON_INLINE __device__ __forceinline__
#else
#define PENSTOCK_POSEIDON_UNROLL
#define PENSTOCK_POSEIDON_ROLLED
#define PENSTOCK_POSEIDON_INLINE PENSTOCK_HOST_DEVICE inline
#endif

namespace penstock::poseidon::kernel {

using Limb = std::uint32_t;
using LimbPair = std::uint64_t;

PENSTOCK_POSEIDON_INLINE Limb limbOf(LimbPair pair, int which) { return static_cast<Limb>(pair >> 32 * which); }

PENSTOCK_POSEIDON_INLINE LimbPair pairOf(Limb low, Limb high) {
#ifdef __CUDA_ARCH__
  LimbPair pair;
  asm("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(low), "r"(high));
  return pair;
#else
  return LimbPair{high} << 32 | low;
#endif
}

// Additions that each hand their carry to the next. A device has one carry flag, so finish a chain before the next.
// On the host the flag is a member, which lets tests run the kernels' arithmetic with no GPU.
class CarryChain {
 public:
  PENSTOCK_POSEIDON_INLINE Limb add(Limb a, Limb b) {
#ifdef __CUDA_ARCH__
    if (started_) {
      asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    started_ = true;
    return a;
#else
    const std::uint64_t sum = std::uint64_t{a} + b + carry_;
    carry_ = static_cast<Limb>(sum >> 32);
    return static_cast<Limb>(sum);
#endif
  }

  // One instruction: a wide multiply-add with a carry in and out.
  PENSTOCK_POSEIDON_INLINE void addProduct(LimbPair& sum, Limb a, Limb b) {
#ifdef __CUDA_ARCH__
    if (started_) {
      asm volatile("{.reg .u64 t; mul.wide.u32 t, %1, %2; addc.cc.u64 %0, %0, t;}" : "+l"(sum) : "r"(a), "r"(b));
    } else {
      asm volatile("{.reg .u64 t; mul.wide.u32 t, %1, %2; add.cc.u64 %0, %0, t;}" : "+l"(sum) : "r"(a), "r"(b));
    }
    started_ = true;
#else
    carry_ = __builtin_add_overflow(sum, LimbPair{a} * b + carry_, &sum);
#endif
  }

  // Ends the chain.
  PENSTOCK_POSEIDON_INLINE void addCarryTo(Limb& limb) const {
#ifdef __CUDA_ARCH__
    if (started_) asm volatile("addc.u32 %0, %0, 0;" : "+r"(limb));
#else
    limb += carry_;
#endif
  }

 private:
#ifdef __CUDA_ARCH__
  bool started_ = false;  // known when compiling
#else
  Limb carry_ = 0;
#endif
};

}  // namespace penstock::poseidon::kernel
