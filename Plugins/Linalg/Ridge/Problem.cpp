#include "Plugins/Linalg/Ridge/Problem.h"

#include <cmath>
#include <numbers>

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "Framework/Random.h"
#include "Plugins/Linalg/Dense/Blas.h"

namespace penstock::linalg {
namespace {

void factoriseOrThrow(const MatrixView& matrix) {
  std::int64_t badMinor = 0;
  hostLapack().potrf(matrix, 0, &badMinor);
  if (badMinor != 0) throw Error("the direct solve met a singular matrix; raise the penalty, or set tolerance = 0");
}

}  // namespace

std::vector<double> rowsOf(const MatrixView& matrix, std::int64_t first, std::int64_t count) {
  std::vector<double> values;
  values.reserve(count * matrix.columns);
  for (std::int64_t row = first; row < first + count; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column) values.push_back(entryOf(matrix, row, column));
  }
  return values;
}

MatrixView viewByRows(const double* values, std::int64_t rows, std::int64_t columns) {
  return {reinterpret_cast<std::byte*>(const_cast<double*>(values)), rows, columns, columns, Order::ByRow};
}

void RidgeProblem::derive(std::span<const double> sigmas) {
  const std::size_t features = sigmas.size();
  centreRows = rowsOf(centres.view, 0, centres.view.rows);
  for (const double sigma : sigmas) scales.push_back({0, std::sqrt(std::numbers::log2e / 2) / sigma});
  for (std::size_t index = 0; index < centreRows.size(); ++index)
    scales[index % features].origin += centreRows[index] / static_cast<double>(centres.view.rows);
  centreSquares.resize(centres.view.rows);
  for (std::size_t index = 0; index < centreRows.size(); ++index) {
    const FeatureScale& feature = scales[index % features];
    centreSquares[index / features] += std::pow((centreRows[index] - feature.origin) * feature.scale, 2);
  }
  constexpr int samples = 4096;
  double meanSquare = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const auto draw = [&](int seed) { return static_cast<std::size_t>(uniformAt(seed, sample) * centres.view.rows); };
    meanSquare += std::pow(kernelAt(&centreRows[draw(0) * features], draw(1)), 2) / samples;
  }
  typicalEntry = std::sqrt(std::max(meanSquare, 1.0 / centres.view.rows));  // it may have missed the diagonal
  targetSizes.resize(targets.view.columns);
  targetSpreads.resize(targets.view.columns);
  parallelFor(targetSizes.size(), [&](std::int64_t target) {
    // Long for their range, and about the first value, so that a large mean does not cancel the variance.
    const long double first = entryOf(targets.view, 0, target);
    long double sum = 0;
    long double squares = 0;
    for (std::int64_t row = 0; row < targets.view.rows; ++row) {
      const long double value = entryOf(targets.view, row, target) - first;
      sum += value;
      squares += value * value;
    }
    const long double shift = sum / targets.view.rows;
    const long double variance = squares / targets.view.rows - shift * shift;
    const auto size = static_cast<double>(std::sqrt(variance + (first + shift) * (first + shift)));
    targetSizes[target] = size > 0 ? size : 1;
    // Beside a large mean, rounding keeps the residual from so fine a bar, which is therefore eased, within bounds.
    constexpr double finestSpread = 1e-3;
    constexpr double mostEasing = 100;
    const auto spread = static_cast<double>(std::sqrt(variance) / targetSizes[target]);
    targetSpreads[target] = spread > 0 ? std::min(std::max(spread, finestSpread), mostEasing * spread) : 1;
  });
}

std::vector<double> RidgeProblem::scaledTargets() const {
  std::vector<double> values = rowsOf(targets.view, 0, targets.view.rows);
  for (std::size_t index = 0; index < values.size(); ++index) values[index] /= targetSizes[index % targetSizes.size()];
  return values;
}

void RidgeProblem::fillKernel(const MatrixView& somePoints, const MatrixView& kernel, bool onlyLower) const {
  parallelFor(kernel.rows, [&](std::int64_t row) {
    const std::vector<double> point = rowsOf(somePoints, row, 1);
    for (std::int64_t column = 0; column < (onlyLower ? row + 1 : kernel.columns); ++column) {
      setEntry(kernel, row, column, kernelAt(point.data(), column));
    }
  });
}

