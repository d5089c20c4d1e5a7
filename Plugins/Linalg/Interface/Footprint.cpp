#include "Plugins/Linalg/Interface/Footprint.h"

#include <algorithm>
#include <functional>
#include <map>

namespace penstock::linalg {
namespace {

// How many times each stride may be taken, the longest first.
using StrideCounts = std::map<std::int64_t, std::int64_t, std::greater<>>;

// Whether those from `next` on, which reach `reach` together, can add up to `distance`.
bool addUpTo(StrideCounts::const_iterator next, std::int64_t reach, std::int64_t distance) {
  if (distance == 0) return true;
  const auto [stride, most] = *next;
  reach -= stride * most;
  for (std::int64_t count = std::min(most, distance / stride); count >= 0 && distance - count * stride <= reach;
       --count) {
    if (addUpTo(std::next(next), reach, distance - count * stride)) return true;
  }
  return false;
}

}  // namespace

long double Footprint::bytes() const {
  long double words = 1;
  for (const Axis& axis : axes) {
    if (axis.length == 0) return 0;
    words += static_cast<long double>(axis.stride) * (axis.length - 1);
  }
  return words * wordBytes;
}

bool Footprint::isNested() const {
  auto sorted = axes;
  std::ranges::sort(sorted, {}, &Axis::stride);
  long double span = 1;
  for (const Axis& axis : sorted) {
    if (axis.length > 1 && axis.stride < span) return false;
    span += static_cast<long double>(axis.stride) * (axis.length - 1);
  }
  return true;
}

// They share a byte if steps forwards from the first byte of one meet steps backwards from the last of the other.
bool shareMemory(const Footprint& one, const Footprint& other) {
  const auto oneBytes = static_cast<std::int64_t>(one.bytes());
  const auto otherBytes = static_cast<std::int64_t>(other.bytes());
  const std::int64_t reach = oneBytes + otherBytes - 2;
  const std::int64_t distance =
      reinterpret_cast<std::intptr_t>(other.start) - reinterpret_cast<std::intptr_t>(one.start) + otherBytes - 1;
  if (oneBytes == 0 || otherBytes == 0 || distance < 0 || distance > reach) return false;
  StrideCounts strides{{1, one.wordBytes + other.wordBytes - 2}};
  for (const Footprint* array : {&one, &other}) {
    for (const auto [stride, length] : array->axes) {
      if (stride > 0 && length > 1) strides[stride * array->wordBytes] += length - 1;
    }
  }
  return addUpTo(strides.begin(), reach, distance);
}

}  // namespace penstock::linalg
