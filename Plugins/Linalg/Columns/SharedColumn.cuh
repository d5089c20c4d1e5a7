#pragma once

// Thomas's algorithm, and its pentadiagonal form, for one thread and one column in shared memory. Its time is that of
// its chain of dependent operations, so levels go through registers in runs, and division has no branch.

#include <cuda/std/limits>

#include "Plugins/Linalg/Columns/Systems.h"

namespace penstock::linalg {

// Divides by a usable pivot as accurately as `/`, nearly always to the same bits.
template <class Real>
class Divisor {
 public:
  __device__ explicit Divisor(Real pivot) : pivot_(pivot) {
    if constexpr (sizeof(Real) == sizeof(float)) {
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse_) : "f"(pivot));
    } else {
      asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse_) : "d"(pivot));
      inverse_ = fma(fma(-pivot, inverse_, 1.0), inverse_, inverse_);
    }
  }

  __device__ Real into(Real value) const {
    const Real quotient = value * inverse_;
    return fma(fma(-pivot_, quotient, value), inverse_, quotient);
  }

 private:
  Real pivot_;
  Real inverse_;
};

// Calls work<count>(first) for runs that cover the levels in order.
template <int longest, class Work>
__device__ void forEachRun(int levels, Work work) {
  int level = 0;
#pragma unroll 1
  for (; level + longest <= levels; level += longest) work.template operator()<longest>(level);
#pragma unroll 1
  for (; level < levels; ++level) work.template operator()<1>(level);
}

// The upper bands are overwritten with their factors, and the values with the solution.
template <class Real, bool penta>
struct SharedColumn {
  static constexpr int run = penta ? 4 : 7;

  Real* values;
  Real* lower;
  Real* diagonal;
  Real* upper;
  Real* secondLower;
  Real* secondUpper;
  int levels;

  // Returns the column's status.
  __device__ std::int32_t eliminate() const {
    lower[0] = upper[levels - 1] = 0;
    if (penta) {
      secondLower[0] = secondLower[min(1, levels - 1)] = 0;
      secondUpper[levels - 1] = secondUpper[max(0, levels - 2)] = 0;
    }
    struct Row {
      Real near, far, value;
    };
    Row last{};
    Row beforeLast{};
    int firstBad = mostLevels;
    forEachRun<run>(levels, [&]<int count>(int first) {
      Real a[count], b[count], c[count], d[count], e[count], f[count];
#pragma unroll
      for (int i = 0; i < count; ++i) {
        a[i] = lower[first + i];
        b[i] = diagonal[first + i];
        c[i] = upper[first + i];
        d[i] = values[first + i];
        e[i] = penta ? secondLower[first + i] : 0;
        f[i] = penta ? secondUpper[first + i] : 0;
      }
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if (penta) {
          a[i] -= e[i] * beforeLast.near;
          b[i] -= e[i] * beforeLast.far;
          d[i] -= e[i] * beforeLast.value;
          c[i] -= a[i] * last.far;
        }
        const Real pivot = b[i] - a[i] * last.near;
        const Divisor<Real> divisor(pivot);
        firstBad = min(firstBad, isUsablePivot(pivot) ? mostLevels : first + i);
        beforeLast = last;
        last = {divisor.into(c[i]), divisor.into(f[i]), divisor.into(d[i] - a[i] * last.value)};
        upper[first + i] = last.near;
        values[first + i] = last.value;
        if (penta) secondUpper[first + i] = last.far;
      }
    });
    return firstBad < levels ? firstBad + 1 : 0;
  }

  __device__ void substitute(bool hasFailed) const {
    Real next = hasFailed ? cuda::std::numeric_limits<Real>::quiet_NaN() : 0;  // a NaN reaches every level
    Real afterNext = 0;
    forEachRun<run>(levels, [&]<int count>(int done) {
      const int top = levels - 1 - done;
      Real near[count], far[count], value[count];
#pragma unroll
      for (int i = 0; i < count; ++i) {
        near[i] = upper[top - i];
        far[i] = penta ? secondUpper[top - i] : 0;
        value[i] = values[top - i];
      }
#pragma unroll
      for (int i = 0; i < count; ++i) {
        const Real x = (penta ? value[i] - far[i] * afterNext : value[i]) - near[i] * next;
        values[top - i] = x;
        afterNext = next;
        next = x;
      }
    });
  }
};

}  // namespace penstock::linalg
