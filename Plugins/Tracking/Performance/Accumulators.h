#pragma once

// Cells for histograms. Boost 1.74 has no fraction, and its mean gives too small a variance when two are added.

#include <cmath>
#include <utility>

namespace penstock::tracking::performance {

class Fraction {
 public:
  void operator()(bool holds) { *this += Fraction(holds ? 1 : 0, 1); }
  Fraction& operator+=(const Fraction& other) {
    successes_ += other.successes_;
    count_ += other.count_;
    return *this;
  }

  Fraction() = default;
  Fraction(double successes, double count) : successes_(successes), count_(count) {}
  double successes() const { return successes_; }
  double count() const { return count_; }
  double value() const { return successes_ / count_; }
  // Wilson's, of one standard deviation.
  std::pair<double, double> interval() const {
    const double reach = std::sqrt(successes_ * (1 - value()) + 0.25);
    return {(successes_ + 0.5 - reach) / (count_ + 1), (successes_ + 0.5 + reach) / (count_ + 1)};
  }

 private:
  double successes_ = 0;
  double count_ = 0;
};

// The mean and variance of whole numbers. Its sums are exact, so they do not depend on how the events were shared out.
class Counts {
 public:
  void operator()(std::size_t count) {
    const auto value = static_cast<double>(count);
    *this += {1, value, value * value};
  }
  Counts& operator+=(const Counts& other) {
    entries_ += other.entries_;
    sum_ += other.sum_;
    squares_ += other.squares_;
    return *this;
  }

  Counts() = default;
  double count() const { return entries_; }
  double value() const { return sum_ / entries_; }
  double variance() const { return (squares_ - sum_ * value()) / (entries_ - 1); }

 private:
  Counts(double entries, double sum, double squares) : entries_(entries), sum_(sum), squares_(squares) {}

  double entries_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

// The mean and variance of a sample.
class Moments {
 public:
  void operator()(double value) { *this += Moments(value); }
  Moments& operator+=(const Moments& other) {
    if (other.count_ == 0) return *this;
    const double step = other.mean_ - mean_;
    const double share = other.count_ / (count_ + other.count_);
    squares_ += other.squares_ + step * step * count_ * share;
    mean_ += step * share;
    count_ += other.count_;
    return *this;
  }

  Moments() = default;
  double count() const { return count_; }
  double value() const { return mean_; }
  double variance() const { return squares_ / (count_ - 1); }

 private:
  explicit Moments(double value) : count_(1), mean_(value) {}

  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // of the distances from the mean
};

}  // namespace penstock::tracking::performance
