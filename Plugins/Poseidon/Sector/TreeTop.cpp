#include "Plugins/Poseidon/Sector/TreeTop.h"

#include "Plugins/Poseidon/Hash/Hash.h"
#include "Plugins/Poseidon/Sector/Commitments.h"

namespace penstock::poseidon {

TreeTop::TreeTop(const Shape& shape, Listener listener)
    : shape_(shape), listener_(std::move(listener)), rows_(shape.rootRow() + 1) {}

void TreeTop::append(unsigned row, const Node& node) {
  Row& current = rows_[row];
  current.waiting.push_back(node);
  if (row == shape_.rootRow() || current.waiting.size() < treeArity) return;
  const Node parent = hash(current.waiting);
  current.waiting.clear();
  listener_(row + 1, current.parents++, parent);
  append(row + 1, parent);
}

std::optional<Node> TreeTop::root() const {
  const std::vector<Node>& baseRoots = rows_.back().waiting;
  if (baseRoots.size() != shape_.baseTrees()) return std::nullopt;
  return levelsAboveBase(shape_, baseRoots).back().front();
}

}  // namespace penstock::poseidon
