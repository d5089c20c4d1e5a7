#pragma once

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>
#include <cstdint>
#include <random>

namespace penstock::pixel::simulation {

// Boost's distributions, unlike the standard ones, give the same numbers with every standard library.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : engine_(seeded(seed, stream)) {}

  double uniform(double least, double most) { return boost::random::uniform_real_distribution<>(least, most)(engine_); }
  std::uint32_t below(std::uint32_t end) {
    return boost::random::uniform_int_distribution<std::uint32_t>(0, end - 1)(engine_);
  }
  double normal(double width) { return width * boost::random::normal_distribution<>()(engine_); }
  double exponential(double mean) { return mean * boost::random::exponential_distribution<>()(engine_); }
  double gamma(double shape, double mean) { return boost::random::gamma_distribution<>(shape, mean / shape)(engine_); }
  std::uint32_t poisson(double mean) {
    return mean > 0 ? static_cast<std::uint32_t>(boost::random::poisson_distribution<>(mean)(engine_)) : 0;
  }

 private:
  static std::mt19937_64 seeded(std::uint64_t seed, std::uint64_t stream) {
    std::seed_seq sequence{seed, seed >> 32U, stream, stream >> 32U};
    return std::mt19937_64(sequence);
  }

  std::mt19937_64 engine_;
};

}  // namespace penstock::pixel::simulation
