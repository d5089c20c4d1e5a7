#pragma once

#include "Plugins/Linalg/Ridge/Iteration.h"

namespace penstock::linalg {

// One event's rows of the kernel. The last of a pass has the centres for its points, which gives the penalty's term.
struct RidgeBlock {
  enum class Home : std::uint8_t { Kept, Streamed, Centres };

  std::shared_ptr<const RidgeProblem> problem;
  RidgePass pass;
  Home home;
  MatrixView points;  // a part of one of the problem's arrays, and perhaps empty

  bool multiplies() const { return pass.kind != RidgePass::Kind::Start; }
  bool projects() const { return home != Home::Centres && pass.kind != RidgePass::Kind::Predict && points.rows > 0; }
  bool hasOffsets() const { return projects() && pass.kind != RidgePass::Kind::Step; }

  std::size_t fittedValues() const { return points.rows * problem->targets.view.columns; }
  std::size_t projectedValues() const { return projects() ? problem->unknowns() : 0; }
  std::size_t offsetValues() const { return hasOffsets() ? fittedValues() : 0; }
  std::size_t sentValues() const {
    return offsetValues() + (home == Home::Streamed ? points.rows * points.columns : 0);
  }
};

// What the fold gathers over a pass, and hands back to the source.
struct RidgeState {
  RidgeIteration iteration;
  std::vector<double> sum{};
  bool isFinished = false;
};

}  // namespace penstock::linalg
