#pragma once

// The CPU reference. All inputs must be canonical.

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

// Its arity is the number of inputs.
Node hash(std::span<const Node> inputs);

}  // namespace penstock::poseidon
