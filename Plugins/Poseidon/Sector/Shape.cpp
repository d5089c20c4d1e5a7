#include "Plugins/Poseidon/Sector/Shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "Framework/Error.h"
#include "Framework/Text.h"
#include "Plugins/Poseidon/Field/Node.h"
#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon {
namespace {

constexpr std::uint64_t kibibyte = 1ULL << 10;
constexpr std::uint64_t gibibyte = 1ULL << 30;
constexpr std::uint64_t smallestSector = 2 * kibibyte;
constexpr std::uint64_t largestSector = 1024 * gibibyte;

constexpr Shape filecoinShapes[] = {{2, 1 << 6, 0, 0},   {2, 1 << 6, 2, 0},  {2, 1 << 6, 8, 0},  {2, 1 << 6, 8, 2},
                                    {2, 1 << 18, 0, 0},  {2, 1 << 18, 2, 0}, {2, 1 << 24, 0, 0}, {2, 1 << 24, 2, 0},
                                    {11, 1 << 27, 8, 0}, {11, 1 << 27, 8, 2}};

}  // namespace

unsigned rowsAbove(std::uint64_t leaves) { return static_cast<unsigned>(std::countr_zero(leaves)) / 3; }

std::uint64_t nodesInRows(std::uint64_t leaves, unsigned first, unsigned end) {
  std::uint64_t nodes = 0;
  for (unsigned row = first; row < end; ++row) nodes += rowNodes(leaves, row);
  return nodes;
}

const char* treeName(Tree tree) { return tree == Tree::C ? "tree_c" : "tree_r_last"; }

std::vector<unsigned> Shape::aritiesAboveBase() const {
  std::vector<unsigned> levels{sub, top};
  std::erase(levels, 0U);
  return levels;
}

unsigned Shape::baseTrees() const { return std::max(sub, 1U) * std::max(top, 1U); }

unsigned Shape::firstStoredRow(Tree tree) const {
  constexpr unsigned rowsToDiscard = 2;  // above the leaves, which the replica holds
  return tree == Tree::C ? 0 : std::min(rowsToDiscard + 1, rootRow());
}

std::uint64_t parseSectorSize(std::string_view text) {
  // Filecoin's own programs give a bare number of bytes.
  for (const std::optional<std::uint64_t> bytes : {parseNumber<std::uint64_t>(text), parseBytes(text)}) {
    if (bytes) return *bytes;
  }
  throw UsageError(fmt::format("'{}' is not a sector size; give one such as 2KiB, 512MiB or 32GiB", text));
}

Shape shapeOfSector(std::uint64_t bytes, std::int64_t layers) {
  if (!std::has_single_bit(bytes) || bytes < smallestSector || bytes > largestSector) {
    throw UsageError(fmt::format("a sector's size is a power of two from 2KiB to 1TiB, not {} bytes", bytes));
  }
  if (layers != 0 && std::ranges::count(arities, layers) == 0) {
    throw UsageError(
        fmt::format("a sector cannot have {} layers; the hash takes {}", layers, fmt::join(arities, ", ")));
  }
  const std::uint64_t columns = bytes / sizeof(Node);
  const auto leftOver = static_cast<unsigned>(rowNodes(columns, rowsAbove(columns)));
  Shape shape{0, columns / leftOver, leftOver == 1 ? 0 : leftOver, 0};
  for (const Shape& known : filecoinShapes) {
    if (known.columns() == columns) shape = known;
  }
  if (layers != 0) shape.layers = static_cast<unsigned>(layers);
  if (shape.layers == 0) {
    throw UsageError(fmt::format("Filecoin has no sector of {} bytes, so give the number of layers too", bytes));
  }
  return shape;
}

}  // namespace penstock::poseidon
