#pragma once

#include "DataFormats/Truth.h"
#include "Framework/Buffer.h"

namespace penstock::pixel::simulation {

class Random;

struct GeneratedEvent {
  Buffer<Collisions> collisions;
  Buffer<Particles> particles;
};

// One hard collision and a Poisson number of soft ones. `beamLength` is the standard deviation of their z.
GeneratedEvent generate(double pileup, double beamLength, Random& random);

}  // namespace penstock::pixel::simulation
