#pragma once

#include <cstddef>
#include <cstdint>

namespace penstock::linalg {

enum class Precision : std::uint8_t { Float32, Float64 };

constexpr std::size_t wordBytes(Precision precision) { return precision == Precision::Float32 ? 4 : 8; }
constexpr double roundingUnit(Precision precision) { return precision == Precision::Float32 ? 0x1p-24 : 0x1p-53; }
constexpr const char* nameOf(Precision precision) { return precision == Precision::Float32 ? "float32" : "float64"; }

template <class Real>
inline constexpr Precision precisionOf = sizeof(Real) == 4 ? Precision::Float32 : Precision::Float64;

// Calls `work` with a float or a double, for the sake of its type.
template <class Work>
auto withReal(Precision precision, Work&& work) {
  return precision == Precision::Float32 ? work(float{}) : work(double{});
}

// Of a library's two functions, the one for this type.
template <class Real, class Single, class Double>
auto choose(Single* forFloat, Double* forDouble) {
  if constexpr (precisionOf<Real> == Precision::Float32) {
    return forFloat;
  } else {
    return forDouble;
  }
}

}  // namespace penstock::linalg
