#pragma once

// Dense products by a block, whose warps each take rows of tiles. Sizes count tiles. Callers place the barriers.

#include "Plugins/Spectro/Extraction/Cuda/Tile.cuh"

namespace penstock::spectro {

// DESI's patches are this many tiles wide. A block has a warp for each, and a warp's registers hold a row of them.
inline constexpr int stripTiles = 5;

// Calls take(row, column, tile) for one of each mirrored pair of tiles of F F^T, where `tileOf(row, inner)` gives F.
// Each row is paired with those before it in a circle, so that all warps have as much to do.
template <class TileOf, class Take>
__device__ void symmetricProduct(int order, int depth, TileOf tileOf, Take take) {
  constexpr int atOnce = stripTiles / 2 + 1;
  for (int row = warpInBlock(); row < order; row += warpsInBlock()) {
    const int partners = (order + 1) / 2 + (order % 2 == 0 && row >= order / 2 ? 1 : 0);
    const auto partner = [&](int back) { return row - back + (back > row ? order : 0); };
    for (int first = 0; first < partners; first += atOnce) {
      Tile sums[atOnce] = {};
      for (int inner = 0; inner < depth; ++inner) {
        const Tile own = tileOf(row, inner);
#pragma unroll
        for (int index = 0; index < atOnce; ++index) {
          const int back = first + index;
          if (back < partners) sums[index].addProduct(own, back == 0 ? own : tileOf(partner(back), inner));
        }
      }
#pragma unroll
      for (int index = 0; index < atOnce; ++index) {
        if (first + index < partners) take(row, partner(first + index), sums[index]);
      }
    }
  }
}

// left * right^T, of square matrices. The product may replace `left` if the order is at most stripTiles.
__device__ inline void multiplyByTransposed(int order, TileMatrix left, TileMatrix right, TileMatrix product) {
  for (int row = warpInBlock(); row < order; row += warpsInBlock()) {
    for (int first = 0; first < order; first += stripTiles) {
      Tile sums[stripTiles] = {};
      for (int inner = 0; inner < order; ++inner) {
        const Tile own = Tile::load(left(row, inner));
#pragma unroll
        for (int index = 0; index < stripTiles; ++index) {
          if (first + index < order) sums[index].addProduct(own, Tile::load(right(first + index, inner)));
        }
      }
#pragma unroll
      for (int index = 0; index < stripTiles; ++index) {
        if (first + index < order) sums[index].store(product(row, first + index));
      }
    }
  }
}

// A bound on the eigenvalues of a symmetric matrix, from its lower triangle. It ends with a barrier; use it once.
__device__ inline double largestRowSum(int order, TileMatrix matrix) {
  __shared__ double ofWarps[stripTiles];
  double largest = 0;
  for (int row = warpInBlock(); row < order; row += warpsInBlock()) {
    double sums[2] = {};
    for (int column = 0; column < order; ++column) {
      const Tile tile = column <= row ? Tile::load(matrix(row, column)) : Tile::loadTransposed(matrix(column, row));
      for (int half = 0; half < 2; ++half) {
        for (const double2 pair : tile.quarters[half]) sums[half] += fabs(pair.x) + fabs(pair.y);
      }
    }
    largest = fmax(largest, fmax(sumOverLanes<4>(sums[0]), sumOverLanes<4>(sums[1])));
  }
  largest = gpu::greatestOverLanes(largest);
  if (laneNumber() == 0) ofWarps[warpInBlock()] = largest;
  __syncthreads();
  for (const double ofWarp : ofWarps) largest = fmax(largest, ofWarp);
  return largest;
}

}  // namespace penstock::spectro
