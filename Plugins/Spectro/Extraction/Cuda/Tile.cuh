#pragma once

// Matrices are cut into tiles of 16 by 16 doubles, which a warp multiplies on the tensor cores where there are any.

#include "Plugins/Spectro/Warp.cuh"

namespace penstock::spectro {

inline constexpr int tileSize = 16;
inline constexpr int tileValues = tileSize * tileSize;

__host__ __device__ inline int tilesFor(int rows) { return (rows + tileSize - 1) / tileSize; }

// In memory a tile is four quarters of 8 by 8. Their rows are shuffled so that neither a plain nor a transposed load
// has bank conflicts.
__device__ inline int placeInTile(int row, int column) {
  return (row / 8 * 2 + column / 8) * 64 + ((row % 8 * 8 + column % 8) ^ (row % 8 / 2 * 4));
}

// Of each quarter, a lane holds two neighbours in a row.
struct Tile {
  double2 quarters[2][2];

  __device__ static int rowOf(int half) { return half * 8 + laneNumber() / 4; }
  __device__ static int columnOf(int half) { return half * 8 + laneNumber() % 4 * 2; }

  // Calls visit(row, column, pair) for this lane's pairs, with the column of the first of the two.
  template <class Visit>
  __device__ void forEachPair(Visit visit) {
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter)
      visit(rowOf(quarter / 2), columnOf(quarter % 2), quarters[quarter / 2][quarter % 2]);
  }
  template <class Visit>
  __device__ void forEachValue(Visit visit) {
    forEachPair([&](int row, int column, double2& pair) {
      visit(row, column, pair.x);
      visit(row, column + 1, pair.y);
    });
  }

  __device__ static Tile load(const double* memory) {
    Tile tile;
    tile.forEachPair([&](int row, int column, double2& pair) {
      pair = *reinterpret_cast<const double2*>(memory + placeInTile(row, column));
    });
    return tile;
  }
  __device__ void store(double* memory) {
    forEachPair([&](int row, int column, double2& pair) {
      *reinterpret_cast<double2*>(memory + placeInTile(row, column)) = pair;
    });
  }

  // With these two a lane touches the values of other lanes, so they need a barrier.
  __device__ static Tile loadTransposed(const double* memory) {
    Tile tile;
    tile.forEachValue([&](int row, int column, double& value) { value = memory[placeInTile(column, row)]; });
    return tile;
  }
  __device__ void storeTransposed(double* memory) {
    forEachValue([&](int row, int column, double& value) { memory[placeInTile(column, row)] = value; });
  }

  // A vector takes part in products as a tile whose rows are all the same.
  __device__ static Tile loadVector(const double* vector) {
    Tile tile;
    tile.forEachValue([&](int /*row*/, int column, double& value) { value = vector[column]; });
    return tile;
  }
  __device__ void storeVector(double* vector) {
    __syncwarp();
    forEachValue([&](int row, int column, double& value) {
      if (row == 0) vector[column] = value;
    });
    __syncwarp();
  }

  __device__ Tile operator-() const {
    Tile negated = *this;
    negated.forEachValue([](int /*row*/, int /*column*/, double& value) { value = -value; });
    return negated;
  }

  // Adds left * right^T. The instructions take the inner index in another order than a tile's, which does no harm
  // since it is the same for both factors.
  __device__ void addProduct(const Tile& left, const Tile& right) {
#pragma unroll
    for (int inner = 0; inner < 2; ++inner) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        addQuarterProducts(quarters[0][half], quarters[1][half], left.quarters[0][inner], left.quarters[1][inner],
                           right.quarters[half][inner]);
      }
    }
  }

 private:
  __device__ static void addQuarterProducts(double2& upperSum, double2& lowerSum, double2 upper, double2 lower,
                                            double2 right) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(upperSum.x), "+d"(upperSum.y), "+d"(lowerSum.x), "+d"(lowerSum.y)
        : "d"(upper.x), "d"(lower.x), "d"(upper.y), "d"(lower.y), "d"(right.x), "d"(right.y));
#elif __CUDA_ARCH__ >= 800
    const auto add = [](double2& sum, double one, double other) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(sum.x), "+d"(sum.y)
          : "d"(one), "d"(other));
    };
    add(upperSum, upper.x, right.x);
    add(lowerSum, lower.x, right.x);
    add(upperSum, upper.y, right.y);
    add(lowerSum, lower.y, right.y);
#else
    const auto from = [](double2 pair, int lane) {
      return double2{__shfl_sync(allLanes, pair.x, lane), __shfl_sync(allLanes, pair.y, lane)};
    };
    const auto add = [](double& sum, double2 one, double2 other) {
      sum = fma(one.y, other.y, fma(one.x, other.x, sum));
    };
#pragma unroll 1
    for (int pair = 0; pair < 4; ++pair) {
      const double2 ofUpper = from(upper, rowOf(0) * 4 + pair);
      const double2 ofLower = from(lower, rowOf(0) * 4 + pair);
      const double2 ofFirst = from(right, columnOf(0) * 4 + pair);
      const double2 ofSecond = from(right, columnOf(0) * 4 + 4 + pair);
      add(upperSum.x, ofUpper, ofFirst);
      add(upperSum.y, ofUpper, ofSecond);
      add(lowerSum.x, ofLower, ofFirst);
      add(lowerSum.y, ofLower, ofSecond);
    }
#endif
  }
};

// Tiles, row by row. The lower triangle of a band is one too: its rows overlap in the addresses that they do not use.
struct TileMatrix {
  double* tiles;
  int stride;

  __device__ double* operator()(int row, int column) const { return tiles + (row * stride + column) * tileValues; }
  __device__ double& value(int row, int column) const {
    const auto inTile = [](int index) { return static_cast<int>(static_cast<unsigned>(index) % tileSize); };
    return (*this)(row >> 4, column >> 4)[placeInTile(inTile(row), inTile(column))];
  }
};

}  // namespace penstock::spectro
