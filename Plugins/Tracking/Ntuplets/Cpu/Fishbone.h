#pragma once

#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"

namespace penstock::tracking::ntuplets {

// Where modules overlap, a particle leaves two parallel doublets that end on one hit. This removes the longer.
void removeFishbones(float leastCosineSquared, const ConstView<Hits>& hits, std::span<DoubletGraph::Doublet> doublets);

}  // namespace penstock::tracking::ntuplets
