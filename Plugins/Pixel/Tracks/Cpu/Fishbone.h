#pragma once

#include "Plugins/Pixel/Tracks/Cpu/DoubletGraph.h"

namespace penstock::pixel::tracking {

// Where modules overlap, a particle leaves two parallel doublets that end on one hit. This removes the longer.
void removeFishbones(float leastCosineSquared, const ConstView<Hits>& hits, std::span<DoubletGraph::Doublet> doublets);

}  // namespace penstock::pixel::tracking
