#pragma once

#include <array>
#include <cstdint>

namespace penstock::linalg {

// The memory that a strided array takes. It spans less than 2^60 bytes.
struct Footprint {
  struct Axis {
    std::int64_t stride = 0;  // in words, and not negative
    std::int64_t length = 1;
  };

  const void* start;
  std::int64_t wordBytes;
  std::array<Axis, 3> axes;

  // From its first byte to past its last. It is checked against the limit, so it has to hold any size.
  long double bytes() const;
  bool isWithinLimit() const { return bytes() < 0x1p60; }
  // Whether each axis steps over all that the ones with a smaller stride span.
  bool isNested() const;
};

// Exactly: arrays that interleave, as the components of a field do, share no byte.
bool shareMemory(const Footprint& one, const Footprint& other);

}  // namespace penstock::linalg
