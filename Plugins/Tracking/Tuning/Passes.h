#pragma once

#include "Plugins/Tracking/Tuning/Sample.h"
#include "Plugins/Tracking/Tuning/Tuning.h"

namespace penstock::tracking {

// What the passes so far make of the sample, by the hits that its truth lists.
struct TuningOutcome {
  std::size_t particles = 0;  // with hits on three layers
  std::size_t found = 0;
  std::size_t tracks = 0;  // with three such hits
  std::size_t fakes = 0;
};

// Adds the spectrum and the passes to `tuning`. Each pass is tried on what those before it leave.
TuningOutcome learnPasses(const Sample& sample, const Detector& detector, Tuning& tuning);

}  // namespace penstock::tracking
