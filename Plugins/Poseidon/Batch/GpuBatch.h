#pragma once

#include "Plugins/Poseidon/Cuda/Tables.h"

namespace penstock::poseidon {

// The calling thread's.
int currentGpu();

// Hash i takes nodes i `nodesFromEach` onwards of each array: many nodes of one array, or one node of many.
// It runs on the calling thread's current device, in pieces of bounded size, and waits for it.
void hashOnGpu(std::span<const Node* const> arrays, std::size_t nodesFromEach, std::span<Node> digests,
               Variant variant = Variant::Recurrence);

}  // namespace penstock::poseidon
