#include "Plugins/Linalg/Arrays/Array.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cmath>
#include <fstream>

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "Framework/Text.h"

namespace penstock::linalg {

void requireHostMemory(std::size_t bytes) {
  constexpr std::size_t negligible = 16 << 20;
  if (bytes < negligible) return;
  std::size_t available = 0;
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (std::size_t kibibytes = 0; (word == "MemAvailable:" || word == "SwapFree:") && info >> kibibytes)
      available += kibibytes * 1024;
  }
  if (std::size_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    available = std::min(available, limit);
  if (available == 0 || bytes <= available) return;
  throw Error(fmt::format("it needs {} of host memory, and {} is free; make the problem smaller", formatBytes(bytes),
                          formatBytes(available)));
}

std::shared_ptr<std::byte> allocateZeros(std::size_t bytes) {
  requireHostMemory(bytes);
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

std::optional<std::pair<std::int64_t, std::int64_t>> findNonFinite(const MatrixView& matrix) {
  constexpr std::int64_t wordsForTask = 1 << 18;
  if (matrix.empty()) return std::nullopt;
  const std::int64_t length = matrix.lineLength();
  const std::int64_t linesForTask = wordsForTask / length + 1;
  std::vector<std::optional<std::pair<std::int64_t, std::int64_t>>> found(matrix.lines() / linesForTask + 1);
  parallelFor(found.size(), [&](std::int64_t task) {
    withReal(matrix.precision, [&]<class Real>(Real) {
      const std::int64_t end = std::min((task + 1) * linesForTask, matrix.lines());
      for (std::int64_t line = task * linesForTask; line < end && !found[task]; ++line) {
        const Real* words = matrix.as<Real>() + line * matrix.leading;
        const std::int64_t word = std::find_if(words, words + length, [](Real x) { return !std::isfinite(x); }) - words;
        if (word < length) found[task] = matrix.byColumn() ? std::pair(word, line) : std::pair(line, word);
      }
    });
  });
  std::erase(found, std::nullopt);
  return found.empty() ? std::nullopt : found.front();
}

}  // namespace penstock::linalg
