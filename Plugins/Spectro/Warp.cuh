#pragma once

// Blocks are one-dimensional, in whole warps. Sums have a fixed order.

#include "CUDACore/Block.cuh"

namespace penstock::spectro {

inline constexpr int lanes = gpu::warpLanes;
using gpu::allLanes;
using gpu::sumOverLanes;

__device__ inline int laneNumber() { return static_cast<int>(gpu::laneNumber()); }
__device__ inline int warpInBlock() { return threadIdx.x / lanes; }
__device__ inline int warpsInBlock() { return blockDim.x / lanes; }
__device__ inline int warpInGrid() { return blockIdx.x * warpsInBlock() + warpInBlock(); }

// A warp for each item.
inline gpu::Shape warpsFor(std::size_t items, unsigned warpsPerBlock) {
  return {gpu::blocksFor(items, warpsPerBlock), warpsPerBlock * lanes};
}

// Clears the lowest bit that is set, and returns its number.
__device__ inline int takeLowest(unsigned& bits) {
  const int lowest = __ffs(static_cast<int>(bits)) - 1;
  bits &= bits - 1;
  return lowest;
}

__device__ inline bool isBelow(int value, int end) { return static_cast<unsigned>(value) < static_cast<unsigned>(end); }

// Walks through a table of this width, a warp's width at a time, without dividing.
struct Walk {
  int row;
  int column;
  int rowStep;
  int columnStep;
  int width;

  __device__ explicit Walk(int columns)
      : row(laneNumber() / columns),
        column(laneNumber() % columns),
        rowStep(lanes / columns),
        columnStep(lanes % columns),
        width(columns) {}

  __device__ int index() const { return row * width + column; }
  __device__ void advance() {
    column += columnStep;
    row += rowStep + (column >= width ? 1 : 0);
    column -= column >= width ? width : 0;
  }
};

__device__ inline double* dynamicShared() {
  extern __shared__ double2 sharedPairs[];
  return reinterpret_cast<double*>(sharedPairs);
}

}  // namespace penstock::spectro