void generateData(RidgeProblem& problem, std::int64_t rows, std::int64_t features, Precision precision,
                  std::uint64_t seed) {
  constexpr double noise = 0.2;
  problem.points = Array::zeros(rows, features, Order::ByRow, precision);
  problem.targets = Array::zeros(rows, 1, Order::ByColumn, precision);
  problem.targets.isVector = true;
  parallelFor(rows, [&](std::int64_t row) {
    const auto random = [&](std::int64_t index) { return uniformAt(seed, row * (features + 1) + index) - 0.5; };
    double target = noise * random(features);
    for (std::int64_t feature = 0; feature < features; ++feature) {
      const double coordinate = 4 * random(feature);
      setEntry(problem.points.view, row, feature, coordinate);
      target += std::sin(coordinate + feature);
    }
    setEntry(problem.targets.view, row, 0, target);
  });
}

// Each row is taken with the chance that leaves the rest an even one.
Array sampleRows(const Array& points, std::int64_t count, std::uint64_t seed) {
  const MatrixView& all = points.view;
  Array chosen = Array::zeros(count, all.columns, Order::ByRow, all.precision);
  for (std::int64_t row = 0, taken = 0; taken < count; ++row) {
    if (uniformAt(~seed, row) * (all.rows - row) >= count - taken && all.rows - row > count - taken) continue;
    copyOnHost(all.block(row, 0, 1, all.columns), chosen.view.block(taken++, 0, 1, all.columns), Part::All);
  }
  return chosen;
}

// With C = L Lᵀ and the features Z = L⁻¹ Kᵀ it is plain ridge regression, which is well conditioned:
// (Z Zᵀ / n + penalty) w = Z y / n, and a = L⁻ᵀ w.
std::vector<double> predictDirectly(const RidgeProblem& problem) {
  constexpr std::int64_t blockRows = 1024;
  Lapack& lapack = hostLapack();
  const auto zeros = [](std::int64_t rows, std::int64_t columns) {
    return Array::zeros(rows, columns, Order::ByColumn, Precision::Float64);
  };
  const std::int64_t centres = problem.centres.view.rows;
  const std::int64_t targets = problem.targets.view.columns;
  const Array factor = zeros(centres, centres);
  const Array normal = zeros(centres, centres);
  const Array weights = zeros(centres, targets);
  const Array block = zeros(centres, blockRows);
  const auto forEachBlock = [&](const MatrixView& points, const auto& work) {
    for (std::int64_t first = 0; first < points.rows; first += blockRows) {
      const MatrixView some = points.block(first, 0, blockRows, points.columns);
      const MatrixView transposedKernel = block.view.block(0, 0, centres, some.rows);
      problem.fillKernel(some, transposedKernel.transposed(), false);
      work(first, transposedKernel);
    }
  };

  problem.fillKernel(problem.centres.view, factor.view, true);
  for (std::int64_t centre = 0; centre < centres; ++centre) {
    factor.view.at<double>(centre, centre) += problem.jitter();
    normal.view.at<double>(centre, centre) = problem.penalty;
  }
  factoriseOrThrow(factor.view);
  const double share = 1.0 / problem.points.view.rows;
  forEachBlock(problem.points.view, [&](std::int64_t first, const MatrixView& features) {
    const std::vector<double> values = rowsOf(problem.targets.view, first, features.columns);
    lapack.trsm(1, factor.view, Triangle::Lower, features);
    lapack.syrk(share, features, 1, normal.view);
    lapack.gemm(share, features, viewByRows(values.data(), features.columns, targets), 1, weights.view);
  });
  factoriseOrThrow(normal.view);
  lapack.trsm(1, normal.view, Triangle::Lower, weights.view);
  lapack.trsm(1, normal.view.transposed(), Triangle::Upper, weights.view);
  lapack.trsm(1, factor.view.transposed(), Triangle::Upper, weights.view);

  std::vector<double> predictions(problem.queries.view.rows * targets);
  const MatrixView out = viewByRows(predictions.data(), problem.queries.view.rows, targets).transposed();
  forEachBlock(problem.queries.view, [&](std::int64_t first, const MatrixView& kernel) {
    lapack.gemm(1, weights.view.transposed(), kernel, 0, out.block(0, first, targets, kernel.columns));
  });
  return predictions;
}

}  // namespace penstock::linalg
