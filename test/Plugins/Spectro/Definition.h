#pragma once

// The extraction as it is defined, with a dense projection matrix and eigen-decompositions. It shares no linear algebra
// with the plugin, and is only fit for very small patches.

#include "Plugins/Spectro/Simulation/Simulate.h"

namespace penstock::spectro {

struct DefinedSpectra {
  Buffer<SpectrumBins> bins;
  std::vector<double> resolution;
  std::vector<double> model;
};

DefinedSpectra extractByDefinition(const Spots& spots, const Exposure& exposure, const FitOptions& options);

}  // namespace penstock::spectro
