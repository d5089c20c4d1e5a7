#pragma once

// The fit's transcendental functions. They use only + - * / and the square root, which the CPU and the GPU round alike;
// the two maths libraries do not. Each is good to a few units in the last place of a double.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>

#include "Framework/Portable.h"

namespace penstock::pixel::tracking {

// 1 + w/3 + w^2/5 + ..., for |w| up to 0.04. Times t it is atanh(t) for w = t^2, and atan(t) for w = -t^2.
PENSTOCK_HOST_DEVICE inline double oddReciprocalSeries(double w) {
  // Two interleaved sums halve the chain of dependent operations.
  const double w2 = w * w;
  const double odd = 1. / 3 + w2 * (1. / 7 + w2 * (1. / 11 + w2 * (1. / 15 + w2 * (1. / 19))));
  const double even = 1. / 5 + w2 * (1. / 9 + w2 * (1. / 13 + w2 * (1. / 17 + w2 * (1. / 21))));
  return 1 + (w * odd + w2 * even);
}

// NaN if both are zero.
PENSTOCK_HOST_DEVICE inline double portableAtan2(double y, double x) {
  constexpr double pi = std::numbers::pi;
  constexpr double tanEighthPi = 0.41421356237309503;
  const bool steep = fabs(y) > fabs(x);
  const double across = steep ? fabs(x) : fabs(y);
  const double along = steep ? fabs(y) : fabs(x);
  // Turn back by the nearest of 0, pi/8 and pi/4, which leaves at most pi/16.
  const bool pastFirst = across > 0.1989 * along;
  const bool pastSecond = across > 0.6682 * along;
  const double turn = pastSecond ? pi / 4 : pastFirst ? pi / 8 : 0;
  const double tanTurn = pastSecond ? 1 : pastFirst ? tanEighthPi : 0;
  const double rest = (across - tanTurn * along) / (along + tanTurn * across);
  const double inOctant = turn + rest * oddReciprocalSeries(-rest * rest);
  const double inQuadrant = steep ? pi / 2 - inOctant : inOctant;
  return copysign(x < 0 ? pi - inQuadrant : inQuadrant, y);
}

// NaN unless `value` is a positive normal number.
PENSTOCK_HOST_DEVICE inline double portableLog(double value) {
  using Double = std::numeric_limits<double>;
  if (!(value >= Double::min() && value <= Double::max())) return Double::quiet_NaN();
  constexpr std::int64_t bitsOfRootHalf = 0x3FE6A09E667F3BCD;
  constexpr int fractionBits = Double::digits - 1;
  std::int64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  const std::int64_t exponent = (bits - bitsOfRootHalf) >> fractionBits;
  bits -= exponent << fractionBits;
  double nearOne = 0;  // from sqrt(1/2) to sqrt(2)
  memcpy(&nearOne, &bits, sizeof bits);
  const double ratio = (nearOne - 1) / (nearOne + 1);
  return static_cast<std::int32_t>(exponent) * std::numbers::ln2 + 2 * ratio * oddReciprocalSeries(ratio * ratio);
}

PENSTOCK_HOST_DEVICE inline double portableAsinh(double value) {
  const double cosh = sqrt(1 + value * value);
  if (fabs(value) > 0.2) return copysign(portableLog(fabs(value) + cosh), value);
  const double tanh = value / cosh;
  return tanh * oddReciprocalSeries(tanh * tanh);
}

}  // namespace penstock::pixel::tracking
