#pragma once

// The little linear algebra that a patch needs. Its matrices are so small that LAPACK's overheads and threads would
// cost more than its kernels save.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace penstock::spectro {

// Row by row, and padded with zeros to whole blocks.
class Matrix {
 public:
  static constexpr int blockRows = 4;
  static constexpr int blockColumns = 8;

  Matrix(int rows, int columns)
      : rows_(rows),
        columns_(columns),
        stride_((columns + blockColumns - 1) / blockColumns * blockColumns),
        values_(static_cast<std::size_t>((rows + blockRows - 1) / blockRows * blockRows) * stride_) {}

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  std::ptrdiff_t stride() const { return stride_; }
  double* operator[](int row) { return values_.data() + row * stride_; }
  const double* operator[](int row) const { return values_.data() + row * stride_; }

 private:
  int rows_;
  int columns_;
  std::ptrdiff_t stride_;
  std::vector<double> values_;
};

// The lower triangle of a symmetric banded matrix, or its Cholesky factor.
class Band {
 public:
  Band(int order, int bandwidth)
      : order_(order), bandwidth_(bandwidth), values_(order + Matrix::blockRows, bandwidth + Matrix::blockRows) {}

  int order() const { return order_; }
  int firstColumn(int row) const { return row > bandwidth_ ? row - bandwidth_ : 0; }
  // Indexed by column, up to the diagonal. A few zeros to the left of the band can be read too.
  double* operator[](int row) { return values_[row] + (bandwidth_ + Matrix::blockRows - 1 - row); }
  const double* operator[](int row) const { return values_[row] + (bandwidth_ + Matrix::blockRows - 1 - row); }

  // False if the matrix is not positive definite.
  bool factor();

  // These are for the factor L. The first replaces x by (L L^T)^-1 x.
  void solve(std::span<double> x) const;
  // Of L^-1, the columns first, first + step and so on.
  Matrix inverseColumns(int first, int step) const;

 private:
  int order_;
  int bandwidth_;
  Matrix values_;
};

// Z^T Z, where column c of Z is zero above the row c * step.
Matrix gram(const Matrix& z, int step);

// The symmetric C^(-1/2), if C is positive definite.
std::optional<Matrix> inverseRoot(const Matrix& covariance);

}  // namespace penstock::spectro
