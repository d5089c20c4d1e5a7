#include "Plugins/Poseidon/Sector/Paths.h"

#include <fmt/format.h>

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

namespace fs = std::filesystem;

fs::path SectorPaths::layer(unsigned number) const { return cache / fmt::format("sc-02-data-layer-{}.dat", number); }

fs::path SectorPaths::treeFile(Tree tree, unsigned baseTree) const {
  const std::string suffix = shape.baseTrees() == 1 ? "" : fmt::format("-{}", baseTree);
  return cache / fmt::format("sc-02-data-tree-{}{}.dat", tree == Tree::C ? "c" : "r-last", suffix);
}

std::vector<fs::path> SectorPaths::inputs() const {
  std::vector<fs::path> paths;
  for (unsigned number = 1; number <= shape.layers; ++number) paths.push_back(layer(number));
  if (!data.empty()) paths.push_back(data);
  return paths;
}

bool SectorPaths::hasAnyLayer() const {
  for (unsigned number = 1; number <= shape.layers; ++number) {
    if (std::error_code unknown; fs::exists(layer(number), unknown)) return true;
  }
  return false;
}

std::vector<fs::path> SectorPaths::nodeFiles() const {
  std::vector<fs::path> files;
  for (const Tree tree : bothTrees) {
    for (unsigned base = 0; base < shape.baseTrees(); ++base) files.push_back(treeFile(tree, base));
  }
  files.push_back(replica);
  return files;
}

std::uint64_t SectorPaths::bytesOfNodeFile(std::size_t index) const {
  const std::size_t tree = index / shape.baseTrees();
  return sizeof(Node) * (tree < std::size(bothTrees) ? shape.fileNodes(bothTrees[tree]) : shape.columns());
}

std::vector<fs::path> SectorPaths::outputs() const {
  std::vector<fs::path> files = nodeFiles();
  files.insert(files.end(), {tAux(), pAux()});
  return files;
}

}  // namespace penstock::poseidon
