#pragma once

// An event is a run of consecutive columns of one base tree. A sector's runs are a group.

#include <chrono>
#include <memory>

#include "Framework/Collection.h"
#include "Plugins/Poseidon/Cuda/Tables.h"
#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {

struct SectorInputs;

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
struct PackedRun {
  ColumnRun read;
  RunHashed hashed;
  Moment::duration took;
  std::shared_ptr<const std::vector<Node>> trees;  // the run's leaves and rows of tree_c, then those of tree_r_last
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
  // Of PackedRun::trees.
  std::size_t packedNodes() const { return std::size(bothTrees) * nodesInRows(columns, 0, topRow() + 1); }
  std::span<const Node> packedRow(std::span<const Node> trees, Tree tree, unsigned row) const {
    return trees.subspan((tree == Tree::C ? 0 : trees.size() / 2) + nodesInRows(columns, 0, row),
                         rowNodes(columns, row));
  }
};

struct QueuedSector {
  const SectorInputs* inputs;  // the source's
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
