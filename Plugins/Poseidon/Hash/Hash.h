#pragma once

// The CPU reference. All inputs must be canonical.

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

// Its arity is the number of inputs.
Node hash(std::span<const Node> inputs);

// One digest for each run of `inputs.size() / digests.size()` consecutive nodes.
void hashGroups(std::span<const Node> inputs, std::span<Node> digests);

// `layers` holds one layer after another, each as long as `digests`.
void hashColumns(std::span<const Node> layers, std::span<Node> digests);

}  // namespace penstock::poseidon
