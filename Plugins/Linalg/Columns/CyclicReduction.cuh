#pragma once

// Parallel cyclic reduction: a thread for each level, and as many columns as fit in the block.

#include "Plugins/Linalg/Columns/Elimination.cuh"

namespace penstock::linalg {

// An equation divided by its diagonal.
template <class Real>
struct ReducedRow {
  Real lower;
  Real upper;
  Real value;
};

// Shared memory has a ReducedRow and an int for each thread.
template <class Real>
__global__ void __launch_bounds__(1024) solveByCyclicReduction(BandedSystems<Real> systems, DeviceRows live) {
  extern __shared__ uint4 reductionMemory[];
  auto* const rows = reinterpret_cast<ReducedRow<Real>*>(reductionMemory);
  auto* const firstBadLevels = reinterpret_cast<int*>(rows + blockDim.x);
  const int levels = systems.levels;
  const int columns = blockDim.x / levels;
  const int thread = threadIdx.x;
  const int place = thread / levels;
  const int level = thread % levels;
  const std::int64_t column = std::int64_t{blockIdx.x} * columns + place;
  const bool exists = place < columns && column < (live.offsets != nullptr ? live.size() : systems.columns);
  const bool isActive = exists && systems.isActive(column);

  ReducedRow<Real> row{};
  Pivot<Real> diagonal(1, 0);
  const std::int64_t inVectors = systems.startOf(column, systems.vectorStrides) + level * systems.vectorStrides.level;
  if (isActive) {
    const std::int64_t inBands = systems.startOf(column, systems.bandStrides) + level * systems.bandStrides.level;
    row = {level > 0 ? systems.lower[inBands] : 0, level + 1 < levels ? systems.upper[inBands] : 0,
           systems.rightHandSide[inVectors]};
    diagonal.rounded = systems.diagonal[inBands];
  }
  // A bad pivot spreads to other levels, so the earliest round counts first.
  constexpr int none = cuda::std::numeric_limits<int>::max();
  int firstBad = none;
  if (level == 0) firstBadLevels[place] = none;
  for (int distance = 1, round = 0;; distance *= 2, ++round) {
    const Divisor<Real> divisor(diagonal.rounded);
    if (firstBad == none && !isUsablePivot(diagonal.rounded)) firstBad = round * mostLevels + level;
    row = {divisor.into(row.lower, diagonal.lost), divisor.into(row.upper, diagonal.lost),
           divisor.into(row.value, diagonal.lost)};
    __syncthreads();
    if (distance >= levels) break;
    rows[thread] = row;
    __syncthreads();
    const ReducedRow<Real> below = isActive && level >= distance ? rows[thread - distance] : ReducedRow<Real>{};
    const ReducedRow<Real> above = isActive && level + distance < levels ? rows[thread + distance] : ReducedRow<Real>{};
    diagonal = {1, fma(row.upper, above.lower, row.lower * below.upper)};
    row = {-row.lower * below.lower, -row.upper * above.upper,
           row.value - fma(row.upper, above.value, row.lower * below.value)};
  }
  if (firstBad != none) atomicMin(&firstBadLevels[place], firstBad);
  __syncthreads();

  firstBad = firstBadLevels[place];
  if (isActive) {
    systems.solution[inVectors] = firstBad == none ? row.value : cuda::std::numeric_limits<Real>::quiet_NaN();
  }
  if (exists && level == 0 && systems.status != nullptr) {
    systems.status[column] = firstBad == none ? 0 : firstBad % mostLevels + 1;
  }
}

}  // namespace penstock::linalg
