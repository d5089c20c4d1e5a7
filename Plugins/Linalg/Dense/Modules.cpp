#include <fmt/format.h>

#include <cmath>

#include "Framework/Agreement.h"
#include "Framework/WorkModule.h"
#include "Plugins/Linalg/Arrays/Array.h"
#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "Plugins/Linalg/Dense/HostCopy.h"

namespace penstock::linalg {

// The entries of a result that depend on the most of its input, for `penstock validate`.
PENSTOCK_COLLECTION(MatrixSample, (double, diagonal, ""), (double, last_row, ""));
PENSTOCK_AGREEMENT(MatrixSample, .tolerances = {{.absolute = 1e-4, .relative = 1e-4}});

namespace {

// Whether there is a number other than zero below the diagonal. Most matrices have one in their first lines.
bool hasEntriesBelow(const MatrixView& matrix) {
  for (std::int64_t line = 0; line < matrix.rows; ++line) {
    const std::int64_t end = matrix.byColumn() ? matrix.rows : line;
    for (std::int64_t word = matrix.byColumn() ? line + 1 : 0; word < end; ++word) {
      if (std::abs(entryOf(matrix, std::max(line, word), std::min(line, word))) > 0) return true;
    }
  }
  return false;
}

class DenseModule : public WorkModule {
 protected:
  virtual Array compute(const Event& event, const Array& matrix, DenseSolver& solver) const = 0;

  void work(Event& event, const DeviceChoice& devices) const override {
    const Array& matrix = event.get(matrix_);
    if (matrix.isVector || matrix.view.rows != matrix.view.columns) {
      throw Error(fmt::format("{} must be a square matrix, but it has the shape {}", matrix.name, matrix.shape()));
    }
    if (!hasEntriesBelow(lowerView(matrix)) && hasEntriesBelow(lowerView(matrix).transposed())) {
      throw Error(fmt::format("{} is {} triangular, and its {} triangle was asked for; {} --upper (the key `upper`)",
                              matrix.name, *upper_ ? "lower" : "upper", *upper_ ? "upper" : "lower",
                              *upper_ ? "leave out" : "add"));
    }
    Array result = compute(event, matrix, *makeDenseSolver({devices, *tile_}));
    sample(result.view.rows == result.view.columns ? lowerView(result) : result.view, event);
    event.put(result_, std::move(result));
  }

  // A NaN or an infinity anywhere in a triangle reaches the diagonal of its factor and of its product.
  static MatrixView diagonalOf(const Array& square) {
    return {square.view.data, 1, square.view.rows, square.view.leading + 1, Order::ByColumn, square.view.precision};
  }

  static void requireFinite(const MatrixView& numbers) {
    if (!findNonFinite(numbers)) return;
    throw Error("the result has NaN or an infinity; look for one in the input, or use float64");
  }

  Triangle triangle() const { return *upper_ ? Triangle::Upper : Triangle::Lower; }
  MatrixView lowerView(const Array& array) const { return array.view.withLower(triangle()); }

  // Zeros, or if it keeps the other triangle, a copy.
  static Array resultFor(const Array& matrix, bool keepsOtherTriangle) {
    Array result = Array::zerosLike(matrix);
    if (keepsOtherTriangle) copyOnHost(matrix.view, result.view, Part::All);
    return result;
  }

 private:
  void sample(const MatrixView& result, Event& event) const {
    auto& out = event.create(sample_, result.empty() ? 0 : result.rows);
    for (std::size_t row = 0; row < out.size; ++row) {
      const std::int64_t column = static_cast<std::int64_t>(row) % result.columns;
      out.diagonal[row] = entryOf(result, row, column);
      out.last_row[row] = entryOf(result, result.rows - 1, column);
    }
  }

