#include "Plugins/Poseidon/Sector/Check.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "Plugins/Poseidon/Field/Element.h"

namespace penstock::poseidon {
namespace {

constexpr std::uint64_t checkedAtOnce = 1 << 18;

struct CheckedFile {
  std::filesystem::path path;
  std::uint64_t nodes;

  std::vector<Node> read(std::uint64_t first, std::uint64_t count) const {
    std::vector<Node> found(count);
    NodeReader(path, nodes).read(first, found);
    return found;
  }

  void expect(std::uint64_t first, std::span<const Node> expected, std::string_view origin) const {
    const std::vector<Node> found = read(first, expected.size());
    const auto [stored, computed] = std::ranges::mismatch(found, expected);
    if (stored == found.end()) return;
    throw Error(fmt::format("node {} of '{}' is {}, but {} {}", first + (stored - found.begin()), path.string(),
                            toText(*stored), origin, toText(*computed)));
  }
};

CheckedFile replicaFile(const SectorPaths& paths) { return {paths.replica, paths.shape.columns()}; }

void checkEncoding(const SectorInputs& sector, std::uint64_t first, std::span<const Node> key) {
  if (!sector.dataIsKnown || sector.isInPlace) return;
  std::vector<Node> replica(key.size());
  sector.readData(first, replica);
  std::ranges::transform(replica, key, replica.begin(), addModulo);
  replicaFile(sector.paths).expect(first, replica, "the data and the last layer give");
}

// Compares the first stored row of a base tree with what the layers or the replica give.
void checkBottomRow(const SectorInputs& sector, Tree tree, unsigned base, const CheckedFile& file,
                    const BatchHasher& hasher) {
  const Shape& shape = sector.paths.shape;
  const std::uint64_t count = std::min(checkedAtOnce, shape.baseLeaves);
  std::vector<Node> layers(tree == Tree::C ? count * shape.layers : 0);
  for (std::uint64_t leaf = 0; leaf < shape.baseLeaves; leaf += count) {
    const std::uint64_t first = base * shape.baseLeaves + leaf;
    if (tree == Tree::C) {
      sector.readLayers(first, layers);
      std::vector<Node> leaves(count);
      hasher.hashColumns(layers, leaves);
      file.expect(leaf, leaves, "its column of the layers hashes to");
      checkEncoding(sector, first, std::span(layers).last(count));
    } else {
      const unsigned row = shape.firstStoredRow(tree);
      std::vector<Node> rows(nodesInRows(count, 1, row + 1));
      hasher.buildRows(replicaFile(sector.paths).read(first, count), rows);
      file.expect(rowNodes(leaf, row), std::span(rows).last(rowNodes(count, row)),
                  fmt::format("the nodes under it in '{}' hash to", sector.paths.replica.string()));
    }
  }
}

void checkHigherRows(const Shape& shape, Tree tree, const CheckedFile& file, const BatchHasher& hasher) {
  for (unsigned row = shape.firstStoredRow(tree); row < shape.rootRow(); ++row) {
    const std::uint64_t length = rowNodes(shape.baseLeaves, row);
    const std::uint64_t count = std::min(checkedAtOnce, length);
    std::vector<Node> parents(count / treeArity);
    for (std::uint64_t first = 0; first < length; first += count) {
      hasher.hashGroups(file.read(shape.placeInFile(tree, row) + first, count), parents);
      file.expect(shape.placeInFile(tree, row + 1) + first / treeArity, parents, "its children hash to");
    }
  }
}

}  // namespace

void checkEveryNode(const SectorInputs& sector, Scope scope, const BatchHasher& hasher) {
  const SectorPaths& paths = sector.paths;
  readCommitments(paths);  // so that an unsealed sector fails at once
  for (const Tree tree : bothTrees) {
    if (tree == Tree::C && scope == Scope::ReplicaOnly) continue;
    const std::vector<Node> baseRoots = readBaseRoots(paths, tree);
    for (unsigned base = 0; base < baseRoots.size(); ++base) {
      const CheckedFile file{paths.treeFile(tree, base), paths.shape.fileNodes(tree)};
      checkBottomRow(sector, tree, base, file, hasher);
      checkHigherRows(paths.shape, tree, file, hasher);
    }
    CheckedFile{paths.pAux(), std::size(bothTrees)}.expect(static_cast<unsigned>(tree),
                                                           levelsAboveBase(paths.shape, baseRoots).back(),
                                                           fmt::format("the root of {} is", treeName(tree)));
  }
}

void checkSamples(const SectorInputs& sector, Scope scope, std::uint64_t samples) {
  const std::uint64_t columns = sector.paths.shape.columns();
  const std::uint64_t parts = std::min(samples, columns);
  const auto checkNode = [&](std::uint64_t index) {
    const SectorProof proof = prove(sector, index, scope);
    if (scope == Scope::Whole) checkEncoding(sector, index, std::span(proof.column).last(1));
  };
  checkNode(0);
  checkNode(columns - 1);
  const Generator random{std::random_device()()};
  parallelFor(parts, [&](std::size_t part) {
    checkNode(static_cast<std::uint64_t>((__uint128_t{part} * columns + random.node(0, part)[0] % columns) / parts));
  });
}

bool beginsAsTheCachesReplica(const SectorPaths& paths) {
  const unsigned row = paths.shape.firstStoredRow(Tree::RLast);
  const std::uint64_t leaves = std::uint64_t{1} << 3 * row;
  try {
    const Node stored = NodeReader(paths.treeFile(Tree::RLast, 0), paths.shape.fileNodes(Tree::RLast)).at(0);
    std::vector<Node> rows(nodesInRows(leaves, 1, row + 1));
    BatchHasher().buildRows(replicaFile(paths).read(0, leaves), rows);
    return rows.back() == stored;
  } catch (const Error&) {
    return false;
  }
}

bool holdsItsReplica(const SectorInputs& sector) {
  constexpr std::uint64_t comparedAtOnce = 1 << 12;
  const std::uint64_t columns = sector.paths.shape.columns();
  const File replica(sector.paths.replica, O_RDONLY);
  if (replica.size() != columns * sizeof(Node)) return false;
  std::vector<Node> expected(std::min(comparedAtOnce, columns));
  std::vector<Node> read(expected.size());
  for (std::uint64_t first = 0; first < columns; first += expected.size()) {
    sector.readData(first, expected);
    sector.requireDataOfTreeD(first, expected);
    sector.readKey(first, read);
    std::ranges::transform(expected, read, expected.begin(), addModulo);
    replica.readAt(first * sizeof(Node), std::as_writable_bytes(std::span(read)));
    if (read != expected) return false;
  }
  return true;
}

bool looksSealed(const SectorInputs& sector) {
  constexpr std::uint64_t samples = 8;
  const SectorPaths& paths = sector.paths;
  if (sector.isInPlace) return false;
  for (unsigned layer = 1; layer <= paths.shape.layers; ++layer) {
    std::error_code absent;  // then its time is the earliest
    if (std::filesystem::last_write_time(paths.layer(layer), absent) > std::filesystem::last_write_time(paths.pAux()))
      return false;
  }
  try {
    sector.checkFiles();
    checkSamples(sector, Scope::Whole, samples);
    return std::filesystem::exists(paths.tAux()) && holdsItsReplica(sector);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace penstock::poseidon
