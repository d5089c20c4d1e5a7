#pragma once

#include "Plugins/Tracking/Tuning/Sample.h"
#include "Plugins/Tracking/Tuning/Tuning.h"

namespace penstock::tracking {

// A particle that a pass is meant for, and how much it matters that this pass seeds it.
struct Target {
  const Path* path;
  float weight;
};

struct SeedingAim {
  float leastShare;     // of the weight, that three more layers must serve to be worth their time
  float secondChances;  // the worth of a particle's second seed, against that of its first
  double containment;   // the share of true seeds that each window holds, before its margin
};

// Chooses few layer pairs that seed most of the targets, and gives them windows. Sets pairs, maxKinks and maxZ0.
void chooseWindows(const Sample& sample, const Detector& detector, std::span<const Target> targets,
                   const SeedingAim& aim, PassSettings& pass);

}  // namespace penstock::tracking
