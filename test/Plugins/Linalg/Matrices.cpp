#include "test/Plugins/Linalg/Matrices.h"

#include <cmath>

#include "Framework/Parallel.h"
#include "Framework/Random.h"

namespace penstock::linalg {
namespace {

std::vector<double> byRows(const Entries& entries, std::int64_t rows, std::int64_t columns) {
  std::vector<double> values;
  for (std::int64_t word = 0; word < rows * columns; ++word) values.push_back(entries(word / columns, word % columns));
  return values;
}

// NaN if any entry is.
double oneNorm(const Entries& entries, std::int64_t rows, std::int64_t columns) {
  std::vector<double> sums(columns);
  parallelFor(columns, [&](std::int64_t column) {
    for (std::int64_t row = 0; row < rows; ++row) sums[column] += std::abs(entries(row, column));
  });
  double norm = 0;
  for (const double sum : sums) norm = sum > norm || std::isnan(sum) ? sum : norm;
  return norm;
}

// a b - c, where `a` is square.
Entries residualOf(const Entries& a, const Entries& b, const Entries& c, std::int64_t rows, std::int64_t columns) {
  return [=, left = byRows(a, rows, rows), right = byRows(transposeOf(b), columns, rows)](auto row, auto column) {
    long double sum = -c(row, column);
    for (std::int64_t k = 0; k < rows; ++k) {
      sum += static_cast<long double>(left[row * rows + k]) * right[column * rows + k];
    }
    return static_cast<double>(sum);
  };
}

Entries symmetricOf(const MatrixView& lower) {
  return [lower](auto row, auto column) { return entryOf(lower, std::max(row, column), std::min(row, column)); };
}

void fillMatrix(const MatrixView& matrix, const Entries& entries) {
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column)
      setEntry(matrix, row, column, entries(row, column));
  }
}

}  // namespace

Entries entriesOf(const MatrixView& matrix) {
  return [matrix](auto row, auto column) { return entryOf(matrix, row, column); };
}

Entries lowerOf(const MatrixView& matrix) {
  return [matrix](auto row, auto column) { return row >= column ? entryOf(matrix, row, column) : 0; };
}

Entries transposeOf(const Entries& entries) {
  return [entries](auto first, auto second) { return entries(second, first); };
}

Entries onlyLower(const Entries& entries) {
  return [entries](auto row, auto column) { return row >= column ? entries(row, column) : NAN; };
}

Array makeArray(std::int64_t rows, std::int64_t columns, Order order, Precision precision, const Entries& entries) {
  Array array = Array::zeros(rows, columns, order, precision);
  fillMatrix(array.view, entries);
  return array;
}

Array makePadded(std::int64_t rows, std::int64_t columns, Order order, Precision precision, const Entries& entries) {
  const bool byColumn = order == Order::ByColumn;
  Array array =
      makeArray(rows + (byColumn ? 3 : 0), columns + (byColumn ? 0 : 3), order, precision, [](auto...) { return NAN; });
  array.view = array.view.block(0, 0, rows, columns);
  fillMatrix(array.view, entries);
  return array;
}

std::int64_t countNans(const Array& array) {
  const MatrixView& view = array.view;
  const MatrixView words{view.data, view.lines() * view.leading, 1, 1, Order::ByColumn, view.precision};
  std::int64_t count = 0;
  for (std::int64_t word = 0; word < words.rows; ++word) count += std::isnan(entryOf(words, word, 0)) ? 1 : 0;
  return count;
}

Entries randomEntries(std::uint64_t seed) {
  return [seed](auto row, auto column) { return uniformAt(seed + (row << 16), column) - 0.5; };
}

Entries kernelEntries(std::uint64_t seed) {
  return [seed](auto row, auto column) {
    const double distance = 30 * (uniformAt(seed, row) - uniformAt(seed, column));
    return std::exp(-distance * distance) + (row == column ? 0.01 : 0);
  };
}

double signOf(std::int64_t row, std::int64_t column) {
  return (uniformAt(7, row) < 0.5) == (uniformAt(7, column) < 0.5) ? 1 : -1;
}

double exactEntry(std::int64_t row, std::int64_t column) {
  return signOf(row, column) * static_cast<double>(std::min(row, column) + 1);
}

double potrfRatio(const MatrixView& original, const MatrixView& factor) {
  const std::int64_t n = factor.rows;
  return oneNorm(residualOf(lowerOf(factor), transposeOf(lowerOf(factor)), symmetricOf(original), n, n), n, n) /
         (n * oneNorm(symmetricOf(original), n, n) * roundingUnit(factor.precision));
}

double lauumRatio(const MatrixView& factor, const MatrixView& product) {
  const std::int64_t n = factor.rows;
  const Entries l = lowerOf(factor);
  return oneNorm(residualOf(transposeOf(l), l, symmetricOf(product), n, n), n, n) /
         (n * oneNorm(transposeOf(l), n, n) * oneNorm(l, n, n) * roundingUnit(factor.precision));
}

double trsmRatio(const Entries& t, const MatrixView& x, const Entries& b) {
  const Entries residual = residualOf(t, entriesOf(x), b, x.rows, x.columns);
  std::vector<double> norms;
  for (std::int64_t column = 0; column < x.columns; ++column) {
    norms.push_back(oneNorm(entriesOf(x.block(0, column, x.rows, 1)), x.rows, 1));
  }
  return oneNorm([&](auto row, auto column) { return residual(row, column) / norms[column]; }, x.rows, x.columns) /
         (oneNorm(t, x.rows, x.rows) * roundingUnit(x.precision));
}

std::shared_ptr<detail::HostDeviceState> emulateWithDelays(unsigned seed, unsigned longestMicroseconds) {
  auto state = std::make_shared<detail::HostDeviceState>();
  state->seed = seed;
  state->longestDelay = std::chrono::microseconds(longestMicroseconds);
  registerBackend("emulated", detail::makeHostBackend(state));
  return state;
}

void OnBackend::SetUp() {
  emulateWithDelays(1, 0);
  if (GetParam() == "cuda") {
    SKIP_WITHOUT_GPU();
  }
}

}  // namespace penstock::linalg
