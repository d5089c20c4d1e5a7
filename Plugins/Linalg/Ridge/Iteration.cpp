#include "Plugins/Linalg/Ridge/Iteration.h"

#include <cmath>

#include "Framework/Error.h"

namespace penstock::linalg {

RidgeIteration::RidgeIteration(std::shared_ptr<const RidgeProblem> problem)
    : problem_(std::move(problem)),
      solution_(problem_->centres.view.rows * problem_->targets.view.columns),
      halfway_(solution_),
      weights_(solution_) {}

// With a = T⁻¹ A⁻¹ solution, the system is A⁻ᵀ (T⁻ᵀ Kᵀ K T⁻¹ / n + penalty) A⁻¹ solution = A⁻ᵀ T⁻ᵀ Kᵀ y / n.
void RidgeIteration::finishPass(std::vector<double> sum, Preconditioner& preconditioner) {
  for (double& value : sum) value /= problem_->points.view.rows;
  std::vector<double> image = preconditioner.solve(Factor::TTransposed, sum);
  for (std::size_t index = 0; index < image.size(); ++index) image[index] += problem_->penalty * halfway_[index];
  image = preconditioner.solve(Factor::ATransposed, image);
  if (squares_.empty()) {
    direction_ = remainder_ = image;
    firstSquares_ = squares_ = dotsOf(image, image);
  } else {
    advance(image);
  }
  if (!std::ranges::all_of(squares_, [](double square) { return std::isfinite(square); })) {
    throw Error("conjugate gradients overflowed; scale the data, raise the penalty, or use float64");
  }
  halfway_ = preconditioner.solve(Factor::A, predicts() ? solution_ : direction_);
  weights_ = preconditioner.solve(Factor::T, halfway_);
}

// `image` is the system's matrix times the direction. A target that is solved exactly stays as it is.
void RidgeIteration::advance(const std::vector<double>& image) {
  const auto ratio = [](double above, double below) { return below == 0 ? 0 : above / below; };
  const std::size_t targets = squares_.size();
  const std::vector<double> curvatures = dotsOf(direction_, image);
  for (std::size_t index = 0; index < image.size(); ++index) {
    const double length = ratio(squares_[index % targets], curvatures[index % targets]);
    solution_[index] += length * direction_[index];
    remainder_[index] -= length * image[index];
  }
  const std::vector<double> squares = dotsOf(remainder_, remainder_);
  for (std::size_t index = 0; index < image.size(); ++index) {
    direction_[index] =
        remainder_[index] + ratio(squares[index % targets], squares_[index % targets]) * direction_[index];
  }
  squares_ = squares;
  ++iterations_;
}

std::vector<double> RidgeIteration::dotsOf(const std::vector<double>& left, const std::vector<double>& right) const {
  std::vector<double> dots(problem_->targets.view.columns);
  for (std::size_t index = 0; index < left.size(); ++index) dots[index % dots.size()] += left[index] * right[index];
  return dots;
}

double RidgeIteration::residual() const {
  double worst = 0;
  for (std::size_t target = 0; target < squares_.size(); ++target) {
    if (firstSquares_[target] > 0) worst = std::max(worst, squares_[target] / firstSquares_[target]);
  }
  return std::sqrt(worst);
}

}  // namespace penstock::linalg
