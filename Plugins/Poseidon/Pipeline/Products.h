#pragma once

// An event is a run of consecutive columns of one base tree. In a sector that has failed, its collections are empty.

#include <chrono>

#include "Framework/Collection.h"
#include "Plugins/Poseidon/Cuda/Tables.h"
#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {

class Sector;

// The run's nodes of layer 1, then those of layer 2, and so on, and last those of the data.
PENSTOCK_COLLECTION(SectorNodes, (std::uint64_t[4], node, ""));
// One for each column: its hash, or its node of the replica.
PENSTOCK_COLLECTION(TreeLeaves, (std::uint64_t[4], node, ""));
// The rows above the run's leaves, one after another, as far up as they depend on no other run.
PENSTOCK_COLLECTION(TreeRows, (std::uint64_t[4], node, ""));

template <class Rows>
auto nodesOf(const Rows& rows) {
  constexpr bool readOnly = std::is_const_v<std::remove_pointer_t<decltype(rows.node)>>;
  return std::span(reinterpret_cast<std::conditional_t<readOnly, const Node, Node>*>(rows.node), rows.size);
}

using Moment = std::chrono::steady_clock::time_point;

struct ColumnRun {
  Sector* sector;
  std::uint64_t firstColumn;
  Moment began;
  Moment readBegan;  // later, if memory had to be pinned first
  Moment readEnded;
};

// Each slot has one, so its address tells the batches apart.
struct SlotMark {};

struct RunHashed {
  Moment at;
  bool onGpu;
  const SlotMark* slot;
};

// All that the sealer needs of a run.
struct RunWritten {
  ColumnRun run;
  RunHashed hashed;
  Moment::duration took{};
  std::array<std::vector<Node>, std::size(bothTrees)> topRows{};  // by tree
};

// The conditions.

struct RunLayout {
  Shape shape;
  std::uint32_t columns;  // of a run

  std::uint64_t runsPerSector() const { return shape.columns() / columns; }
  std::uint32_t inputNodes() const { return columns * (shape.layers + 1); }
  unsigned topRow() const { return rowsAbove(columns); }
  // Where a row starts in TreeRows.
  std::uint64_t rowStart(unsigned row) const { return nodesInRows(columns, 1, row); }
  std::span<const Node> row(std::span<const Node> rows, unsigned number) const {
    return rows.subspan(rowStart(number), rowNodes(columns, number));
  }
};

// The source owns the sector.
struct QueuedSector {
  Sector* sector;
};

// The kernels' tables follow one another in one table of these.
struct KernelConstant {
  Node node;
};

struct KernelTablePlace {
  TableLayout layout;
  std::size_t first;
};

}  // namespace penstock::poseidon
