#pragma once

#include "Plugins/Linalg/Ridge/Preconditioner.h"

namespace penstock::linalg {

// Preconditioned conjugate gradients, for each target, as passes over the rows. A pass forms Kᵀ (K weights + offsets).
// In the first the offsets are the targets. One for each iteration follows, and the last predicts.
// Vectors have a row for each centre and a column for each target.
class RidgeIteration {
 public:
  explicit RidgeIteration(std::shared_ptr<const RidgeProblem> problem);

  // These are for the pass that comes next. In the last the weights are the coefficients.
  const std::vector<double>& weights() const { return weights_; }
  bool predicts() const { return !squares_.empty() && (hasConverged() || iterations_ == problem_->mostIterations); }

  // For every pass but the last.
  void finishPass(std::vector<double> sum, Preconditioner& preconditioner);

  bool hasConverged() const { return residual() <= problem_->wantedResidual; }
  int iterations() const { return iterations_; }
  // Of the worst target, as a share of what it was at the start.
  double residual() const;

 private:
  using Factor = Preconditioner::Factor;

  std::vector<double> dotsOf(const std::vector<double>& left, const std::vector<double>& right) const;
  void advance(const std::vector<double>& image);

  std::shared_ptr<const RidgeProblem> problem_;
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
