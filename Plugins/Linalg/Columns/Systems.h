#pragma once

// A batch of independent banded systems, one for each column of an atmosphere:
//   e[i] x[i-2] + a[i] x[i-1] + b[i] x[i] + c[i] x[i+1] + f[i] x[i+2] = d[i]

#include <cmath>
#include <cstdint>

#include "Framework/DeviceView.h"

namespace penstock::linalg {

inline constexpr int mostLevels = 1024;

// Neither zero nor NaN, nor so extreme that it or its inverse is below the normal numbers.
template <class Real>
PENSTOCK_HOST_DEVICE bool isUsablePivot(Real pivot) {
  constexpr Real least = sizeof(Real) == sizeof(float) ? 0x1p-126 : 0x1p-1022;
  const Real size = std::abs(pivot);
  return (size >= least) & (size < 1 / least);
}

// A pivot is a difference. Its rounding error is the same at most levels and in every time step, so it adds up where
// others cancel. A solver therefore keeps what was lost, and corrects its quotients.
template <class Real>
struct Pivot {
  PENSTOCK_HOST_DEVICE Pivot(Real diagonal, Real eliminated)
      : rounded(diagonal - eliminated), lost(diagonal - rounded - eliminated) {}

  Real rounded;
  Real lost;
};

// Elimination leaves x[i] + near[i] x[i+1] + far[i] x[i+2] = value[i].
template <class Real>
struct EliminatedRow {
  Real near;
  Real far;
  Real value;
};

// In words. Columns may come in groups, as the nodes of an element do.
struct ColumnStrides {
  std::int64_t level;
  std::int64_t column;
  std::int64_t group = 0;

  static ColumnStrides levelFastest(std::int64_t stride) { return {1, stride}; }
  static ColumnStrides interleaved(std::int64_t stride) { return {stride, 1}; }
};

template <class Real>
struct BandedSystems {
  std::int64_t columns = 0;
  int levels = 0;
  int groupColumns = 0;  // 0 if there are no groups
  // Entries outside the matrix never count. The second bands are null for a tridiagonal system.
  const Real* secondLower = nullptr;
  const Real* lower = nullptr;
  const Real* diagonal = nullptr;
  const Real* upper = nullptr;
  const Real* secondUpper = nullptr;
  ColumnStrides bandStrides{};
  const Real* rightHandSide = nullptr;
  Real* solution = nullptr;  // may be the right-hand side
  ColumnStrides vectorStrides{};
  // A column whose mask is 0 keeps its solution, and gets the status 0. Null means all columns.
  const std::uint8_t* mask = nullptr;
  // 0, or the level, from 1, of the first pivot that is not usable; the solution is then NaN. May be null.
  std::int32_t* status = nullptr;

  bool isPentadiagonal() const { return secondLower != nullptr; }
  PENSTOCK_HOST_DEVICE bool isActive(std::int64_t column) const { return mask == nullptr || mask[column] != 0; }
  PENSTOCK_HOST_DEVICE std::int64_t startOf(std::int64_t column, const ColumnStrides& strides) const {
    if (groupColumns == 0) return column * strides.column;
    return column / groupColumns * strides.group + column % groupColumns * strides.column;
  }
};

// The CPU reference: Thomas's algorithm and its pentadiagonal form, without pivoting, for columns `first` to `end`.
template <class Real>
void solveColumnsOnHost(const BandedSystems<Real>& systems, std::int64_t first, std::int64_t end);

}  // namespace penstock::linalg
