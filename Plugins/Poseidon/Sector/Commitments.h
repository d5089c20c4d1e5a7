#pragma once

#include "Plugins/Poseidon/Field/Node.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

struct Commitments {
  Node commC;
  Node commRLast;

  const Node& rootOf(Tree tree) const { return tree == Tree::C ? commC : commRLast; }
  Node commR() const;
  // The three of them, as names and 0x integers.
  std::vector<std::pair<std::string, std::string>> named() const;
};

// From p_aux.
Commitments readCommitments(const SectorPaths& paths);

// The base trees' roots, then each level above them. The last is the root alone.
std::vector<std::vector<Node>> levelsAboveBase(const Shape& shape, std::vector<Node> baseRoots);

}  // namespace penstock::poseidon
