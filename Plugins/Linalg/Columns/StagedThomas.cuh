#pragma once

// For columns whose levels are adjacent. A block brings a few into shared memory with coalesced, asynchronous copies.
// One thread then solves each, and the block writes them back. So every word crosses the memory bus once.

#include <cuda_pipeline.h>

#include "CUDACore/Block.cuh"
#include "Plugins/Linalg/Columns/BulkCopy.cuh"
#include "Plugins/Linalg/Columns/SharedColumn.cuh"

namespace penstock::linalg {

// The block's shared memory has an array of columns for each band and the right-hand side.
struct StagedShape {
  int columns;
  int pitch;
  // A piece is contiguous in both memories, and aligned to 16 bytes. With none, the block copies word by word.
  int pieces;
  int pieceColumns;
};

// Calls move(word in shared memory, word in the array) for the block's active columns.
template <class Real, class Move>
__device__ void forEachWord(const BandedSystems<Real>& systems, const ColumnStrides& strides, std::int64_t first,
                            int columns, int pitch, Move move) {
#pragma unroll 1
  for (int column = threadIdx.x / gpu::warpLanes; column < columns; column += blockDim.x / gpu::warpLanes) {
    if (!systems.isActive(first + column)) continue;
    const std::int64_t start = systems.startOf(first + column, strides);
#pragma unroll 1
    for (int level = gpu::laneNumber(); level < systems.levels; level += gpu::warpLanes) {
      move(column * pitch + level, start + level);
    }
  }
}

// Calls move(word in shared memory, word in the array) for every 16 bytes of the block's pieces.
template <class Real, class Move>
__device__ void forEachVector(const BandedSystems<Real>& systems, const ColumnStrides& strides, std::int64_t first,
                              const StagedShape& shape, Move move) {
  constexpr int words = sizeof(uint4) / sizeof(Real);
  const int threadsForPiece = blockDim.x / shape.pieces;
  const int column = threadIdx.x / threadsForPiece * shape.pieceColumns;
  if (column >= shape.columns) return;
  const std::int64_t start = systems.startOf(first + column, strides);
  for (int word = threadIdx.x % threadsForPiece * words; word < shape.pieceColumns * systems.levels;
       word += threadsForPiece * words) {
    move(column * shape.pitch + word, start + word);
  }
}

template <class Real, bool penta, int width>
__global__ void __launch_bounds__(1024)
    solveByStagedThomas(BandedSystems<Real> systems, DeviceRows live, StagedShape shape) {
  extern __shared__ __align__(128) uint4 stagedMemory[];
  constexpr int arrays = penta ? 6 : 4;
  const std::int64_t first = std::int64_t{blockIdx.x} * shape.columns;
  const std::int64_t left = (live.offsets != nullptr ? live.size() : systems.columns) - first;
  if (left <= 0) return;
  const int columns = left < shape.columns ? static_cast<int>(left) : shape.columns;
  const bool isInPieces = shape.pieces > 0 && columns == shape.columns;
  const auto staged = [&](int array, int column) {
    return reinterpret_cast<Real*>(stagedMemory) + (array * shape.columns + column) * shape.pitch;
  };
  const Real* const sources[] = {systems.rightHandSide, systems.lower,       systems.diagonal,
                                 systems.upper,         systems.secondLower, systems.secondUpper};
  const auto loadAll = [&](std::size_t bytes, auto forEach) {
    forEach(systems.bandStrides, [&](int word, std::int64_t from) {
#pragma unroll
      for (int array = 1; array < arrays; ++array)
        __pipeline_memcpy_async(staged(array, 0) + word, sources[array] + from, bytes);
    });
    forEach(systems.vectorStrides, [&](int word, std::int64_t from) {
      __pipeline_memcpy_async(staged(0, 0) + word, sources[0] + from, bytes);
    });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  };

  const bool hasColumn = static_cast<int>(threadIdx.x) < columns;
  const bool isActive = hasColumn && systems.isActive(first + threadIdx.x);
  if (!isInPieces) {
    loadAll(sizeof(Real), [&](const ColumnStrides& strides, auto move) {
      forEachWord(systems, strides, first, columns, shape.pitch, move);
    });
  } else if constexpr (hasBulkCopies) {
    __shared__ std::uint64_t arrival;
    // A warp starts its bulk copies one by one, so the warps share the pieces.
    const int piece = gpu::laneNumber() * (blockDim.x / gpu::warpLanes) + threadIdx.x / gpu::warpLanes;
    const int pieceColumn = piece * shape.pieceColumns;
    const unsigned pieceBytes = shape.pieceColumns * systems.levels * sizeof(Real);
    const std::int64_t pieceInVectors = systems.startOf(first + pieceColumn, systems.vectorStrides);
    const std::int64_t pieceInBands = systems.startOf(first + pieceColumn, systems.bandStrides);
    const BulkLoads loads(&arrival, arrays * shape.pieces * pieceBytes);
    if (piece < shape.pieces) {
#pragma unroll
      for (int array = 0; array < arrays; ++array) {
        loads.load(staged(array, pieceColumn), sources[array] + (array == 0 ? pieceInVectors : pieceInBands),
                   pieceBytes);
      }
    }
    loads.wait();
  } else {
    loadAll(sizeof(uint4),
            [&](const ColumnStrides& strides, auto move) { forEachVector(systems, strides, first, shape, move); });
  }

  std::int32_t status = 0;
  if (isActive) {
    const auto own = [&](int array) { return staged(array, threadIdx.x); };
    status = SharedColumn<Real, penta, width>{own(0), own(1), own(2), own(3), own(4), own(5), systems.levels}.solve();
  }
  if (hasColumn && systems.status != nullptr) systems.status[first + threadIdx.x] = status;

  if (__syncthreads_count(isActive) < columns || !isInPieces) {
    forEachWord(systems, systems.vectorStrides, first, columns, shape.pitch,
                [&](int word, std::int64_t to) { systems.solution[to] = staged(0, 0)[word]; });
  } else {
    // Not in bulk: compute-sanitizer's initcheck would take the solution for unwritten, in every kernel that reads it.
    forEachVector(systems, systems.vectorStrides, first, shape, [&](int word, std::int64_t to) {
      *reinterpret_cast<uint4*>(systems.solution + to) = *reinterpret_cast<const uint4*>(staged(0, 0) + word);
    });
  }
}

}  // namespace penstock::linalg
