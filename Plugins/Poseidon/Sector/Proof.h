#pragma once

#include "Plugins/Poseidon/Sector/Commitments.h"
#include "Plugins/Poseidon/Sector/Inputs.h"

namespace penstock::poseidon {

struct ProofStep {
  std::uint64_t position = 0;
  std::vector<Node> siblings;

  bool operator==(const ProofStep&) const = default;
};

struct TreeProof {
  Node leaf{};
  std::vector<ProofStep> steps;  // from the bottom

  bool operator==(const TreeProof&) const = default;
};

// A sealed sector's layers and tree_c are usually deleted, which leaves only its replica to prove or check.
enum class Scope : std::uint8_t { Whole, ReplicaOnly };

struct SectorProof {
  std::uint64_t index = 0;
  Commitments commitments{};
  TreeProof treeRLast;
  TreeProof treeC;           // empty for Scope::ReplicaOnly
  std::vector<Node> column;  // likewise
};

// Each throws Error, with the reason, unless the proof holds. They use only the CPU reference.
void verifyTreeProof(const TreeProof& proof, const Shape& shape, std::uint64_t index, const Node& trustedRoot);
void verifyProof(const SectorProof& proof, const Shape& shape, std::uint64_t index, const Node& trustedCommR,
                 Scope scope);

// Reads the proof from a sealed sector's files, and verifies it against p_aux.
SectorProof prove(const SectorInputs& sector, std::uint64_t index, Scope scope);

// The last node of each of the tree's files.
std::vector<Node> readBaseRoots(const SectorPaths& paths, Tree tree);

}  // namespace penstock::poseidon