  HostInput<Array> matrix_{this, "matrix", "A square matrix, of which one triangle is read"};
  HostOutput<Array> result_{this, "result", "In the precision and order of the input"};
  HostOutput<MatrixSample> sample_{this, "sample", "Some entries of the result, to compare"};
  Parameter<bool> upper_{this, "upper", false, "Use the upper triangle and not the lower"};
  Parameter<std::int64_t> tile_{this, "tile", 0, "Order of a tile on a GPU; 0 lets the memory choose", Range{0, 32768}};
};

constexpr const char* keepingHelp = "Copy the input's other triangle to the result, in place of zeros";

class Potrf : public DenseModule {
  Array compute(const Event& /*event*/, const Array& matrix, DenseSolver& solver) const override {
    Array factor = resultFor(matrix, *keepsOtherTriangle_);
    const std::int64_t badMinor = solver.potrf(lowerView(matrix), lowerView(factor), nullptr);
    if (badMinor != 0) {
      throw Error(
          fmt::format("{} is not positive definite: its leading minor of order {} is the first that fails. Only its {} "
                      "triangle was read; look for NaN there, or add a little to the diagonal",
                      matrix.name, badMinor, triangle() == Triangle::Lower ? "lower" : "upper"));
    }
    requireFinite(diagonalOf(factor));
    return factor;
  }

  Parameter<bool> keepsOtherTriangle_{this, "keep_other_triangle", false, keepingHelp};
};
PENSTOCK_REGISTER(Potrf, "The Cholesky factor of a matrix that may be larger than the GPU: A = L L^T, or U^T U");

class Lauum : public DenseModule {
  Array compute(const Event& /*event*/, const Array& matrix, DenseSolver& solver) const override {
    Array product = resultFor(matrix, *keepsOtherTriangle_ || *writesOpposite_);
    solver.lauum(lowerView(matrix), *writesOpposite_ ? lowerView(product).transposed() : lowerView(product), nullptr);
    requireFinite(diagonalOf(product));
    return product;
  }

  Parameter<bool> keepsOtherTriangle_{this, "keep_other_triangle", false, keepingHelp};
  Parameter<bool> writesOpposite_{this, "write_opposite", false,
                                  "Put the product in the other triangle, and keep the factor but for its diagonal"};
};
PENSTOCK_REGISTER(Lauum, "One triangle of L^T L, or of U U^T, for a matrix that may be larger than the GPU");

class Trsm : public DenseModule {
  Array compute(const Event& event, const Array& matrix, DenseSolver& solver) const override {
    const Array& b = event.get(rightHandSide_);
    if (b.view.rows != matrix.view.rows || b.view.precision != matrix.view.precision) {
      throw Error(fmt::format("{} must have {} rows of {}, as {} has, but it has the shape {} and is {}", b.name,
                              matrix.view.rows, nameOf(matrix.view.precision), matrix.name, b.shape(),
                              nameOf(b.view.precision)));
    }
    for (std::int64_t row = 0; row < matrix.view.rows; ++row) {
      if (const double entry = entryOf(matrix.view, row, row); entry != 0 && std::isfinite(entry)) continue;
      throw Error(fmt::format("{} is singular: entry {} of its diagonal, counting from 1, is zero or not finite",
                              matrix.name, row + 1));
    }
    Array x = Array::zerosLike(b);
    solver.trsm(*alpha_, *transposes_ ? matrix.view.transposed() : matrix.view,
                *transposes_ ? opposite(triangle()) : triangle(), b.view, x.view, nullptr);
    requireFinite(x.view);
    return x;
  }

  HostInput<Array> rightHandSide_{this, "right_hand_side", "B: a vector, or a matrix in either order"};
  Parameter<bool> transposes_{this, "transpose", false, "Solve with the transpose of the triangle"};
  Parameter<double> alpha_{this, "alpha", 1, "What to multiply B by"};
};
PENSTOCK_REGISTER(Trsm, "Solves T X = alpha B for a triangle T that may be larger than the GPU");

}  // namespace
}  // namespace penstock::linalg
