#pragma once

// The arithmetic of searches. Their answers hold all that the exact cuts pass and a few more, so nothing that is stored
// depends on its rounding.

#include <cmath>

#include "CUDACore/Arithmetic.h"

namespace penstock::tracking {

// One instruction each, and good to two units in the last place.
PENSTOCK_HOST_DEVICE inline float roughInverse(float value) {
#ifdef __CUDA_ARCH__
  return gpu::estimateInverse(value);
#else
  return 1 / value;
#endif
}

PENSTOCK_HOST_DEVICE inline float roughRoot(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return sqrtf(value);
#endif
}

// As a share of a formula's largest term. It covers the rounding of a search and of the exact test several times.
inline constexpr float searchRounding = 4e-6F;
// In cm. Nothing is divided by less.
inline constexpr float shortestLength = 1e-3F;

}  // namespace penstock::tracking
