#pragma once

#include "Plugins/Linalg/Columns/Elimination.cuh"

namespace penstock::linalg {

// One thread's column in shared memory, which it accesses `width` words at a time. The upper bands are overwritten with
// their factors, and the values with the solution.
template <class Real, bool penta, int width>
struct SharedColumn {
  static constexpr int run = penta ? 4 : (width == 1 ? 7 : 8);

  template <int count>
  struct alignas(width * sizeof(Real)) Words {
    Real at[count];
  };

  Real* values;
  Real* lower;
  Real* diagonal;
  Real* upper;
  Real* secondLower;
  Real* secondUpper;
  int levels;

  // Returns the column's status.
  __device__ std::int32_t solve() const {
    lower[0] = upper[levels - 1] = 0;
    if (penta) {
      secondLower[0] = secondLower[min(1, levels - 1)] = 0;
      secondUpper[levels - 1] = secondUpper[max(0, levels - 2)] = 0;
    }
    Elimination<Real, penta> elimination;
    forEachRun<run, width>(levels, [&]<int count>(int first) {
      const auto words = [&](Real * array) -> auto& { return *reinterpret_cast<Words<count>*>(array + first); };
      const Words<count> e = penta ? words(secondLower) : Words<count>{}, a = words(lower), b = words(diagonal);
      Words<count> c = words(upper), f = penta ? words(secondUpper) : Words<count>{}, d = words(values);
#pragma unroll
      for (int i = 0; i < count; ++i) {
        const auto row = elimination.next({e.at[i], a.at[i], b.at[i], c.at[i], f.at[i], d.at[i]}, first + i);
        c.at[i] = row.near;
        f.at[i] = row.far;
        d.at[i] = row.value;
      }
      words(upper) = c;
      words(values) = d;
      if (penta) words(secondUpper) = f;
    });
    Substitution<Real, penta> substitution(elimination.status(levels));
    forEachRun<run, width>(levels, [&]<int count>(int done) {
      const int first = levels - done - count;
      const auto words = [&](Real * array) -> auto& { return *reinterpret_cast<Words<count>*>(array + first); };
      const Words<count> near = words(upper), far = penta ? words(secondUpper) : Words<count>{};
      Words<count> x = words(values);
#pragma unroll
      for (int i = count - 1; i >= 0; --i) x.at[i] = substitution.next({near.at[i], far.at[i], x.at[i]});
      words(values) = x;
    });
    return elimination.status(levels);
  }
};

}  // namespace penstock::linalg
