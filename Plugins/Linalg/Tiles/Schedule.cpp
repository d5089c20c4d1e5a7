#include "Plugins/Linalg/Tiles/Schedule.h"

namespace penstock::linalg {
namespace {

struct Interval {
  std::uint32_t begin;
  std::uint32_t end;
};

// Pieces of at most `most` that differ by at most one, since a small last piece would reuse its tiles poorly.
std::vector<Interval> split(Interval whole, std::uint32_t most) {
  const std::uint64_t length = whole.end - whole.begin;
  const std::uint64_t count = (length + most - 1) / most;
  const auto start = [&](std::uint64_t piece) {
    return whole.begin + static_cast<std::uint32_t>(length * piece / count);
  };
  std::vector<Interval> pieces;
  for (std::uint64_t piece = 0; piece < count; ++piece) pieces.push_back({start(piece), start(piece + 1)});
  return pieces;
}

// The fewest panels that cover the tiles. Those at the ends keep only a triangle on the device, so they are wider.
std::vector<Interval> panelsOf(std::uint32_t tiles, std::uint32_t mostAtEnds, std::uint32_t mostBetween) {
  std::vector<std::uint32_t> edges{0, mostAtEnds};
  while (edges.back() + mostAtEnds < tiles) edges.push_back(edges.back() + mostBetween);
  edges.push_back(edges.back() + mostAtEnds);
  std::vector<Interval> panels;
  for (std::size_t edge = 1; edge < edges.size(); ++edge) {
    const Interval panel{edges[edge - 1] * tiles / edges.back(), edges[edge] * tiles / edges.back()};
    if (panel.end > panel.begin) panels.push_back(panel);
  }
  return panels;
}

// The terms of a block's sums in the groups that stream by together. The last group also takes those from `shared` on,
// which only some of the block's tiles have.
std::vector<Interval> termGroups(std::uint32_t shared, std::uint32_t end, std::uint32_t depth) {
  std::vector<Interval> groups = shared > 0 ? split({0, shared}, depth) : std::vector<Interval>{{0, 0}};
  groups.back().end = end;
  return groups;
}

// The first panel of rows is one triangular block. The last keeps the factor's triangle on the device instead, so its
// blocks are narrow, but for the first, which hides the loading of that triangle.
std::vector<Interval> lauumColumns(Interval rows, TileGrid grid, Blocking blocking) {
  if (rows.begin == 0) return {rows};
  if (rows.end < grid.rows) return split({0, rows.end}, blocking.width);
  const std::uint32_t first = std::min(2 * blocking.depth, rows.end);
  std::vector<Interval> columns = split({first, rows.end}, blocking.depth);
  columns.insert(columns.begin(), {0, first});
  return columns;
}

// Calls add(row, column, terms) for each tile of a block and each group of terms.
template <class Add>
void sweepBlock(Interval rows, Interval columns, const std::vector<Interval>& groups, Add add) {
  for (const Interval terms : groups) {
    for (std::uint32_t row = rows.begin; row < rows.end; ++row) {
      for (std::uint32_t column = columns.begin; column < columns.end; ++column) add(row, column, terms);
    }
  }
}

}  // namespace

// Left-looking. Term k of tile (row, column) is an update if k < column, and finishes it if k == column.
std::vector<Step> potrfSteps(TileGrid grid, Blocking blocking) {
  std::vector<Step> steps;
  const auto add = [&](std::uint32_t row, std::uint32_t column, Interval terms) {
    if (column > row) return;
    for (std::uint32_t k = terms.begin; k < std::min(terms.end, column + 1); ++k) {
      Step step{Operation::Factorise, k == 0, k == column, row, grid.result(row, column)};
      if (k < column) {
        step.operation = Operation::Downdate;
        step.left = grid.result(row, k);
        step.right = grid.result(column, k);
      } else if (row > column) {
        step.operation = Operation::SolveRight;
        step.left = grid.result(column, column);
      }
      steps.push_back(step);
    }
  };
  for (const Interval columns : panelsOf(grid.columns, blocking.triangle, blocking.width)) {
    const std::uint32_t height = columns.end == grid.columns ? grid.rows : blocking.height;
    for (const Interval rows : split({columns.begin, grid.rows}, height)) {
      sweepBlock(rows, columns, termGroups(columns.begin, columns.end, blocking.depth), add);
    }
  }
  return steps;
}

// Tile (row, column) has the terms from k = row on, and takes them from the last. The rows of a block are then finished
// one after another, and are stored while the others are still worked on.
std::vector<Step> lauumSteps(TileGrid grid, Blocking blocking) {
  std::vector<Step> steps;
  const auto add = [&](std::uint32_t row, std::uint32_t column, Interval terms) {
    if (column > row) return;
    for (std::uint32_t k = terms.end; k-- > std::max(terms.begin, row);) {
      steps.push_back({Operation::Accumulate, k + 1 == grid.rows, k == row, row, grid.result(row, column),
                       grid.factor(k, row), grid.factor(k, column)});
    }
  };
  for (const Interval rows : panelsOf(grid.rows, blocking.triangle, blocking.height)) {
    std::vector<Interval> groups = split({rows.begin, grid.rows}, blocking.depth);
    std::ranges::reverse(groups);
    for (const Interval columns : lauumColumns(rows, grid, blocking)) sweepBlock(rows, columns, groups, add);
  }
  return steps;
}

// Rows are counted in the order of their solution, which for an upper triangle is from the bottom.
std::vector<Step> trsmSteps(TileGrid grid, Blocking blocking, Triangle triangle) {
  std::vector<Step> steps;
  const auto placed = [&](std::uint32_t row) { return triangle == Triangle::Lower ? row : grid.rows - 1 - row; };
  const auto add = [&](std::uint32_t row, std::uint32_t column, Interval terms) {
    for (std::uint32_t k = terms.begin; k < std::min(terms.end, row + 1); ++k) {
      steps.push_back({k < row ? Operation::Eliminate : Operation::SolveLeft, k == 0, k == row, row + column,
                       grid.result(placed(row), column), grid.factor(placed(row), placed(k)),
                       k < row ? grid.result(placed(k), column) : noTile});
    }
  };
  for (const Interval columns : split({0, grid.columns}, blocking.width)) {
    for (const Interval rows : split({0, grid.rows}, blocking.height)) {
      sweepBlock(rows, columns, termGroups(rows.begin, rows.end, blocking.depth), add);
    }
  }
  return steps;
}

std::vector<Step> clearSteps(TileGrid grid) {
  std::vector<Step> steps;
  for (TileId tile = 0; tile < grid.rows * grid.columns; ++tile) {
    steps.push_back({Operation::Clear, true, true, tile, tile});
  }
  return steps;
}

}  // namespace penstock::linalg
