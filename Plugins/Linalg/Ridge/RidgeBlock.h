#pragma once

#include "Plugins/Linalg/Ridge/Iteration.h"

namespace penstock::linalg {

// Tells the fold where an event stands, and gives it the iteration to advance between passes.
struct RidgeBlock {
  std::shared_ptr<RidgeIteration> iteration;
  bool isPrediction;
  bool endsPass;
};

}  // namespace penstock::linalg
