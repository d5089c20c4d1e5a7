#pragma once

#include <cmath>
#include <span>

#include "Plugins/Linalg/Arrays/Array.h"
#include "Plugins/Linalg/Ridge/Products.h"

namespace penstock::linalg {

// Kernel ridge regression on a few centres: minimise |K a - y|² / n + penalty aᵀ G a, where K is the Gaussian kernel
// of the points and the centres, and G that of the centres with a little added to its diagonal.
// Each array has a row for each point, and all have one precision.
struct RidgeProblem {
  Array points;
  Array targets;  // or, if the task is to predict, the coefficients, which have their form
  Array centres;
  Array queries;  // where to predict
  RidgeTask task = RidgeTask::Iterate;
  double penalty = 0;
  int mostIterations = 1;
  bool mayStopShort = false;  // the user chose the number of iterations
  double wantedResidual = 0;

  // Sets those below, given a width for each feature.
  void derive(std::span<const double> sigmas);
  std::vector<double> centreRows;
  std::vector<FeatureScale> scales;
  std::vector<double> centreSquares;  // each one's squared distance from the origin, in scaled features
  double typicalEntry = 1;            // the rms of the centres' kernel, from a sample
  std::vector<double> targetSizes;    // the iteration sees each target in units of this, its rms
  std::vector<double> targetSpreads;  // in those units, what its error is measured against

  Precision precision() const { return points.view.precision; }
  std::size_t unknowns() const { return centres.view.rows * targets.view.columns; }
  // What G adds.
  double jitter() const { return (precision() == Precision::Float32 ? 1e-5 : 1e-13) * centres.view.rows; }
  // Row after row, in units of `targetSizes`.
  std::vector<double> scaledTargets() const;
  double kernelAt(const double* point, std::size_t centre) const {
    double square = 0;
    for (std::size_t feature = 0; feature < scales.size(); ++feature) {
      const double distance = (point[feature] - centreRows[centre * scales.size() + feature]) * scales[feature].scale;
      square += distance * distance;
    }
    return std::exp2(-square);
  }
  // Sets `kernel` to that of some points and the centres: all of it, or its lower triangle.
  void fillKernel(const MatrixView& somePoints, const MatrixView& kernel, bool onlyLower) const;
};

// Rows from `first` on, one after another.
std::vector<double> rowsOf(const MatrixView& matrix, std::int64_t first, std::int64_t count);
MatrixView viewByRows(const double* values, std::int64_t rows, std::int64_t columns);

// Points that are uniform in a cube, and a smooth function of them with noise.
void generateData(RidgeProblem& problem, std::int64_t rows, std::int64_t features, Precision precision,
                  std::uint64_t seed);
// Different rows, chosen at random.
Array sampleRows(const Array& points, std::int64_t count, std::uint64_t seed);

// The predictions by a direct solve on the CPU, in float64, by rows.
std::vector<double> predictDirectly(const RidgeProblem& problem);

}  // namespace penstock::linalg
