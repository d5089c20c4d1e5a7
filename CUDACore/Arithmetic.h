#pragma once

// Division and the square root without a branch. nvcc's own call a subroutine for extreme numbers, and that keeps a GPU
// from overlapping the steps of a long formula, and from fetching its instructions ahead.
//
// They give the bits of `/` and `sqrt`, and on a CPU they are those. That holds wherever each operand and the result is
// zero, infinite, NaN, or from 1e-30 to 1e30 in size. For doubles, the range is from 1e-280 to 1e280. A float's
// root holds for any value, since a sum of squares soon leaves that range.

#include <cmath>
#include <concepts>

#include "Framework/Portable.h"

namespace penstock::gpu {

#ifdef __CUDACC__
// The hardware's estimates, which are exact for zeros and infinities.
__device__ inline float estimateInverse(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
__device__ inline double estimateInverse(double value) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
}
__device__ inline float estimateInverseRoot(float value) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}
__device__ inline double estimateInverseRoot(double value) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
}
#endif

#ifdef __CUDA_ARCH__

namespace detail {

__device__ inline float refineInverse(float value, float estimate) {
  return fmaf(estimate, fmaf(-value, estimate, 1), estimate);
}
__device__ inline double refineInverse(double value, double estimate) {
  // Without that last bit, a value whose own bits are all ones would round wrongly.
  const double first = __hiloint2double(__double2hiint(estimate), 1);
  const double error = fma(-value, first, 1.);
  const double second = fma(first, fma(error, error, error), first);
  return fma(second, fma(-value, second, 1.), second);
}

}  // namespace detail

// Each refines an estimate by Newton's method, and its last step rounds correctly. A zero or an infinity makes NaN of
// that or loses its sign, but needs no refining.

template <std::floating_point Number>
PENSTOCK_HOST_DEVICE Number inverseOf(Number value) {
  const Number estimate = estimateInverse(value);
  const Number inverse = detail::refineInverse(value, estimate);
  return fabs(inverse) > 0 ? inverse : estimate;
}

template <std::floating_point Number>
PENSTOCK_HOST_DEVICE Number divide(Number above, Number below) {
  const Number estimate = estimateInverse(below);
  const Number inverse = detail::refineInverse(below, estimate);
  const Number first = above * inverse;
  const Number quotient = fma(inverse, fma(-below, first, above), first);
  return fabs(quotient) > 0 ? quotient : above * estimate;
}

PENSTOCK_HOST_DEVICE inline float squareRoot(float value) {
  const bool isTiny = value < 1e-30F;
  const float scaled = isTiny ? value * 0x1p64F : value;
  const float inverse = estimateInverseRoot(scaled);
  const float first = scaled * inverse;
  const float root = fmaf(fmaf(-first, first, scaled), 0.5F * inverse, first);
  return !(root > 0) && scaled >= 0 ? scaled : isTiny ? root * 0x1p-32F : root;
}

PENSTOCK_HOST_DEVICE inline double squareRoot(double value) {
  const double estimate = estimateInverseRoot(value);
  const double error = fma(value, -(estimate * estimate), 1.);
  const double inverse = fma(fma(error, 0.375, 0.5), estimate * error, estimate);
  const double first = value * inverse;
  const double root = fma(fma(-first, first, value), 0.5 * inverse, first);
  return !(root > 0) && value >= 0 ? value : root;
}

#else

template <std::floating_point Number>
PENSTOCK_HOST_DEVICE Number inverseOf(Number value) {
  return 1 / value;
}

template <std::floating_point Number>
PENSTOCK_HOST_DEVICE Number divide(Number above, Number below) {
  return above / below;
}

PENSTOCK_HOST_DEVICE inline float squareRoot(float value) { return std::sqrt(value); }
PENSTOCK_HOST_DEVICE inline double squareRoot(double value) { return std::sqrt(value); }

#endif

}  // namespace penstock::gpu
