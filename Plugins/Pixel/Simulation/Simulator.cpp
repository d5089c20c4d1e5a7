#include "Plugins/Pixel/Simulation/Simulator.h"

#include "Plugins/Pixel/Simulation/Digitizer.h"
#include "Plugins/Pixel/Simulation/Random.h"
#include "Plugins/Pixel/Simulation/Transport.h"

namespace penstock::pixel::simulation {

SimulatedEvent Simulator::simulate(std::uint64_t number) const {
  Random random(settings_.seed, number);
  GeneratedEvent generated = generate(settings_.pileup, settings_.beamLength, random);
  Buffer<Crossings> crossings = transport(geometry_, settings_.materialScale, generated.particles, random);
  RawEvent raw = readout_.pack(digitize(geometry_, crossings, settings_.noisePixels, random), number);
  return {std::move(generated), std::move(crossings), std::move(raw)};
}

}  // namespace penstock::pixel::simulation
