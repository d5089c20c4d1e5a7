#pragma once

#include <atomic>

#include "Plugins/Linalg/Ridge/Preconditioner.h"

namespace penstock::linalg {

// Preconditioned conjugate gradients, for each target, as passes over the rows. A pass forms Kᵀ (K weights + offsets).
// In the first the offsets are the targets. One for each iteration follows, and the last predicts.
// Vectors have a row for each centre and a column for each target.
class RidgeIteration {
 public:
  RidgeIteration(RidgeProblem problem, const Resources& resources, int mostIterations, double wantedResidual);

  const RidgeProblem& problem() const { return problem_; }
  int passes() const { return mostIterations_ + 2; }
  // The one that may run now. What follows is for that pass, and stays as it is until finishPass.
  int pass() const { return pass_; }
  // In the last pass these are the coefficients.
  const std::vector<double>& weights() const { return weights_; }
  // True if the iteration has converged, and this pass needs no rows.
  bool isIdle() const { return pass_ > 0 && pass_ <= mostIterations_ && hasConverged(); }
  bool hasConverged() const { return residual() <= wantedResidual_; }

  // For every pass but the last.
  void finishPass(std::vector<double> sum);

  int iterations() const { return iterations_; }
  // Of the worst target, as a share of what it was at the start.
  double residual() const;

 private:
  using Factor = Preconditioner::Factor;

  std::vector<double> dotsOf(const std::vector<double>& left, const std::vector<double>& right) const;
  void advance(const std::vector<double>& image);

  RidgeProblem problem_;
  Resources resources_;
  std::optional<Preconditioner>
      preconditioner_;  // built after the first pass, so that other faults show before its cost
  int mostIterations_;
  double wantedResidual_;
  std::atomic<int> pass_ = 0;
  int iterations_ = 0;
  std::vector<double> solution_;
  std::vector<double> remainder_;
  std::vector<double> direction_;
  std::vector<double> halfway_;  // A⁻¹ direction
  std::vector<double> weights_;  // T⁻¹ halfway
  std::vector<double> firstSquares_;
  std::vector<double> squares_;
};

}  // namespace penstock::linalg
