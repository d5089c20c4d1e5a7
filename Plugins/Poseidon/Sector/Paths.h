#pragma once

#include <filesystem>
#include <span>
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
  std::filesystem::path pAux() const { return cache / "p_aux"; }
  // Where the p_aux of an earlier run waits until the sector has been sealed again.
  std::filesystem::path previousPAux() const { return cache / "p_aux.previous"; }

  // The layers, then the data if there is any.
  std::vector<std::filesystem::path> inputs() const;

  bool hasAnyLayer() const;
  // To add to a message: how to get an earlier p_aux back, if there is one.
  std::string adviceOnPreviousPAux() const;

  struct Output {
    std::filesystem::path path;
    std::uint64_t nodes;
  };
  // The files of tree_c, those of tree_r_last, the replica and p_aux.
  std::vector<Output> outputs() const;
};

// An output's name until it is whole. It is the same in every run, so that a killed one leaves nothing for ever.
std::filesystem::path partialPath(const std::filesystem::path& output);

// Throws UsageError if an output is, by any name or link, an input, another output, or not a plain file.
void refuseClashes(std::span<const SectorPaths> sectors);

}  // namespace penstock::poseidon
