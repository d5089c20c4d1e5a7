#pragma once

// The tile algorithms, as lists of steps. Carried out one by one they give the result; the TileSolver overlaps them.
// Each tile of the result is finished by a run of steps with one lane, and takes its updates in a fixed order.

#include <cstdint>
#include <vector>

#include "Plugins/Linalg/Dense/MatrixView.h"

namespace penstock::linalg {

// Tiles of the result and of a constant triangular factor, numbered together.
using TileId = std::uint32_t;
inline constexpr TileId noTile = ~TileId{0};

struct TileGrid {
  std::uint32_t rows;
  std::uint32_t columns;  // of the result; the factor is square

  std::uint32_t count() const { return rows * (columns + rows); }
  TileId result(std::uint32_t row, std::uint32_t column) const { return column * rows + row; }
  TileId factor(std::uint32_t row, std::uint32_t column) const { return (columns + column) * rows + row; }
  bool isFactor(TileId tile) const { return tile >= rows * columns; }
  std::uint32_t rowOf(TileId tile) const { return tile % rows; }
  std::uint32_t columnOf(TileId tile) const { return tile / rows - (isFactor(tile) ? columns : 0); }
  bool isDiagonal(TileId tile) const { return rowOf(tile) == columnOf(tile); }
};

enum class Operation : std::uint8_t {
  Factorise,   // target = chol(target)
  SolveRight,  // target = target left⁻ᵀ
  Downdate,    // target -= left rightᵀ
  Accumulate,  // target += leftᵀ right, from zero
  Eliminate,   // target -= left right, from alpha target
  SolveLeft,   // target = left⁻¹ target, likewise
  Clear        // target = 0
};

struct Step {
  Operation operation;
  bool isFirst;  // for its target
  bool isLast;
  std::uint32_t lane;  // chooses the device and the queue
  TileId target;
  TileId left = noTile;
  TileId right = noTile;
};

// A block of the result stays on the devices while the tiles that it needs stream by, `depth` for each of its rows and
// columns at a time. All are counted in tiles.
struct Blocking {
  std::uint32_t height;
  std::uint32_t width;
  std::uint32_t depth;
  std::uint32_t triangle;  // the side of a triangular block that fits
};

std::vector<Step> potrfSteps(TileGrid grid, Blocking blocking);
// No tile of the factor is needed after the tile of the result in its place is finished.
std::vector<Step> lauumSteps(TileGrid grid, Blocking blocking);
std::vector<Step> trsmSteps(TileGrid grid, Blocking blocking, Triangle triangle);
std::vector<Step> clearSteps(TileGrid grid);

}  // namespace penstock::linalg
