#include "Plugins/Linalg/Ridge/Iteration.h"

#include <cmath>

#include "Framework/Error.h"

namespace penstock::linalg {
namespace {

// A target that is solved exactly stays as it is.
double ratioOrZero(double above, double below) { return below == 0 ? 0 : above / below; }

}  // namespace

RidgeIteration::RidgeIteration(std::shared_ptr<const RidgeProblem> problem)
    : problem_(std::move(problem)),
      pass_{Kind::Start, problem_->precision() == Precision::Float32 ? Arithmetic::TensorCores : Arithmetic::Float64},
      solution_(problem_->unknowns()),
      remainder_(solution_),
      longestSteps_(problem_->targets.view.columns, 1) {
  if (problem_->task == RidgeTask::Predict) takeAsSolved(problem_->scaledTargets());
  chooseArithmetic();
}

void RidgeIteration::finishPass(const std::vector<double>& image, Preconditioner& preconditioner) {
  if (problem_->task == RidgeTask::Solve) return takeAsSolved(preconditioner.solve(problem_->scaledTargets(), 1));
  pass_.kind == Kind::Step ? step(image, preconditioner) : restart(image, preconditioner);
  chooseArithmetic();
}

// Nothing has shown what rounding these coefficients allow.
void RidgeIteration::takeAsSolved(std::vector<double> solution) {
  solution_ = std::move(solution);
  residual_ = 0;
  pass_ = {Kind::Predict, Arithmetic::Float64};
}

void RidgeIteration::restart(const std::vector<double>& image, Preconditioner& preconditioner) {
  std::ranges::transform(image, remainder_.begin(), std::negate());
  direction_ = measureResidual(preconditioner);
  const bool goesOn = !hasConverged() && iterations_ < problem_->mostIterations;
  // One restart mends drift. If that is not enough, the kernel's rounding is in the way.
  if (goesOn && pass_.kind == Kind::Check && ++failedChecks_ > 1) pass_.arithmetic = Arithmetic::Float64;
  pass_.kind = goesOn ? Kind::Step : Kind::Predict;
}

// This form needs no exactly linear or symmetric preconditioner, which one in float32 is not.
void RidgeIteration::step(const std::vector<double>& image, Preconditioner& preconditioner) {
  const std::vector<double> curvatures = dotsOf(direction_, image);
  const std::vector<double> slopes = dotsOf(direction_, remainder_);
  const std::size_t targets = curvatures.size();
  for (std::size_t index = 0; index < image.size(); ++index) {
    const double length = ratioOrZero(slopes[index % targets], curvatures[index % targets]);
    if (index < targets) longestSteps_[index] = std::max(longestSteps_[index], length);
    solution_[index] += length * direction_[index];
    remainder_[index] -= length * image[index];
  }
  const std::vector<double> descent = measureResidual(preconditioner);
  const std::vector<double> overlaps = dotsOf(descent, image);
  for (std::size_t index = 0; index < image.size(); ++index) {
    direction_[index] =
        descent[index] - ratioOrZero(overlaps[index % targets], curvatures[index % targets]) * direction_[index];
  }
  const double aim = problem_->wantedResidual / (failedChecks_ > 0 ? 2 : 1);
  if (++iterations_ == problem_->mostIterations || residual_ <= aim) pass_.kind = Kind::Check;
}

// Returns the preconditioned remainder. In that norm the residual would be the error of the fitted values, if the
// preconditioner were exact. A step of length L shows a direction in which it is L times too large, and so hides that
// much of the squared error.
std::vector<double> RidgeIteration::measureResidual(Preconditioner& preconditioner) {
  std::vector<double> descent = preconditioner.solve(remainder_, static_cast<double>(problem_->centres.view.rows));
  const std::vector<double> squares = dotsOf(remainder_, descent);
  if (pass_.kind == Kind::Start) firstSquares_ = squares;
  residual_ = 0;
  for (std::size_t target = 0; target < squares.size(); ++target) {
    if (!std::isfinite(squares[target]))
      throw Error("conjugate gradients overflowed; raise the penalty, or use float64");
    const double bar = std::min(firstSquares_[target], std::pow(problem_->targetSpreads[target], 2));
    const double share = ratioOrZero(squares[target] * longestSteps_[target], bar);
    residual_ = std::max(residual_, std::sqrt(std::abs(share)));
  }
  return descent;
}

// Large coefficients cancel, and the kernel's rounding errors do not. On the tensor cores those grow with a centre's
// distance from the origin, since a squared distance is there a difference of squares.
bool RidgeIteration::isAccurateEnough(Arithmetic arithmetic) const {
  constexpr double entryError = 0x1p-22;
  constexpr double mostMeanEntryError = 1e-5;
  constexpr double mostFittedError = 2e-4;
  const std::vector<double>& squares = problem_->centreSquares;
  const bool usesSquares = arithmetic == Arithmetic::TensorCores;
  if (usesSquares && std::ranges::max(squares) > mostCentreSquare) return false;
  double meanError = 0;
  std::vector<double> errors(solution_.size());
  const std::size_t targets = errors.size() / squares.size();
  for (std::size_t index = 0; index < errors.size(); ++index) {
    const double error = entryError * (usesSquares ? 1 + squares[index / targets] : 1);
    meanError += error / static_cast<double>(errors.size());
    errors[index] = error * problem_->typicalEntry * solution_[index];
  }
  return meanError <= mostMeanEntryError && std::sqrt(std::ranges::max(dotsOf(errors, errors))) <= mostFittedError;
}

void RidgeIteration::chooseArithmetic() {
  while (pass_.arithmetic != Arithmetic::Float64 && !isAccurateEnough(pass_.arithmetic)) {
    pass_.arithmetic = pass_.arithmetic == Arithmetic::TensorCores ? Arithmetic::Float32 : Arithmetic::Float64;
  }
}

std::vector<double> RidgeIteration::dotsOf(const std::vector<double>& left, const std::vector<double>& right) const {
  std::vector<double> dots(problem_->targets.view.columns);
  for (std::size_t row = 0; row < left.size(); row += dots.size()) {
    for (std::size_t target = 0; target < dots.size(); ++target)
      dots[target] += left[row + target] * right[row + target];
  }
  return dots;
}

}  // namespace penstock::linalg
