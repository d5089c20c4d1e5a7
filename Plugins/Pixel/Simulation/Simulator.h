#pragma once

#include "DataFormats/ToyCollisions.h"
#include "Plugins/Pixel/Simulation/Readout.h"

namespace penstock::pixel::simulation {

struct Settings {
  std::uint64_t seed;
  double pileup;
  double beamLength;
  double materialScale;
  double noisePixels;
};

struct SimulatedEvent {
  ToyCollisions generated;
  Buffer<Crossings> crossings;
  RawEvent raw;
};

class Simulator {
 public:
  explicit Simulator(const Settings& settings) : settings_(settings), readout_(geometry_) {}

  // The same for all settings.
  const DetectorConditions& conditions() const { return readout_.conditions(); }
  // A function of the settings and `number` alone.
  SimulatedEvent simulate(std::uint64_t number) const;

 private:
  Settings settings_;
  IdealGeometry geometry_;
  Readout readout_;
};

}  // namespace penstock::pixel::simulation
