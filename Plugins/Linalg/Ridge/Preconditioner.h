#pragma once

#include <array>

#include "Framework/Setup.h"
#include "Plugins/Linalg/Dense/Blas.h"
#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "Plugins/Linalg/Ridge/Problem.h"

namespace penstock::linalg {

// Falkon's: G G / m + penalty G, for m centres. That is G (G + m penalty) / m, so two Cholesky factors give it.
// They are the two triangles of one array, which is on the first GPU if it fits there, and otherwise on the host.
// RidgeTask::Solve needs only the second, which is then that of its whole system.
class Preconditioner {
 public:
  // Takes the memory. Throws Error if there is too little.
  Preconditioner(const KernelShape& shape, Resources resources, const JobInfo& job);

  void factorise(const RidgeProblem& problem);
  // Solves with the factors for `scale` times `values`, which have a row for each centre and a column for each target.
  // With m for the scale, that applies the preconditioner's inverse.
  std::vector<double> solve(const std::vector<double>& values, double scale);

 private:
  using BadMinors = std::array<std::int64_t, 2>;  // the first of each factor, or 0
  struct Lane {
    WorkQueue queue;
    std::unique_ptr<Blas> blas;
  };

  bool isOnDevice() const { return both_.view.memory == Memory::Device; }
  // In which the first or the second factor is the lower triangle.
  MatrixView lower(std::size_t factor) const;
  Array allocate(std::int64_t rows, std::int64_t columns, Memory memory) const;
  // Both triangles become the centres' kernel, each with its shift added to the diagonal.
  void fillOnHost(const RidgeProblem& problem, const std::array<double, 2>& shifts);
  void fillOnDevice(const RidgeProblem& problem, const std::array<double, 2>& shifts);
  BadMinors findFactors();

  Resources resources_;
  Precision precision_;
  std::size_t firstFactor_;
  std::optional<WorkDevice> device_;
  std::shared_ptr<void> reservation_;
  Array both_;
  Array block_;  // right-hand sides, on the host
  Array blockOnDevice_;
  std::unique_ptr<DenseSolver> solver_;  // for factors on the host
  std::vector<Lane> lanes_;              // last, so that their work ends before its memory goes
};

}  // namespace penstock::linalg
