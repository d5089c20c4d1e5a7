#include "Plugins/Linalg/Ridge/Preconditioner.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Framework/Parallel.h"

namespace penstock::linalg {

Preconditioner::Preconditioner(const RidgeProblem& problem, const Resources& resources)
    : both_(Array::zeros(problem.centres.view.rows, problem.centres.view.rows, Order::ByRow, problem.precision())),
      block_(Array::zeros(both_.view.rows, problem.targets.view.columns, Order::ByColumn, problem.precision())),
      solver_(makeDenseSolver(resources)) {
  const std::int64_t centres = both_.view.rows;
  problem.fillKernel(problem.centres.view, lowerT(), true);
  diagonalOfT_ = factorise(lowerT(), problem.jitter(), "the kernel of the centres");
  solver_->lauum(lowerT(), lowerA(), nullptr);
  const MatrixView product = lowerA();
  parallelFor(centres, [&](std::int64_t column) {
    for (std::int64_t row = column; row < centres; ++row)
      setEntry(product, row, column, entryOf(product, row, column) / centres);
  });
  diagonalOfA_ = factorise(product, problem.penalty, "the second matrix of the preconditioner");
  // The solves need much less of the GPU's memory.
  solver_.reset();
  solver_ = makeDenseSolver(resources);
}

// Returns the factor's diagonal.
std::vector<double> Preconditioner::factorise(const MatrixView& lower, double shift, const char* name) {
  for (std::int64_t row = 0; row < lower.rows; ++row) setEntry(lower, row, row, entryOf(lower, row, row) + shift);
  if (const std::int64_t badMinor = solver_->potrf(lower, lower, nullptr)) {
    throw Error(
        fmt::format("{} is not positive definite at its minor of order {}; use float64, fewer centres, a "
                    "smaller sigma or a larger penalty",
                    name, badMinor));
  }
  std::vector<double> diagonal(lower.rows);
  for (std::int64_t row = 0; row < lower.rows; ++row) diagonal[row] = entryOf(lower, row, row);
  return diagonal;
}

std::vector<double> Preconditioner::solve(Factor factor, const std::vector<double>& values) {
  const bool isT = factor == Factor::T || factor == Factor::TTransposed;
  const Triangle triangle = factor == Factor::T || factor == Factor::A ? Triangle::Upper : Triangle::Lower;
  const MatrixView& block = block_.view;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    setEntry(both_.view, row, row, (isT ? diagonalOfT_ : diagonalOfA_)[row]);
    for (std::int64_t target = 0; target < block.columns; ++target)
      setEntry(block, row, target, values[row * block.columns + target]);
  }
  solver_->trsm(1, (isT ? lowerT() : lowerA()).withLower(triangle), triangle, block, block, nullptr);
  return rowsOf(block, 0, block.rows);
}

}  // namespace penstock::linalg
