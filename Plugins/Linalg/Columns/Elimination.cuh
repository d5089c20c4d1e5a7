#pragma once

// The arithmetic of Thomas's algorithm and of its pentadiagonal form. Its time is that of its chain of dependent
// operations, so it has no branch.

#include <cuda/std/limits>

#include "CUDACore/Arithmetic.h"
#include "Plugins/Linalg/Columns/Systems.h"

namespace penstock::linalg {

// Divides by a usable pivot as accurately as `/`, nearly always to the same bits.
template <class Real>
class Divisor {
 public:
  __device__ explicit Divisor(Real pivot)
      : pivot_(pivot), roughInverse_(gpu::estimateInverse(pivot)), inverse_(roughInverse_) {
    if constexpr (sizeof(Real) == sizeof(double))
      inverse_ = fma(fma(-pivot, roughInverse_, 1.0), roughInverse_, roughInverse_);
  }

  __device__ Real into(Real value) const {
    const Real quotient = value * roughInverse_;
    return fma(fma(-pivot_, quotient, value), inverse_, quotient);
  }

  // As if the pivot still had what it `lost`.
  __device__ Real into(Real value, Real lost) const {
    const Real quotient = value * roughInverse_;
    return fma(fma(-lost, quotient, fma(-pivot_, quotient, value)), inverse_, quotient);
  }

 private:
  Real pivot_;
  Real roughInverse_;  // in float64 it has 20 bits, and the other 40; the two are used side by side
  Real inverse_;
};

// With zeros for what is outside the matrix.
template <class Real>
struct BandedRow {
  Real secondLower;
  Real lower;
  Real diagonal;
  Real upper;
  Real secondUpper;
  Real value;
};

// Takes the levels upwards.
template <class Real, bool penta>
class Elimination {
 public:
  __device__ EliminatedRow<Real> next(const BandedRow<Real>& row, int level) {
    const EliminatedRow<Real> last = last_;
    Real pivot;
    if constexpr (penta) {
      const Real lower = fma(-row.secondLower, beforeLast_.near, row.lower);
      const Real value = fma(-lower, last.value, fma(-row.secondLower, beforeLast_.value, row.value));
      const Pivot<Real> exact(row.diagonal, fma(lower, last.near, row.secondLower * beforeLast_.far));
      const Divisor<Real> divisor(pivot = exact.rounded);
      last_ = {divisor.into(fma(-lower, last.far, row.upper), exact.lost), divisor.into(row.secondUpper),
               divisor.into(value, exact.lost)};
      beforeLast_ = last;
    } else {
      const Divisor<Real> divisor(pivot = fma(-row.lower, last.near, row.diagonal));
      last_ = {divisor.into(row.upper), 0, divisor.into(fma(-row.lower, last.value, row.value))};
    }
    firstBad_ = min(firstBad_, isUsablePivot(pivot) ? mostLevels : level);
    return last_;
  }

  __device__ std::int32_t status(int levels) const { return firstBad_ < levels ? firstBad_ + 1 : 0; }

 private:
  EliminatedRow<Real> last_{};
  EliminatedRow<Real> beforeLast_{};
  int firstBad_ = mostLevels;
};

// Takes them downwards. After a bad pivot it starts from a NaN, which reaches every level.
template <class Real, bool penta>
class Substitution {
 public:
  __device__ explicit Substitution(std::int32_t status)
      : last_(status != 0 ? cuda::std::numeric_limits<Real>::quiet_NaN() : 0) {}

  __device__ Real next(const EliminatedRow<Real>& row) {
    const Real x = fma(-row.near, last_, penta ? fma(-row.far, beforeLast_, row.value) : row.value);
    beforeLast_ = last_;
    return last_ = x;
  }

 private:
  Real last_;
  Real beforeLast_ = 0;
};

// Levels go through registers in runs. Calls work<count>(done) for runs that cover `levels`, a multiple of `shortest`.
template <int longest, int shortest, class Work>
__device__ void forEachRun(int levels, Work work) {
  int done = 0;
#pragma unroll 1
  for (; done + longest <= levels; done += longest) work.template operator()<longest>(done);
  if constexpr (shortest < longest) {
#pragma unroll 1
    for (; done < levels; done += shortest) work.template operator()<shortest>(done);
  }
}

}  // namespace penstock::linalg
