#pragma once

#include <optional>
#include <vector>

namespace penstock::bench {

// All need at least one value.
double mean(const std::vector<double>& values);
double median(std::vector<double> values);
// Of a sample; one value has none.
std::optional<double> standardDeviation(const std::vector<double>& values);

struct Ratio {
  struct Interval {
    double least;
    double most;
  };
  double estimate;
  std::optional<Interval> interval;  // needs two pairs
};

// The geometric mean of the ratios of positive values that were measured in pairs, with Student's interval for it.
// A drift of the machine moves both values of a pair, and so cancels.
Ratio pairedRatio(const std::vector<double>& numerators, const std::vector<double>& denominators, double confidence);

}  // namespace penstock::bench
