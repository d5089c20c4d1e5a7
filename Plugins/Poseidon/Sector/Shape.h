#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace penstock::poseidon {

inline constexpr unsigned treeArity = 8;

// The nodes of the given row, where row 0 has `leaves`.
constexpr std::uint64_t rowNodes(std::uint64_t leaves, unsigned row) { return leaves >> 3 * row; }
// How many rows there are above `leaves`, a power of two, before one has too few nodes to hash.
unsigned rowsAbove(std::uint64_t leaves);
// The nodes of the rows from `first` up to, but not including, `end`.
std::uint64_t nodesInRows(std::uint64_t leaves, unsigned first, unsigned end);

enum class Tree : std::uint8_t { C, RLast };
inline constexpr Tree bothTrees[] = {Tree::C, Tree::RLast};

const char* treeName(Tree tree);

// A sector's leaves form base trees, whose roots are hashed with arity `sub` and then `top`, unless that is 0.
struct Shape {
  unsigned layers = 0;
  std::uint64_t baseLeaves = 0;
  unsigned sub = 0;
  unsigned top = 0;

  std::vector<unsigned> aritiesAboveBase() const;
  unsigned baseTrees() const;
  std::uint64_t columns() const { return baseLeaves * baseTrees(); }
  // tree_d is one binary tree, whose leaves are the data.
  std::uint64_t treeDNodes() const { return 2 * columns() - 1; }
  unsigned rootRow() const { return rowsAbove(baseLeaves); }

  // The file of a base tree holds its rows from this one on.
  unsigned firstStoredRow(Tree tree) const;
  std::uint64_t placeInFile(Tree tree, unsigned row) const {
    return nodesInRows(baseLeaves, firstStoredRow(tree), row);
  }
  std::uint64_t fileNodes(Tree tree) const { return placeInFile(tree, rootRow() + 1); }
};

// "32GiB" or "2048". Throws UsageError.
std::uint64_t parseSectorSize(std::string_view text);

// Filecoin's shape for that size. Any other power of two needs `layers`, which is 0 for Filecoin's own number.
// Throws UsageError.
Shape shapeOfSector(std::uint64_t bytes, std::int64_t layers);

}  // namespace penstock::poseidon
