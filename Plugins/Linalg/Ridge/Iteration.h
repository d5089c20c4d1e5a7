#pragma once

#include "Plugins/Linalg/Ridge/Preconditioner.h"

namespace penstock::linalg {

// Preconditioned conjugate gradients on (Kᵀ K / n + penalty G) a = Kᵀ y / n, for each target, as passes over the rows.
// The residual that the steps carry along drifts from the true one, so it only says when to make a pass that checks.
// Vectors have a row for each centre and a column for each target.
class RidgeIteration {
 public:
  explicit RidgeIteration(std::shared_ptr<const RidgeProblem> problem);

  // These are for the pass that comes next. In the last the weights are the coefficients.
  RidgePass pass() const { return pass_; }
  const std::vector<double>& weights() const { return pass_.kind == Kind::Step ? direction_ : solution_; }
  bool predicts() const { return pass_.kind == Kind::Predict; }

  // For every pass but the last. `image` is the system's matrix times the weights, less any right-hand side.
  void finishPass(const std::vector<double>& image, Preconditioner& preconditioner);

  bool hasConverged() const { return residual_ <= problem_->wantedResidual; }
  int iterations() const { return iterations_; }
  // Of the worst target, as a share of its spread or first value. Before the last pass it is the true one.
  double residual() const { return residual_; }

 private:
  using Kind = RidgePass::Kind;

  void takeAsSolved(std::vector<double> solution);
  void restart(const std::vector<double>& image, Preconditioner& preconditioner);
  void step(const std::vector<double>& image, Preconditioner& preconditioner);
  std::vector<double> measureResidual(Preconditioner& preconditioner);
  bool isAccurateEnough(Arithmetic arithmetic) const;
  void chooseArithmetic();
  std::vector<double> dotsOf(const std::vector<double>& left, const std::vector<double>& right) const;

  std::shared_ptr<const RidgeProblem> problem_;
  RidgePass pass_;
  int iterations_ = 0;
  int failedChecks_ = 0;
  double residual_ = 1;
  std::vector<double> solution_;
  std::vector<double> remainder_;
  std::vector<double> direction_;
  std::vector<double> firstSquares_;
  std::vector<double> longestSteps_;  // of each target, and at least 1
};

}  // namespace penstock::linalg
