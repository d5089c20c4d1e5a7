#pragma once

// Quick functions in single precision. They use only + - * /, fmaf and comparisons, which the CPU and the GPU round
// alike.

#include <bit>
#include <cmath>
#include <cstdint>

#include "Framework/Portable.h"

namespace penstock::tracking {

inline constexpr float fullTurn = 6.2831853F;

PENSTOCK_HOST_DEVICE inline float squared(float value) { return value * value; }
PENSTOCK_HOST_DEVICE inline float larger(float left, float right) { return left > right ? left : right; }
PENSTOCK_HOST_DEVICE inline float smaller(float left, float right) { return left < right ? left : right; }

// NaN gives `least`, so that the result can be made an integer on either back end.
PENSTOCK_HOST_DEVICE inline float clamped(float value, float least, float most) {
  return smaller(larger(value, least), most);
}

// Good to 0.0001. What is not positive, or NaN, counts as very small.
PENSTOCK_HOST_DEVICE inline float quickLog(float value) {
  constexpr std::int32_t bitsOfRootHalf = 0x3F3504F3;
  const auto bits = std::bit_cast<std::int32_t>(clamped(value, 1e-30F, 1e30F));
  const std::int32_t exponent = (bits - bitsOfRootHalf) >> 23;
  const float x = std::bit_cast<float>(bits - exponent * (1 << 23)) - 1;
  return static_cast<float>(exponent) * 0.69314718F +
         x * (0.999887F + x * (-0.499699F + x * (0.338227F + x * (-0.272259F + x * 0.176588F))));
}

// Good to 0.031, for a positive number.
PENSTOCK_HOST_DEVICE inline float crudeLog(float value) {
  return fmaf(static_cast<float>(std::bit_cast<std::int32_t>(value)), 0.69314718F / (1 << 23), -88.F);
}

// By two of Newton's steps, for a number from 1e-30 to 1e30. Good to 0.00001 of the result.
PENSTOCK_HOST_DEVICE inline float quickInverse(float value) {
  auto result = std::bit_cast<float>(0x7EF311C7U - std::bit_cast<std::uint32_t>(value));
  for (int step = 0; step < 2; ++step) result *= fmaf(-value, result, 2);
  return result;
}

// Likewise.
PENSTOCK_HOST_DEVICE inline float quickInverseRoot(float value) {
  auto result = std::bit_cast<float>(0x5F375A86U - (std::bit_cast<std::uint32_t>(value) >> 1));
  for (int step = 0; step < 2; ++step) result *= fmaf(-0.5F * value * result, result, 1.5F);
  return result;
}

// The direction of (x, y) in turns, from 0 to 1. Good to 0.00002 rad.
PENSTOCK_HOST_DEVICE inline float turnsOf(float x, float y) {
  const float ratio = smaller(fabsf(x), fabsf(y)) / larger(larger(fabsf(x), fabsf(y)), 1e-30F);
  const float w = ratio * ratio;
  const float angle = ratio * (0.999866F + w * (-0.3302995F + w * (0.180141F + w * (-0.085133F + w * 0.0208351F))));
  const float inOctant = angle * (1 / fullTurn);
  const float inQuadrant = fabsf(y) > fabsf(x) ? 0.25F - inOctant : inOctant;
  const float inHalf = x < 0 ? 0.5F - inQuadrant : inQuadrant;
  return clamped(y < 0 ? 1 - inHalf : inHalf, 0, 0.99999994F);
}

// atan(x) / x from w = x^2, by its continued fraction. Good to 0.00001 up to x = 1, and to 0.002 up to 2.
PENSTOCK_HOST_DEVICE inline float arctangentRatio(float w) {
  return (15015 + w * (19250 + w * (5943 + w * 256))) / (15015 + w * (24255 + w * (11025 + w * 1225)));
}

// tan(x) / x from w = x^2, likewise. Good to 0.000001 up to x = 1.
PENSTOCK_HOST_DEVICE inline float tangentRatio(float w) { return (945 + w * (w - 105)) / (945 + w * (15 * w - 420)); }

}  // namespace penstock::tracking
