#pragma once

#include "Plugins/Linalg/Columns/Elimination.cuh"

namespace penstock::linalg {

// One thread's column in shared memory, which it accesses `width` words at a time. The upper bands are overwritten with
// their factors, and the values with the solution.
template <class Real, bool penta, int width>
struct SharedColumn {
  static constexpr int run = penta ? 4 : (width == 1 ? 7 : 8);

  struct alignas(width * sizeof(Real)) Access {
    Real words[width];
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
    const auto at = [](Real* array, int level) -> Access& { return *reinterpret_cast<Access*>(array + level); };
    // A run is read at once, and written as it is finished, so that no access holds up the arithmetic.
    Elimination<Real, penta> elimination;
    forEachRun<run, width>(levels, [&]<int count>(int first) {
      constexpr int accesses = count / width;
      Access e[accesses]{}, a[accesses], b[accesses], c[accesses], f[accesses]{}, d[accesses];
#pragma unroll
      for (int i = 0, level = first; i < accesses; ++i, level += width) {
        a[i] = at(lower, level);
        b[i] = at(diagonal, level);
        c[i] = at(upper, level);
        d[i] = at(values, level);
        if (penta) e[i] = at(secondLower, level);
        if (penta) f[i] = at(secondUpper, level);
      }
#pragma unroll
      for (int i = 0, level = first; i < accesses; ++i, level += width) {
#pragma unroll
        for (int word = 0; word < width; ++word) {
          const EliminatedRow<Real> row = elimination.next({e[i].words[word], a[i].words[word], b[i].words[word],
                                                            c[i].words[word], f[i].words[word], d[i].words[word]},
                                                           level + word);
          c[i].words[word] = row.near;
          f[i].words[word] = row.far;
          d[i].words[word] = row.value;
        }
        at(upper, level) = c[i];
        at(values, level) = d[i];
        if (penta) at(secondUpper, level) = f[i];
      }
    });
    Substitution<Real, penta> substitution(elimination.status(levels));
    forEachRun<run, width>(levels, [&]<int count>(int done) {
      constexpr int accesses = count / width;
      const int top = levels - done - width;
      Access near[accesses], far[accesses]{}, x[accesses];
#pragma unroll
      for (int i = 0, level = top; i < accesses; ++i, level -= width) {
        near[i] = at(upper, level);
        x[i] = at(values, level);
        if (penta) far[i] = at(secondUpper, level);
      }
#pragma unroll
      for (int i = 0, level = top; i < accesses; ++i, level -= width) {
#pragma unroll
        for (int word = width - 1; word >= 0; --word) {
          x[i].words[word] = substitution.next({near[i].words[word], far[i].words[word], x[i].words[word]});
        }
        at(values, level) = x[i];
      }
    });
    return elimination.status(levels);
  }
};

}  // namespace penstock::linalg
