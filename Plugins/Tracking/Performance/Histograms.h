#pragma once

// Three kinds of one-dimensional histogram, each of which can be drawn. Totals include what lies beyond the edges.

#include <boost/histogram/axis/variable.hpp>
#include <boost/histogram/histogram.hpp>
#include <boost/histogram/storage_adaptor.hpp>

#include "Framework/Report.h"
#include "Plugins/Tracking/Performance/Accumulators.h"

namespace penstock::tracking::performance {

using Edges = std::vector<double>;
Edges evenEdges(int bins, double least, double most);

template <class Cell>
using Histogram =
    boost::histogram::histogram<std::tuple<boost::histogram::axis::variable<>>, boost::histogram::dense_storage<Cell>>;

// How often something holds, against a variable.
class Rate {
 public:
  using Fraction = performance::Fraction;

  explicit Rate(const Edges& edges);
  void fill(double variable, bool holds);
  Fraction total() const;
  // From one of the edges on.
  Fraction above(double edge) const;
  // With Wilson intervals of one standard deviation.
  Plot::Series series() const;

  template <class Visit>
  void forEachSum(Visit& visit) {
    for (auto& cell : histogram_) visit(cell);
  }

 private:
  Histogram<Fraction> histogram_;
};

// The standard deviation of a quantity, against a variable.
class Spread {
 public:
  explicit Spread(const Edges& edges);
  void fill(double variable, double quantity);
  Plot::Series series() const;

  template <class Visit>
  void forEachSum(Visit& visit) {
    for (auto& cell : histogram_) visit(cell);
  }

 private:
  Histogram<Moments> histogram_;
};

// Residuals divided by their estimated errors.
class Pulls {
 public:
  static constexpr double outlierLimit = 10;
  static constexpr double plottedReach = 5;

  Pulls();
  void fill(double pull);
  double count() const { return all_.count(); }
  double outliers() const { return all_.count() - core_.count(); }
  // These two leave the outliers out. All three are NaN without enough entries.
  double mean() const;
  double width() const;
  double widthWithOutliers() const;
  // As a density, so that samples of any size compare.
  Plot::Series series() const;
  static Plot::Series unitGaussian();

  template <class Visit>
  void forEachSum(Visit& visit) {
    for (double& cell : histogram_) visit(cell);
    visit(core_);
    visit(all_);
  }

 private:
  Histogram<double> histogram_;
  Moments core_;
  Moments all_;
};

}  // namespace penstock::tracking::performance
