#include "Plugins/Pixel/Simulation/Simulator.h"

#include "Framework/Random.h"
#include "Plugins/Pixel/Simulation/Digitizer.h"
#include "Plugins/Pixel/Simulation/Transport.h"

namespace penstock::pixel::simulation {

SimulatedEvent Simulator::simulate(std::uint64_t number) const {
  constexpr double etaLimit = 3.2;
  constexpr double secondariesPerPrimary = 0.78;  // set to give the occupancy of CMS
  Random random(settings_.seed, number);
  ToyCollisions generated({settings_.pileup, settings_.beamLength, etaLimit, secondariesPerPrimary}, random);
  Buffer<Crossings> crossings = transport(geometry_, settings_.materialScale, generated.particles, random);
  RawEvent raw = readout_.pack(digitize(geometry_, crossings, settings_.noisePixels, random), number);
  return {std::move(generated), std::move(crossings), std::move(raw)};
}

}  // namespace penstock::pixel::simulation
