#include "Plugins/Poseidon/Sector/Check.h"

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
  if (!sector.dataIsKnown) return;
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

bool looksSealed(const SectorInputs& sector) {
  constexpr std::uint64_t samples = 8;
  const SectorPaths& paths = sector.paths;
  const Scope scope = sector.generator || paths.hasAnyLayer() ? Scope::Whole : Scope::ReplicaOnly;
  try {
    if (scope == Scope::Whole) sector.checkFiles();
    if (!paths.data.empty()) NodeReader(paths.data, paths.shape.columns()).at(0);
    checkSamples(sector, scope, samples);
  } catch (const Error&) {
    return false;
  }
  return std::ranges::none_of(paths.inputs(), [&](const std::filesystem::path& input) {
    std::error_code absent;  // then its time is the earliest
    return std::filesystem::last_write_time(input, absent) > std::filesystem::last_write_time(paths.pAux());
  });
}

void refuseForeignReplica(const SectorInputs& sector) {
  const SectorPaths& paths = sector.paths;
  std::error_code absent;
  if (std::filesystem::file_size(paths.replica, absent) == 0 || absent) return;
  for (const std::uint64_t index : {std::uint64_t{0}, paths.shape.columns() - 1}) {
    std::vector<Node> column(paths.shape.layers);
    Node data{};
    try {
      sector.readLayers(index, column);
      sector.readData(index, {&data, 1});
    } catch (const Error&) {
      return;  // the sector will fail there, and so replace nothing
    }
    try {
      if (replicaFile(paths).read(index, 1).front() == addModulo(data, column.back())) return;
    } catch (const Error&) {
      continue;  // of another size, or damaged
    }
  }
  throw UsageError(
      fmt::format("'{}' exists, and is no replica of these layers and {}. The data is never encoded in place, so give "
                  "the replica another path, or replace the file with --overwrite",
                  paths.replica.string(), sector.hasData() ? "this data" : "data that is all zeros (none was given)"));
}

}  // namespace penstock::poseidon
