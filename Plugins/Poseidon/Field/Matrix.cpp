#include "Plugins/Poseidon/Field/Matrix.h"

#include "Framework/Error.h"

namespace penstock::poseidon {

Vector operator*(const Matrix& matrix, const Vector& vector) {
  Vector product;
  for (const Vector& row : matrix) product.push_back(dot(row, vector));
  return product;
}

Matrix operator*(const Matrix& left, const Matrix& right) {
  const Matrix columns = transposed(right);
  Matrix product;
  for (const Vector& row : left) product.push_back(columns * row);
  return product;
}

Matrix transposed(const Matrix& matrix) {
  Matrix columns(matrix.front().size());
  for (const Vector& row : matrix) {
    for (std::size_t column = 0; column < row.size(); ++column) columns[column].push_back(row[column]);
  }
  return columns;
}

// Gauss-Jordan elimination, with the identity beside the matrix.
Matrix inverted(Matrix matrix) {
  const std::size_t size = matrix.size();
  for (std::size_t row = 0; row < size; ++row) {
    matrix[row].resize(2 * size);
    matrix[row][size + row] = Element(1);
  }
  for (std::size_t column = 0; column < size; ++column) {
    std::size_t pivot = column;
    while (pivot < size && matrix[pivot][column] == Element()) ++pivot;
    if (pivot == size) throw Error("a matrix of the hash has no inverse");
    matrix[column].swap(matrix[pivot]);
    const Element scale = matrix[column][column].inverse();
    for (Element& entry : matrix[column]) entry = entry * scale;
    for (std::size_t row = 0; row < size; ++row) {
      if (row == column) continue;
      const Element factor = matrix[row][column];
      for (std::size_t entry = column; entry < 2 * size; ++entry) {
        matrix[row][entry] = matrix[row][entry] - factor * matrix[column][entry];
      }
    }
  }
  for (Vector& row : matrix) row.erase(row.begin(), row.begin() + static_cast<std::ptrdiff_t>(size));
  return matrix;
}

}  // namespace penstock::poseidon
