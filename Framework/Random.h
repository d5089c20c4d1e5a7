#pragma once

#include <cstdint>

namespace penstock {

// In [0, 1), and a function of its arguments alone, so data can be made in any order. The mixing is SplitMix64's.
constexpr double uniformAt(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15 + seed * 0xD1B54A32D192ED03;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return static_cast<double>(static_cast<std::int64_t>((bits ^ (bits >> 31)) >> 11)) * 0x1p-53;
}

}  // namespace penstock
