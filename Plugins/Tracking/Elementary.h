#pragma once

// The fit's transcendental functions. They use only + - * / and the square root, which the CPU and the GPU round alike;
// the two maths libraries do not. Each is good to a few units in the last place of a double.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "CUDACore/Arithmetic.h"

namespace penstock::tracking {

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
  const double rest = gpu::divide(across - tanTurn * along, along + tanTurn * across);
  const double inOctant = turn + rest * oddReciprocalSeries(-rest * rest);
  const double inQuadrant = steep ? pi / 2 - inOctant : inOctant;
  return copysign(x < 0 ? pi - inQuadrant : inQuadrant, y);
}

// NaN unless `value` is a positive normal number.
PENSTOCK_HOST_DEVICE inline double portableLog(double value) {
  using Double = std::numeric_limits<double>;
  constexpr int fractionBits = Double::digits - 1;
  constexpr std::uint64_t bitsOfOne = 0x3FF0000000000000;
  constexpr std::uint64_t bitsOfRootHalf = 0x3FE6A09E667F3BCD;
  constexpr double wholeNumbersFrom = 0x1p52;  // its last bits are a whole number, which spares a conversion
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t biasedExponent = (bits + (bitsOfOne - bitsOfRootHalf)) >> fractionBits;
  const double exponent = std::bit_cast<double>(std::bit_cast<std::uint64_t>(wholeNumbersFrom) + biasedExponent) -
                          (wholeNumbersFrom + (Double::max_exponent - 1));
  const auto nearOne = std::bit_cast<double>(bits + bitsOfOne - (biasedExponent << fractionBits));  // up to sqrt(2)
  const double ratio = gpu::divide(nearOne - 1, nearOne + 1);
  const double logarithm = exponent * std::numbers::ln2 + 2 * ratio * oddReciprocalSeries(ratio * ratio);
  return value >= Double::min() && value <= Double::max() ? logarithm : Double::quiet_NaN();
}

PENSTOCK_HOST_DEVICE inline double portableAsinh(double value) {
  const double cosh = gpu::squareRoot(1 + value * value);
  const double tanh = gpu::divide(value, cosh);
  return fabs(value) > 0.2 ? copysign(portableLog(fabs(value) + cosh), value) : tanh * oddReciprocalSeries(tanh * tanh);
}

}  // namespace penstock::tracking
