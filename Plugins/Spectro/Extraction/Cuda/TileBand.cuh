#pragma once

// Cholesky factors of banded matrices, and what is solved with them. One warp does each of these.

#include "Plugins/Spectro/Extraction/Cuda/Tile.cuh"

namespace penstock::spectro {

// The lower triangle, filled up to whole tiles with the identity. Sizes count tiles.
struct TileBand : TileMatrix {
  int order;
  int reach;  // tiles to the left of the diagonal

  __host__ __device__ static std::size_t valuesFor(int order, int reach) {
    return static_cast<std::size_t>(order) * (reach + 1) * tileValues;
  }
  __device__ TileBand(double* memory, int rows, int tilesToTheLeft)
      : TileMatrix{memory, tilesToTheLeft}, order(rows), reach(tilesToTheLeft) {}

  __device__ int firstColumn(int row) const { return max(0, row - reach); }
};

// Replaces a tile by the inverse of its Cholesky factor. Each lane has a column of the tile or of the identity beside
// it, and elimination turns that identity into the inverse.
__device__ inline bool invertFactorOf(double* tile) {
  const int lane = laneNumber();
  double column[tileSize];
#pragma unroll
  for (int row = 0; row < tileSize; ++row)
    column[row] = lane < tileSize ? tile[placeInTile(max(row, lane), min(row, lane))] : row == lane - tileSize;
  bool isPositive = true;
#pragma unroll
  for (int pivot = 0; pivot < tileSize; ++pivot) {
    const double diagonal = __shfl_sync(allLanes, column[pivot], pivot);
    isPositive = isPositive && diagonal > 0 && !isinf(diagonal);
    column[pivot] *= rsqrt(diagonal);
#pragma unroll
    for (int row = pivot + 1; row < tileSize; ++row)
      column[row] -= __shfl_sync(allLanes, column[pivot], row) * column[pivot];
  }
  __syncwarp();
  if (lane >= tileSize) {
#pragma unroll
    for (int row = 0; row < tileSize; ++row) tile[placeInTile(row, lane - tileSize)] = column[row];
  }
  __syncwarp();
  return isPositive;
}

// Leaves the factor L in a form that needs only products: W_i = L_ii^-1 on the diagonal, and -W_i L_ij beside it. Then
// L x = b is x_i = W_i b_i + sum over j < i of band(i, j) x_j. False if the matrix is not positive definite.
__device__ inline bool factor(const TileBand& band) {
  bool isPositive = true;
  for (int row = 0; row < band.order; ++row) {
    Tile diagonal = Tile::load(band(row, row));
    for (int column = band.firstColumn(row); column < row; ++column) {
      const Tile inverse = Tile::load(band(column, column));
      Tile rest = Tile::load(band(row, column));
      for (int inner = band.firstColumn(row); inner < column; ++inner)
        rest.addProduct(-Tile::load(band(row, inner)), Tile::load(band(column, inner)));
      Tile lower{};
      lower.addProduct(rest, inverse);
      lower.store(band(row, column));
      diagonal.addProduct(-lower, lower);
    }
    diagonal.store(band(row, row));
    __syncwarp();
    isPositive = invertFactorOf(band(row, row)) && isPositive;
  }
  for (int row = 1; row < band.order; ++row) {
    const Tile inverse = -Tile::load(band(row, row));
    for (int column = band.firstColumn(row); column < row; ++column) {
      Tile product{};
      product.addProduct(inverse, Tile::loadTransposed(band(row, column)));
      __syncwarp();
      product.store(band(row, column));
    }
  }
  __syncwarp();
  return isPositive;
}

// Replaces x by (L L^T)^-1 x.
__device__ inline void solve(const TileBand& factor, double* x) {
  const auto part = [&](int tile) { return x + tile * tileSize; };
  for (int row = 0; row < factor.order; ++row) {
    Tile sum{};
    for (int column = factor.firstColumn(row); column <= row; ++column)
      sum.addProduct(Tile::loadVector(part(column)), Tile::load(factor(row, column)));
    sum.storeVector(part(row));
  }
  for (int row = factor.order - 1; row >= 0; --row) {
    const Tile finished = Tile::loadVector(part(row));
    for (int column = factor.firstColumn(row); column <= row; ++column) {
      Tile sum = column < row ? Tile::loadVector(part(column)) : Tile{};
      sum.addProduct(finished, Tile::loadTransposed(factor(row, column)));
      sum.storeVector(part(column));
    }
  }
}

// The columns first, first + step and so on of L^-1, each as a row of the result.
struct InverseColumns {
  int first;
  int step;
  int count;

  // To its left, the tiles of this row of the result are zero.
  __device__ int firstTile(int row) const { return (first + row * tileSize * step) / tileSize; }

  // Computes the result's tiles of one row from `begin` up to `end`. Tile j is kept at column j % ring of `result`,
  // where the tiles before `begin` must be too, as far as the band reaches.
  __device__ void substitute(const TileBand& factor, int row, int begin, int end, TileMatrix result, int ring) const {
    const int start = firstTile(row);
    for (int tile = begin; tile < end; ++tile) {
      Tile sum{};
      if (tile >= start && tile <= firstTile(row + 1)) {
        sum.forEachValue([&](int rowInTile, int column, double& value) {
          const int number = row * tileSize + rowInTile;
          const int inTile = first + number * step - tile * tileSize;
          if (number < count && isBelow(inTile, tileSize)) value = factor(tile, tile)[placeInTile(column, inTile)];
        });
      }
      const int from = max(start, factor.firstColumn(tile));
      for (int inner = from, place = from % ring; inner < tile; ++inner, place = place + 1 == ring ? 0 : place + 1)
        sum.addProduct(Tile::load(result(row, place)), Tile::load(factor(tile, inner)));
      sum.store(result(row, tile % ring));
    }
  }
};

}  // namespace penstock::spectro
