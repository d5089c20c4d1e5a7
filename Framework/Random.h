#pragma once

#include <cstdint>
#include <random>

namespace penstock {

// In [0, 1), and a function of its arguments alone, so data can be made in any order. The mixing is SplitMix64's.
constexpr double uniformAt(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15 + seed * 0xD1B54A32D192ED03;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return static_cast<double>(static_cast<std::int64_t>((bits ^ (bits >> 31)) >> 11)) * 0x1p-53;
}

// A sequence of draws that, unlike those of the standard distributions, is the same with every standard library.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream);

  double uniform(double least, double most);
  std::uint32_t below(std::uint32_t end);
  double normal(double width);
  double exponential(double mean);
  double gamma(double shape, double mean);
  std::uint32_t poisson(double mean);

 private:
  std::mt19937_64 engine_;
};

}  // namespace penstock
