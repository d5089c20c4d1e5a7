#pragma once

// For columns that lie side by side. A thread eliminates its column while the later rows are still on their way, by
// asynchronous copies into shared memory. Every word crosses the memory bus once.

#include <cuda_pipeline.h>

#include "Plugins/Linalg/Columns/Elimination.cuh"

namespace penstock::linalg {

inline constexpr int streamedRun = 3;
inline constexpr int streamedLevelsAhead = 3 * streamedRun;
inline constexpr int mostStreamedColumns = 256;

// A thread's words of shared memory: an odd number, for the banks' sake. Half of each row is kept, and then follows a
// ring for the half that is needed only until the row is eliminated.
template <bool penta>
PENSTOCK_HOST_DEVICE int streamedWords(int levels) {
  return ((penta ? 3 : 2) * (levels + streamedLevelsAhead)) | 1;
}

template <class Real, bool penta>
__global__ void __launch_bounds__(mostStreamedColumns)
    solveByStreamedThomas(BandedSystems<Real> systems, DeviceRows live) {
  extern __shared__ uint4 streamedMemory[];
  const std::int64_t column = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column >= (live.offsets != nullptr ? live.size() : systems.columns)) return;
  if (!systems.isActive(column)) {
    if (systems.status != nullptr) systems.status[column] = 0;
    return;
  }
  const int levels = systems.levels;
  Real* const own = reinterpret_cast<Real*>(streamedMemory) + threadIdx.x * streamedWords<penta>(levels);
  const auto kept = [&](int level, int word) -> Real& { return own[level * (penta ? 3 : 2) + word]; };
  const auto passing = [&](int place, int word) -> Real& { return kept(levels + place, word); };

  std::int64_t inBands = systems.startOf(column, systems.bandStrides);
  std::int64_t inVectors = systems.startOf(column, systems.vectorStrides);
  const auto fetchRun = [&](int first, int place) {
    const auto copy = [](Real& to, const Real& from) { __pipeline_memcpy_async(&to, &from, sizeof(Real)); };
#pragma unroll
    for (int i = 0; i < streamedRun; ++i) {
      if (first + i >= levels) break;
      copy(passing(place + i, 0), systems.diagonal[inBands]);
      copy(passing(place + i, 1), systems.lower[inBands]);
      if (penta) copy(passing(place + i, 2), systems.secondLower[inBands]);
      copy(kept(first + i, 0), systems.rightHandSide[inVectors]);
      copy(kept(first + i, 1), systems.upper[inBands]);
      if (penta) copy(kept(first + i, 2), systems.secondUpper[inBands]);
      inBands += systems.bandStrides.level;
      inVectors += systems.vectorStrides.level;
    }
    __pipeline_commit();
  };
#pragma unroll 1
  for (int first = 0; first < streamedLevelsAhead; first += streamedRun) fetchRun(first, first);

  // The last run may go past the top, into the ring. That is idle by then, and those rows are never used.
  Elimination<Real, penta> elimination;
#pragma unroll 1
  for (int first = 0, place = 0; first < levels; first += streamedRun) {
    __pipeline_wait_prior(streamedLevelsAhead / streamedRun - 1);
    BandedRow<Real> rows[streamedRun];
#pragma unroll
    for (int i = 0; i < streamedRun; ++i) {
      const int level = first + i;
      const auto inside = [](bool isInside, Real entry) { return isInside ? entry : 0; };
      rows[i] = {penta ? inside(level > 1, passing(place + i, 2)) : 0,
                 inside(level > 0, passing(place + i, 1)),
                 passing(place + i, 0),
                 inside(level + 1 < levels, kept(level, 1)),
                 penta ? inside(level + 2 < levels, kept(level, 2)) : 0,
                 kept(level, 0)};
    }
    fetchRun(first + streamedLevelsAhead, place);
    place = place + streamedRun < streamedLevelsAhead ? place + streamedRun : 0;
#pragma unroll
    for (int i = 0; i < streamedRun; ++i) {
      const EliminatedRow<Real> row = elimination.next(rows[i], first + i);
      kept(first + i, 0) = row.value;
      kept(first + i, 1) = row.near;
      if (penta) kept(first + i, 2) = row.far;
    }
  }
  if (systems.status != nullptr) systems.status[column] = elimination.status(levels);

  Substitution<Real, penta> substitution(elimination.status(levels));
  forEachRun<7, 1>(levels, [&]<int count>(int done) {
    EliminatedRow<Real> rows[count];
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int level = levels - 1 - done - i;
      rows[i] = {kept(level, 1), penta ? kept(level, 2) : 0, kept(level, 0)};
    }
#pragma unroll
    for (const EliminatedRow<Real>& row : rows) {
      systems.solution[inVectors -= systems.vectorStrides.level] = substitution.next(row);
    }
  });
}

}  // namespace penstock::linalg
