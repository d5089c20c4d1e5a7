#pragma once

#include "DataFormats/ToyCollisions.h"
#include "Plugins/Pixel/Simulation/Readout.h"

namespace penstock::pixel::simulation {

// How the detector differs from its design.
struct Flaws {
  std::uint64_t seed = 0;
  double deadShare = 0;
  double misalignment = 0;  // the standard deviation of each module's shift along each axis
};

// The design with its dead modules, as the conditions know it.
IdealGeometry knownGeometry(const Flaws& flaws);

struct Settings {
  std::uint64_t seed;
  double pileup;
  double beamLength;
  double materialScale;
  double noisePixels;
  double beamWidth = 0;
  Flaws flaws{};
};

struct SimulatedEvent {
  ToyCollisions generated;
  Buffer<Crossings> crossings;
  RawEvent raw;
};

class Simulator {
 public:
  explicit Simulator(const Settings& settings);

  // They know of the dead modules, and not of the misalignment.
  const DetectorConditions& conditions() const { return readout_.conditions(); }
  // A function of the settings and `number` alone.
  SimulatedEvent simulate(std::uint64_t number) const;

 private:
  Settings settings_;
  IdealGeometry geometry_;  // with each module where it really is
  Readout readout_;
};

}  // namespace penstock::pixel::simulation
