#include "Plugins/Linalg/Arrays/Array.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include "Framework/Error.h"

namespace penstock::linalg {

std::shared_ptr<std::byte> allocateZeros(std::size_t bytes) {
  const std::size_t length = std::max<std::size_t>(bytes, 1);
  void* memory = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error(fmt::format("this machine cannot give {} bytes of memory for an array", bytes));
  madvise(memory, length, MADV_HUGEPAGE);  // only a hint: a tile has a short stretch of thousands of lines
  return {static_cast<std::byte*>(memory), [length](std::byte* unused) { munmap(unused, length); }};
}

Array Array::zeros(std::int64_t rows, std::int64_t columns, Order order, Precision precision) {
  Array array{"a result", nullptr, {nullptr, rows, columns, 0, order, precision}};
  array.view.leading = std::max<std::int64_t>(1, array.view.lineLength());
  array.storage = allocateZeros(array.bytes());
  array.view.data = array.storage.get();
  return array;
}

Array Array::zerosLike(const Array& other) {
  Array array = zeros(other.view.rows, other.view.columns, other.view.order, other.view.precision);
  array.isVector = other.isVector;
  return array;
}

std::string Array::shape() const {
  return isVector ? fmt::format("({},)", view.rows) : fmt::format("({}, {})", view.rows, view.columns);
}

}  // namespace penstock::linalg
