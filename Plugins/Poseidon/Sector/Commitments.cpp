#include "Plugins/Poseidon/Sector/Commitments.h"

#include "Plugins/Poseidon/Batch/BatchHasher.h"
#include "Plugins/Poseidon/Hash/Hash.h"
#include "Plugins/Poseidon/Sector/NodeFile.h"

namespace penstock::poseidon {

Node Commitments::commR() const { return hash(std::array{commC, commRLast}); }

std::vector<std::pair<std::string, std::string>> Commitments::named() const {
  return {{"comm_c", toText(commC)}, {"comm_r_last", toText(commRLast)}, {"comm_r", toText(commR())}};
}

Commitments readCommitments(const SectorPaths& paths) {
  const NodeReader file(paths.pAux(), std::size(bothTrees));
  return {file.at(0), file.at(1)};
}

std::vector<std::vector<Node>> levelsAboveBase(const Shape& shape, std::vector<Node> baseRoots) {
  std::vector<std::vector<Node>> levels{std::move(baseRoots)};
  for (const unsigned arity : shape.aritiesAboveBase()) {
    std::vector<Node> parents(levels.back().size() / arity);
    BatchHasher().hashGroups(levels.back(), parents);
    levels.push_back(std::move(parents));
  }
  return levels;
}

}  // namespace penstock::poseidon
