#include "Plugins/Spectro/Extraction/Cpu/Matrices.h"

#include <algorithm>
#include <cmath>

#include "Framework/Vectorised.h"
#include "Plugins/Spectro/Extraction/Formulas.h"

namespace penstock::spectro {
namespace {

// A left factor as it lies in memory, which may be transposed.
struct Strided {
  const double* first;
  std::ptrdiff_t rowStep;
  std::ptrdiff_t columnStep;
};

// One block of a product: `depth` columns of `left` times as many rows of `right`. Both matrices have this stride.
PENSTOCK_VECTORISED void multiplyBlock(Strided left, const double* right, int depth, std::ptrdiff_t stride,
                                       double* product) {
  using Four = double __attribute__((vector_size(32), aligned(8), may_alias));
  Four sums[Matrix::blockRows][2] = {};
  for (int inner = 0; inner < depth; ++inner, left.first += left.columnStep, right += stride) {
    for (int row = 0; row < Matrix::blockRows; ++row) {
      for (int half = 0; half < 2; ++half)
        sums[row][half] += left.first[row * left.rowStep] * reinterpret_cast<const Four*>(right)[half];
    }
  }
  for (int row = 0; row < Matrix::blockRows; ++row) {
    for (int half = 0; half < 2; ++half) reinterpret_cast<Four*>(product + row * stride)[half] = sums[row][half];
  }
}

// Of square matrices. The left one is transposed by its steps.
Matrix multiply(Strided left, const Matrix& right) {
  Matrix product(right.rows(), right.columns());
  for (int row = 0; row < right.rows(); row += Matrix::blockRows, left.first += Matrix::blockRows * left.rowStep) {
    for (int column = 0; column < right.columns(); column += Matrix::blockColumns)
      multiplyBlock(left, right[0] + column, right.rows(), right.stride(), product[row] + column);
  }
  return product;
}

// No eigenvalue exceeds it.
double largestRowSum(const Matrix& matrix) {
  std::vector<double> sums(matrix.columns());
  for (int row = 0; row < matrix.rows(); ++row) {
    for (int column = 0; column < matrix.columns(); ++column) sums[column] += std::fabs(matrix[row][column]);
  }
  return std::ranges::max(sums);
}

PENSTOCK_VECTORISED bool factorBand(Band& band) {
  // Each pivot's column is gathered, so that the updates run along rows.
  std::vector<double> column(band.order());
  for (int pivot = 0; pivot < band.order(); ++pivot) {
    if (!(band[pivot][pivot] > 0) || std::isinf(band[pivot][pivot])) return false;
    band[pivot][pivot] = std::sqrt(band[pivot][pivot]);
    const double scale = 1 / band[pivot][pivot];
    int end = pivot + 1;
    for (; end < band.order() && band.firstColumn(end) <= pivot; ++end) column[end] = band[end][pivot] *= scale;
    for (int row = pivot + 1; row < end; ++row) {
      double* values = band[row];
      const double multiplier = column[row];
#pragma omp simd
      for (int other = pivot + 1; other <= row; ++other) values[other] -= multiplier * column[other];
    }
  }
  return true;
}

}  // namespace

bool Band::factor() { return factorBand(*this); }

void Band::solve(std::span<double> x) const {
  const Band& lower = *this;
  for (int row = 0; row < order_; ++row) {
    double rest = x[row];
    for (int column = firstColumn(row); column < row; ++column) rest -= lower[row][column] * x[column];
    x[row] = rest / lower[row][row];
  }
  for (int row = order_ - 1; row >= 0; --row) {
    const double solved = x[row] /= lower[row][row];
    for (int column = firstColumn(row); column < row; ++column) x[column] -= lower[row][column] * solved;
  }
}

Matrix Band::inverseColumns(int first, int step) const {
  const Band& lower = *this;
  Matrix inverse(order_, (order_ - first + step - 1) / step);
  for (int top = 0; top < order_; top += Matrix::blockRows) {
    const int end = std::min(top + Matrix::blockRows, order_);
    const int started = (end - first + step - 1) / step;
    const int from = firstColumn(top);
    for (int column = 0; column < started; column += Matrix::blockColumns) {
      multiplyBlock({lower[top] + from, lower[top + 1] - lower[top], 1}, inverse[from] + column, top - from,
                    inverse.stride(), inverse[top] + column);
    }
    for (int row = top; row < end; ++row) {
      double* sums = inverse[row];
      if (row % step == first) sums[row / step] -= 1;
      for (int above = top; above < row; ++above) {
        const double entry = lower[row][above];
        for (int column = 0; column < started; ++column) sums[column] += entry * inverse[above][column];
      }
      const double scale = -1 / lower[row][row];
      for (int column = 0; column < started; ++column) sums[column] *= scale;
    }
  }
  return inverse;
}

Matrix gram(const Matrix& z, int step) {
  Matrix product(z.columns(), z.columns());
  for (int row = 0; row < z.columns(); row += Matrix::blockRows) {
    const int top = row * step;
    for (int column = 0; column <= row; column += Matrix::blockColumns)
      multiplyBlock({z[top] + row, 1, z.stride()}, z[top] + column, z.rows() - top, z.stride(), product[row] + column);
  }
  for (int row = 0; row < z.columns(); ++row) {
    for (int column = 0; column < row; ++column) product[column][row] = product[row][column];
  }
  return product;
}

// With C = L L^T, the polar decomposition L^-1 = U Q has the root as its symmetric factor. Unlike an
// eigen-decomposition of C, this works with only the square root of its condition number.
std::optional<Matrix> inverseRoot(const Matrix& covariance) {
  const int order = covariance.rows();
  Band lower(order, order - 1);
  for (int row = 0; row < order; ++row) std::copy_n(covariance[row], row + 1, lower[row]);
  if (!lower.factor()) return std::nullopt;
  const Matrix inverse = lower.inverseColumns(0, 1);

  Matrix unitary = inverse;
  Matrix square = gram(inverse, 1);
  PolarSchedule schedule(1 / largestRowSum(covariance), largestRowSum(square));
  while (true) {
    const PolarStep step = schedule.next();
    for (int row = 0; row < order; ++row) {
      for (int column = 0; column < order; ++column) square[row][column] *= step.slope;
      square[row][row] += step.constant;
    }
    unitary = multiply({unitary[0], unitary.stride(), 1}, square);
    if (schedule.isDone()) return multiply({unitary[0], 1, unitary.stride()}, inverse);
    square = gram(unitary, 0);
  }
}

}  // namespace penstock::spectro
