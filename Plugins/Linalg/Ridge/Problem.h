#pragma once

#include <cmath>

#include "Plugins/Linalg/Arrays/Array.h"

namespace penstock::linalg {

inline double gaussian(const double* point, const double* centre, std::size_t features, double exponentScale) {
  double distance = 0;
  for (std::size_t feature = 0; feature < features; ++feature)
    distance += std::pow(point[feature] - centre[feature], 2);
  return std::exp(exponentScale * distance);
}

// Kernel ridge regression on a few centres: minimise |K a - y|² / n + penalty aᵀ C a, where K is the Gaussian kernel
// of the points and the centres, and C that of the centres with a little added to its diagonal.
// Each array has a row for each point, and all have one precision.
struct RidgeProblem {
  Array points;
  Array targets;
  Array centres;
  Array queries;  // where to predict
  double sigma = 1;
  double penalty = 0;
  int mostIterations = 1;
  double wantedResidual = 0;

  Precision precision() const { return points.view.precision; }
  double exponentScale() const { return -0.5 / (sigma * sigma); }
  // What C adds.
  double jitter() const { return (precision() == Precision::Float32 ? 1e-5 : 1e-13) * centres.view.rows; }
  // Sets `kernel` to that of some points and the centres: all of it, or its lower triangle.
  void fillKernel(const MatrixView& somePoints, const MatrixView& kernel, bool onlyLower) const;
};

// Rows from `first` on, one after another.
std::vector<double> rowsOf(const MatrixView& matrix, std::int64_t first, std::int64_t count);

// Points that are uniform in a cube, and a smooth function of them with noise.
void generateData(RidgeProblem& problem, std::int64_t rows, std::int64_t features, Precision precision,
                  std::uint64_t seed);
// Different rows, chosen at random.
Array sampleRows(const Array& points, std::int64_t count, std::uint64_t seed);

// The predictions by a direct solve on the CPU, in float64, by rows.
std::vector<double> predictDirectly(const RidgeProblem& problem);

}  // namespace penstock::linalg
