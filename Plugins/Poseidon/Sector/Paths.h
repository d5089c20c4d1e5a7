#pragma once

#include <filesystem>
#include <vector>

#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {

// Where a sector's files are, under the names that rust-fil-proofs gives them.
struct SectorPaths {
  Shape shape;
  std::filesystem::path cache{};
  std::filesystem::path data{};  // empty if it is all zeros
  std::filesystem::path replica{};

  // Layers count from 1.
  std::filesystem::path layer(unsigned number) const;
  std::filesystem::path treeFile(Tree tree, unsigned baseTree) const;
  std::filesystem::path treeD() const { return cache / "sc-02-data-tree-d.dat"; }
  std::filesystem::path tAux() const { return cache / "t_aux"; }
  std::filesystem::path pAux() const { return cache / "p_aux"; }

  // The layers, then the data if there is any.
  std::vector<std::filesystem::path> inputs() const;
  bool hasAnyLayer() const;

  // The files of tree_c, those of tree_r_last, and the replica.
  std::vector<std::filesystem::path> nodeFiles() const;
  std::uint64_t bytesOfNodeFile(std::size_t index) const;
  // Those, t_aux and p_aux.
  std::vector<std::filesystem::path> outputs() const;
};

}  // namespace penstock::poseidon
