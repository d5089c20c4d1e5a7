#include "Framework/Random.h"

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>

namespace penstock {
namespace {

std::mt19937_64 seededEngine(std::uint64_t seed, std::uint64_t stream) {
  std::seed_seq sequence{seed, seed >> 32U, stream, stream >> 32U};
  return std::mt19937_64(sequence);
}

}  // namespace

Random::Random(std::uint64_t seed, std::uint64_t stream) : engine_(seededEngine(seed, stream)) {}

double Random::uniform(double least, double most) {
  return boost::random::uniform_real_distribution<>(least, most)(engine_);
}

std::uint32_t Random::below(std::uint32_t end) {
  return boost::random::uniform_int_distribution<std::uint32_t>(0, end - 1)(engine_);
}

double Random::normal(double width) { return width * boost::random::normal_distribution<>()(engine_); }

double Random::exponential(double mean) { return mean * boost::random::exponential_distribution<>()(engine_); }

double Random::gamma(double shape, double mean) {
  return boost::random::gamma_distribution<>(shape, mean / shape)(engine_);
}

std::uint32_t Random::poisson(double mean) {
  return mean > 0 ? static_cast<std::uint32_t>(boost::random::poisson_distribution<>(mean)(engine_)) : 0;
}

}  // namespace penstock
