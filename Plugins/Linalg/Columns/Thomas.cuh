#pragma once

// A block brings a few columns into shared memory with coalesced, asynchronous copies. One thread then solves each, and
// the block writes them back. So every word crosses the memory bus once, in any layout.

#include "Plugins/Linalg/Columns/BulkCopy.cuh"
#include "Plugins/Linalg/Columns/SharedColumn.cuh"

namespace penstock::linalg {

template <class Real>
inline constexpr int wordsInVector = 16 / sizeof(Real);

// The block's shared memory has an array of `words` for each band and the right-hand side.
struct ThomasShape {
  int columns;
  int pitch;  // odd, so that the threads' columns lie in different banks
  int words;
  bool isPacked;  // each array's columns are as in shared memory, and start on a 16-byte boundary
};

// Calls move(word in shared memory, word in the array) for the block's active columns, in an order that coalesces.
template <class Real, class Move>
__device__ void forEachWord(const BandedSystems<Real>& systems, const ColumnStrides& strides, std::int64_t first,
                            int columns, int pitch, Move move) {
  const bool levelsAreAdjacent = strides.level == 1;
  const int lane = threadIdx.x % warpSize;
  const int warp = threadIdx.x / warpSize;
  const int warps = blockDim.x / warpSize;
  for (int column = levelsAreAdjacent ? warp : lane; column < columns; column += levelsAreAdjacent ? warps : warpSize) {
    if (!systems.isActive(first + column)) continue;
    const std::int64_t start = systems.startOf(first + column, strides);
    const int step = levelsAreAdjacent ? warpSize : warps;
    for (int level = levelsAreAdjacent ? lane : warp; level < systems.levels; level += step) {
      move(column * pitch + level, start + level * strides.level);
    }
  }
}

template <class Real, bool penta>
__global__ void __launch_bounds__(1024) solveByThomas(BandedSystems<Real> systems, DeviceRows live, ThomasShape shape) {
  extern __shared__ __align__(128) uint4 thomasMemory[];
  constexpr int arrays = penta ? 6 : 4;
  Real* const values = reinterpret_cast<Real*>(thomasMemory);
  const std::int64_t first = std::int64_t{blockIdx.x} * shape.columns;
  const std::int64_t left = (live.offsets != nullptr ? live.size() : systems.columns) - first;
  if (left <= 0) return;
  const int columns = left < shape.columns ? static_cast<int>(left) : shape.columns;
  const bool hasColumn = static_cast<int>(threadIdx.x) < columns;
  const bool isActive = hasColumn && systems.isActive(first + threadIdx.x);
  const bool isWhole = shape.isPacked && columns == shape.columns;
  const unsigned arrayBytes = shape.words * sizeof(Real);

  const Real* const sources[] = {systems.rightHandSide, systems.lower,       systems.diagonal,
                                 systems.upper,         systems.secondLower, systems.secondUpper};
  if (isWhole) {
    const void* starts[arrays];
#pragma unroll
    for (int index = 0; index < arrays; ++index) starts[index] = sources[index] + first * shape.pitch;
    loadWholeArrays(thomasMemory, starts, arrayBytes);
  } else {
    const auto load = [&](int index, int word, std::int64_t from) {
      __pipeline_memcpy_async(values + index * shape.words + word, sources[index] + from, sizeof(Real));
    };
    forEachWord(systems, systems.bandStrides, first, columns, shape.pitch, [&](int word, std::int64_t from) {
#pragma unroll
      for (int index = 1; index < arrays; ++index) load(index, word, from);
    });
    forEachWord(systems, systems.vectorStrides, first, columns, shape.pitch,
                [&](int word, std::int64_t from) { load(0, word, from); });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  std::int32_t status = 0;
  if (isActive) {
    const auto array = [&](int index) { return values + index * shape.words + threadIdx.x * shape.pitch; };
    const SharedColumn<Real, penta> column{array(0), array(1), array(2), array(3), array(4), array(5), systems.levels};
    status = column.eliminate();
    column.substitute(status != 0);
  }
  if (hasColumn && systems.status != nullptr) systems.status[first + threadIdx.x] = status;

  if (__syncthreads_count(isActive) == columns && isWhole) {
    storeWholeArray(systems.solution + first * shape.pitch, thomasMemory, arrayBytes);
  } else {
    forEachWord(systems, systems.vectorStrides, first, columns, shape.pitch,
                [&](int word, std::int64_t to) { systems.solution[to] = values[word]; });
  }
}

}  // namespace penstock::linalg
