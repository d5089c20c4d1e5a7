#pragma once

#include <vector>

#include "Framework/Random.h"
#include "Plugins/Pixel/Simulation/Readout.h"

namespace penstock::pixel::simulation {

// The pixels above threshold, each once. `noisePixels` is the mean number that fire by themselves.
std::vector<PixelCharge> digitize(const IdealGeometry& geometry, ConstView<Crossings> crossings, double noisePixels,
                                  Random& random);

}  // namespace penstock::pixel::simulation
