#include "Validation/Bench/Statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace penstock::bench {

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

std::optional<double> standardDeviation(const std::vector<double>& values) {
  if (values.size() < 2) return std::nullopt;
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

Ratio pairedRatio(const std::vector<double>& numerators, const std::vector<double>& denominators, double confidence) {
  std::vector<double> logarithms(numerators.size());
  std::ranges::transform(numerators, denominators, logarithms.begin(),
                         [](double above, double below) { return std::log(above) - std::log(below); });
  const double centre = mean(logarithms);
  Ratio ratio{std::exp(centre), std::nullopt};
  if (const std::optional<double> deviation = standardDeviation(logarithms)) {
    const auto pairs = static_cast<double>(logarithms.size());
    // With long double, Boost's set-up ends the whole program under valgrind, which lacks that precision.
    using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
    const boost::math::students_t_distribution<double, InDouble> distribution(pairs - 1);
    const double errors = quantile(distribution, (1 + confidence) / 2);
    const double reach = errors * *deviation / std::sqrt(pairs);
    ratio.interval = {std::exp(centre - reach), std::exp(centre + reach)};
  }
  return ratio;
}

}  // namespace penstock::bench
