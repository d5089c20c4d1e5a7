#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "Plugins/Linalg/Dense/MatrixView.h"

namespace penstock::linalg {

// Throws Error unless this much is free, in the machine and in its container. The system would promise more, and kill
// the job once it is used.
void requireHostMemory(std::size_t bytes);
// Zeros that take memory only where they are written. Throws Error if there is too little.
std::shared_ptr<std::byte> allocateZeros(std::size_t bytes);

// A vector or a matrix in host memory, as a product. Copies share the numbers.
struct Array {
  std::string name;  // for messages
  std::shared_ptr<std::byte> storage;
  MatrixView view;  // without gaps; a vector is one column
  bool isVector = false;

  static Array zeros(std::int64_t rows, std::int64_t columns, Order order, Precision precision);
  static Array zerosLike(const Array& other);

  std::size_t bytes() const { return view.lines() * view.lineBytes(); }
  // As NumPy writes it.
  std::string shape() const;
};

// The row and column of an entry that is NaN or infinite: the first in memory.
std::optional<std::pair<std::int64_t, std::int64_t>> findNonFinite(const MatrixView& matrix);

}  // namespace penstock::linalg
