#pragma once

#include <functional>

#include "Plugins/Poseidon/Field/Node.h"
#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {

// Builds a tree upwards from one of its rows, given from left to right. It holds less than a group of each row.
class TreeTop {
 public:
  // Is told of each new node of the base trees. `index` counts along the row over the whole sector.
  using Listener = std::function<void(unsigned row, std::uint64_t index, const Node& node)>;

  TreeTop(const Shape& shape, Listener listener);

  void append(unsigned row, const Node& node);
  // Nothing until the whole row has been given.
  std::optional<Node> root() const;

 private:
  struct Row {
    std::vector<Node> waiting;
    std::uint64_t parents = 0;
  };

  Shape shape_;
  Listener listener_;
  std::vector<Row> rows_;
};

}  // namespace penstock::poseidon
