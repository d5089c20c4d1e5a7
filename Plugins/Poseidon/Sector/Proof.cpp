#include "Plugins/Poseidon/Sector/Proof.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Batch/BatchHasher.h"
#include "Plugins/Poseidon/Hash/Hash.h"

namespace penstock::poseidon {
namespace {

// For the node at `index` of a part of a row that starts with a whole group.
ProofStep stepAt(std::span<const Node> row, std::uint64_t index, unsigned arity) {
  ProofStep step{index % arity, {}};
  for (unsigned member = 0; member < arity; ++member) {
    if (member != step.position) step.siblings.push_back(row[index - step.position + member]);
  }
  return step;
}

TreeProof readTreeProof(const SectorPaths& paths, Tree tree, std::uint64_t index) {
  const Shape& shape = paths.shape;
  const NodeReader file(paths.treeFile(tree, static_cast<unsigned>(index / shape.baseLeaves)), shape.fileNodes(tree));
  TreeProof proof;
  std::vector<Node> nodes;
  if (tree == Tree::C) {
    proof.leaf = file.at(index % shape.baseLeaves);
  } else {
    // The rows that the file leaves out are rebuilt from all the replica's nodes under one stored node.
    nodes.resize(shape.baseLeaves / rowNodes(shape.baseLeaves, shape.firstStoredRow(tree)));
    NodeReader(paths.replica, shape.columns()).read(index - index % nodes.size(), nodes);
    proof.leaf = nodes[index % nodes.size()];
  }
  for (unsigned row = 0; row < shape.rootRow(); ++row, index /= treeArity) {
    if (row >= shape.firstStoredRow(tree)) {
      nodes.resize(treeArity);
      file.read(shape.placeInFile(tree, row) + (index - index % treeArity) % rowNodes(shape.baseLeaves, row), nodes);
    } else if (row > 0) {
      const std::vector<Node> children = nodes;
      nodes.resize(children.size() / treeArity);
      BatchHasher().hashGroups(children, nodes);
    }
    proof.steps.push_back(stepAt(nodes, index % nodes.size(), treeArity));
  }
  const auto levels = levelsAboveBase(shape, readBaseRoots(paths, tree));
  auto level = levels.begin();
  for (const unsigned arity : shape.aritiesAboveBase()) {
    proof.steps.push_back(stepAt(*level++, index, arity));
    index /= arity;
  }
  return proof;
}

void requireInSector(std::uint64_t index, const Shape& shape) {
  if (index < shape.columns()) return;
  throw Error(fmt::format("there is no node {}: the sector has {}, numbered from 0", index, shape.columns()));
}

Node hashIfCanonical(std::span<const Node> inputs) {
  if (firstNonCanonical(inputs)) throw Error("a node is not canonical");
  return hash(inputs);
}

}  // namespace

std::vector<Node> readBaseRoots(const SectorPaths& paths, Tree tree) {
  const std::uint64_t nodes = paths.shape.fileNodes(tree);
  std::vector<Node> roots;
  for (unsigned base = 0; base < paths.shape.baseTrees(); ++base) {
    roots.push_back(NodeReader(paths.treeFile(tree, base), nodes).at(nodes - 1));
  }
  return roots;
}

void verifyTreeProof(const TreeProof& proof, const Shape& shape, std::uint64_t index, const Node& trustedRoot) {
  requireInSector(index, shape);
  std::vector<unsigned> stepArities = shape.aritiesAboveBase();
  stepArities.insert(stepArities.begin(), shape.rootRow(), treeArity);
  if (proof.steps.size() != stepArities.size()) {
    throw Error(fmt::format("it has {} steps, and this shape has {}", proof.steps.size(), stepArities.size()));
  }
  Node running = proof.leaf;
  for (std::size_t level = 0; level < stepArities.size(); index /= stepArities[level++]) {
    const ProofStep& step = proof.steps[level];
    const unsigned arity = stepArities[level];
    if (step.siblings.size() != arity - 1) {
      throw Error(fmt::format("step {} has {} siblings, not {}", level, step.siblings.size(), arity - 1));
    }
    if (step.position != index % arity) {
      throw Error(fmt::format("step {} has position {}, and the index gives {}", level, step.position, index % arity));
    }
    std::vector<Node> group = step.siblings;
    group.insert(group.begin() + static_cast<std::ptrdiff_t>(step.position), running);
    running = hashIfCanonical(group);
  }
  if (running != trustedRoot) throw Error(fmt::format("it leads to {}, not {}", toText(running), toText(trustedRoot)));
}

void verifyProof(const SectorProof& proof, const Shape& shape, std::uint64_t index, const Node& trustedCommR,
                 Scope scope) {
  if (proof.index != index) throw Error(fmt::format("it is a proof of node {}, not of node {}", proof.index, index));
  if (hashIfCanonical(std::array{proof.commitments.commC, proof.commitments.commRLast}) != trustedCommR) {
    throw Error("comm_c and comm_r_last do not hash to comm_r");
  }
  for (const Tree tree : bothTrees) {
    if (tree == Tree::C && scope == Scope::ReplicaOnly) continue;
    try {
      verifyTreeProof(tree == Tree::C ? proof.treeC : proof.treeRLast, shape, index, proof.commitments.rootOf(tree));
    } catch (const Error& error) {
      throw Error(fmt::format("the path in {} is wrong: {}", treeName(tree), error.what()));
    }
  }
  if (scope == Scope::ReplicaOnly) return;
  if (proof.column.size() != shape.layers) {
    throw Error(fmt::format("the column has {} nodes, and the sector {} layers", proof.column.size(), shape.layers));
  }
  if (hashIfCanonical(proof.column) != proof.treeC.leaf) throw Error("the column does not hash to the leaf of tree_c");
}

SectorProof prove(const SectorInputs& sector, std::uint64_t index, Scope scope) {
  const SectorPaths& paths = sector.paths;
  requireInSector(index, paths.shape);
  SectorProof proof{index, readCommitments(paths), readTreeProof(paths, Tree::RLast, index), {}, {}};
  if (scope == Scope::Whole) {
    proof.treeC = readTreeProof(paths, Tree::C, index);
    proof.column.resize(paths.shape.layers);
    sector.readLayers(index, proof.column);
  }
  try {
    verifyProof(proof, paths.shape, index, proof.commitments.commR(), scope);
  } catch (const Error& error) {
    throw Error(
        fmt::format("the files of '{}' give no valid proof of node {}: {}", paths.cache.string(), index, error.what()));
  }
  return proof;
}

}  // namespace penstock::poseidon
