#pragma once

#include "DataFormats/Truth.h"
#include "Framework/Buffer.h"
#include "Framework/Random.h"
#include "Plugins/Pixel/Simulation/IdealGeometry.h"

namespace penstock::pixel::simulation {

// Follows each particle outwards, scattering it in every module that it crosses, and fills in its `layers`.
Buffer<Crossings> transport(const IdealGeometry& geometry, double materialScale, View<Particles> particles,
                            Random& random);

}  // namespace penstock::pixel::simulation
