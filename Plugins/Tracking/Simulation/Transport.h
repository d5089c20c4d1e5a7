#pragma once

// Takes particles through any detector by small steps. It shares none of the reconstruction's propagation, so that
// each tests the other.

#include "DataFormats/TrackTruth.h"
#include "Framework/Random.h"
#include "Plugins/Tracking/Detector/Detector.h"

namespace penstock::tracking {

// Where a particle passed through a module's middle plane. A slope is taken along the normal.
struct ModuleCrossing {
  std::uint32_t module;
  std::int32_t particle;
  double u;
  double v;
  double uSlope;
  double vSlope;
};

class Transport {
 public:
  // The detector must be complete, and outlive it. Its modules are where its placements say.
  explicit Transport(const Detector& detector);

  // Until the particle leaves, stops or turns back towards the beam.
  void follow(ConstView<TrueParticles> particles, std::size_t row, Random& random,
              std::vector<ModuleCrossing>& crossings) const;

 private:
  class Flight;

  std::size_t patchOf(std::uint32_t layer, double phi, double along) const;

  const Detector& detector_;
  std::vector<std::vector<std::uint32_t>> nearModules_;  // for each patch of each layer: those within a step of it
};

}  // namespace penstock::tracking
