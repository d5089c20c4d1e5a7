#pragma once

#include <algorithm>

#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

enum class Order : std::uint8_t { ByColumn, ByRow };  // Fortran's and C's
enum class Triangle : std::uint8_t { Lower, Upper };  // with the diagonal
enum class Memory : std::uint8_t { Host, Pinned, Device };

constexpr Triangle opposite(Triangle triangle) {
  return triangle == Triangle::Lower ? Triangle::Upper : Triangle::Lower;
}

// A matrix in memory that someone else owns. A line is what is contiguous: a column, or in C's order a row.
struct MatrixView {
  std::byte* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t leading = 0;  // words from one line to the next
  Order order = Order::ByColumn;
  Precision precision = Precision::Float64;
  Memory memory = Memory::Host;

  bool byColumn() const { return order == Order::ByColumn; }
  bool empty() const { return rows == 0 || columns == 0; }
  std::int64_t lines() const { return byColumn() ? columns : rows; }
  std::int64_t lineLength() const { return byColumn() ? rows : columns; }
  std::size_t lineBytes() const { return lineLength() * wordBytes(precision); }
  std::size_t pitch() const { return leading * wordBytes(precision); }
  // What a triangle of this matrix is to a library that takes the lines for columns.
  Triangle asStored(Triangle triangle) const { return byColumn() ? triangle : opposite(triangle); }

  std::byte* address(std::int64_t row, std::int64_t column) const {
    return data + (byColumn() ? column * leading + row : row * leading + column) * wordBytes(precision);
  }
  template <class Real>
  Real* as() const {
    return reinterpret_cast<Real*>(data);
  }
  template <class Real>
  Real& at(std::int64_t row, std::int64_t column) const {
    return *reinterpret_cast<Real*>(address(row, column));
  }

  MatrixView transposed() const {
    return {data, columns, rows, leading, byColumn() ? Order::ByRow : Order::ByColumn, precision, memory};
  }
  // The same shape in the same memory.
  MatrixView inOtherOrder() const { return {data, rows, columns, leading, transposed().order, precision, memory}; }
  // The view in which `triangle` of this matrix is the lower one.
  MatrixView withLower(Triangle triangle) const { return triangle == Triangle::Lower ? *this : transposed(); }
  // It is cut off at the matrix's edges.
  MatrixView block(std::int64_t row, std::int64_t column, std::int64_t height, std::int64_t width) const {
    MatrixView part = *this;
    part.data = address(row, column);
    part.rows = std::min(height, rows - row);
    part.columns = std::min(width, columns - column);
    return part;
  }
  // The same shape and order in other memory.
  MatrixView movedTo(std::byte* place, std::int64_t newLeading, Memory kind) const {
    return {place, rows, columns, newLeading, order, precision, kind};
  }
};

// For loops that are not hot.
inline double entryOf(const MatrixView& matrix, std::int64_t row, std::int64_t column) {
  return withReal(matrix.precision, [&]<class Real>(Real) -> double { return matrix.at<Real>(row, column); });
}

inline void setEntry(const MatrixView& matrix, std::int64_t row, std::int64_t column, double value) {
  withReal(matrix.precision, [&]<class Real>(Real) { matrix.at<Real>(row, column) = static_cast<Real>(value); });
}

}  // namespace penstock::linalg
