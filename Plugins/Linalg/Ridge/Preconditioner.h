#pragma once

#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "Plugins/Linalg/Ridge/Problem.h"

namespace penstock::linalg {

// Falkon's: TᵀT = C, and AᵀA = T Tᵀ / centres + penalty. Both triangles share one array, with their diagonals aside.
class Preconditioner {
 public:
  enum class Factor : std::uint8_t { T, TTransposed, A, ATransposed };

  Preconditioner(const RidgeProblem& problem, const Resources& resources);

  // factor⁻¹ values, which have a row for each centre and a column for each target.
  std::vector<double> solve(Factor factor, const std::vector<double>& values);

 private:
  // In which Tᵀ, and Aᵀ, is the lower triangle.
  MatrixView lowerT() const { return both_.view; }
  MatrixView lowerA() const { return both_.view.transposed(); }
  std::vector<double> factorise(const MatrixView& lower, double shift, const char* name);

  Array both_;
  Array block_;
  std::unique_ptr<DenseSolver> solver_;
  std::vector<double> diagonalOfT_;
  std::vector<double> diagonalOfA_;
};

}  // namespace penstock::linalg
