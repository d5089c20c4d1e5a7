#include "Plugins/Pixel/Simulation/Simulator.h"

#include <array>
#include <utility>

#include "Framework/Random.h"
#include "Plugins/Pixel/Simulation/Digitizer.h"
#include "Plugins/Pixel/Simulation/Transport.h"

namespace penstock::pixel::simulation {
namespace {

// Streams that no event has.
constexpr std::uint64_t deathStream = Source::endless - 1;
constexpr std::uint64_t alignmentStream = Source::endless - 2;

void spreadAcrossBeam(double width, ToyCollisions& generated, Random& random) {
  std::vector<std::array<float, 2>> places(generated.collisions.size);
  for (auto& place : places)
    place = {static_cast<float>(random.normal(width)), static_cast<float>(random.normal(width))};
  const View<Particles> particles = generated.particles;
  for (std::size_t row = 0; row < particles.size; ++row) {
    particles.x[row] += places[particles.collision[row]][0];
    particles.y[row] += places[particles.collision[row]][1];
  }
}

}  // namespace

IdealGeometry knownGeometry(const Flaws& flaws) {
  IdealGeometry geometry;
  Random random(flaws.seed, deathStream);
  for (long left = std::lround(flaws.deadShare * moduleCount); left > 0;) {
    if (std::exchange(geometry.modules[random.below(moduleCount)].deadChips, allChips) == 0) --left;
  }
  return geometry;
}

Simulator::Simulator(const Settings& settings)
    : settings_(settings), geometry_(knownGeometry(settings.flaws)), readout_(geometry_) {
  Random random(settings.flaws.seed, alignmentStream);
  for (ModuleGeometry& module : geometry_.modules) {
    for (float& coordinate : module.centre)
      coordinate += static_cast<float>(random.normal(settings.flaws.misalignment));
  }
}

SimulatedEvent Simulator::simulate(std::uint64_t number) const {
  constexpr double etaLimit = 3.2;
  constexpr double secondariesPerPrimary = 0.78;  // set to give the occupancy of CMS
  Random random(settings_.seed, number);
  ToyCollisions generated({settings_.pileup, settings_.beamLength, etaLimit, secondariesPerPrimary}, random);
  if (settings_.beamWidth > 0) spreadAcrossBeam(settings_.beamWidth, generated, random);
  Buffer<Crossings> crossings = transport(geometry_, settings_.materialScale, generated.particles, random);
  RawEvent raw = readout_.pack(digitize(geometry_, crossings, settings_.noisePixels, random), number);
  return {std::move(generated), std::move(crossings), std::move(raw)};
}

}  // namespace penstock::pixel::simulation
