#include "Plugins/Linalg/Dense/HostCopy.h"

#include <cstring>

#include "Framework/Parallel.h"

namespace penstock::linalg {
namespace {

// Words `begin` to `end` of one line of `to`.
void copyStretch(const MatrixView& from, const MatrixView& to, std::int64_t line, std::int64_t begin,
                 std::int64_t end) {
  if (from.order != to.order) {
    return withReal(to.precision, [&]<class Real>(Real) {
      for (std::int64_t word = begin; word < end; ++word) {
        to.as<Real>()[line * to.leading + word] = from.as<Real>()[word * from.leading + line];
      }
    });
  }
  if (from.data == to.data) return;
  const std::size_t skipped = begin * wordBytes(to.precision);
  std::byte* target = to.data + line * to.pitch() + skipped;
  const std::byte* source = from.data + line * from.pitch() + skipped;
  const std::size_t bytes = (end - begin) * wordBytes(to.precision);
  if (from.memory != to.memory) return copyPastCaches({source, bytes}, target);
  std::memcpy(target, source, bytes);
}

}  // namespace

void copyOnHost(const MatrixView& from, const MatrixView& to, Part part, std::int64_t firstLine) {
  if (to.empty()) return;
  constexpr std::size_t bytesForTask = std::size_t{128} << 10;
  const auto linesForTask = static_cast<std::int64_t>(std::max<std::size_t>(1, bytesForTask / to.lineBytes()));
  const std::size_t word = wordBytes(to.precision);
  parallelFor((to.lines() + linesForTask - 1) / linesForTask, [&](std::size_t task) {
    const std::int64_t first = static_cast<std::int64_t>(task) * linesForTask;
    for (std::int64_t line = first; line < std::min(first + linesForTask, to.lines()); ++line) {
      const std::int64_t begin = part != Part::All && to.byColumn() ? firstLine + line : 0;
      const std::int64_t end = part != Part::All && !to.byColumn() ? firstLine + line + 1 : to.lineLength();
      copyStretch(from, to, line, begin, end);
      if (part != Part::LowerAndZeros) continue;
      std::memset(to.data + line * to.pitch(), 0, begin * word);
      std::memset(to.data + line * to.pitch() + end * word, 0, (to.lineLength() - end) * word);
    }
  });
}

}  // namespace penstock::linalg
