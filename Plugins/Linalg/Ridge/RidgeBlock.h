#pragma once

#include "Plugins/Linalg/Ridge/Iteration.h"

namespace penstock::linalg {

// What an event is a part of.
struct RidgeBlock {
  std::shared_ptr<const RidgeProblem> problem;
};

// What the fold gathers over a pass, and hands back to the source.
struct RidgeState {
  RidgeIteration iteration;
  std::vector<double> sum{};
  bool isFinished = false;
};

}  // namespace penstock::linalg
