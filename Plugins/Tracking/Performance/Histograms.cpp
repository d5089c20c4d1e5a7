#include "Plugins/Tracking/Performance/Histograms.h"

#include <boost/histogram/indexed.hpp>
#include <cmath>
#include <numbers>

namespace penstock::tracking::performance {
namespace {

constexpr int pullBins = 50;

auto axisOf(const Edges& edges) { return std::tuple(boost::histogram::axis::variable<>(edges)); }

double deviation(const Moments& moments) { return moments.count() > 1 ? std::sqrt(moments.variance()) : std::nan(""); }

}  // namespace

Edges evenEdges(int bins, double least, double most) {
  Edges edges;
  for (int edge = 0; edge <= bins; ++edge) edges.push_back(least + (most - least) * edge / bins);
  return edges;
}

Rate::Rate(const Edges& edges) : histogram_(axisOf(edges), {}) {}

void Rate::fill(double variable, bool holds) { histogram_(variable, boost::histogram::sample(holds)); }

Rate::Fraction Rate::total() const {
  Fraction total;
  for (const Fraction& cell : histogram_) total += cell;
  return total;
}

Rate::Fraction Rate::above(double edge) const {
  Fraction total;
  for (int bin = histogram_.axis().index(edge); bin <= histogram_.axis().size(); ++bin) total += histogram_.at(bin);
  return total;
}

Plot::Series Rate::series() const {
  Plot::Series series{"", Plot::Style::Points, {}};
  for (const auto& cell : boost::histogram::indexed(histogram_)) {
    if (cell->count() == 0) continue;
    const auto [low, high] = cell->interval();
    series.points.push_back({cell.bin().center(), cell->value(), cell->value() - low, high - cell->value()});
  }
  return series;
}

Spread::Spread(const Edges& edges) : histogram_(axisOf(edges), {}) {}

void Spread::fill(double variable, double quantity) { histogram_(variable, boost::histogram::sample(quantity)); }

Plot::Series Spread::series() const {
  constexpr double leastEntries = 10;
  Plot::Series series{"", Plot::Style::Points, {}};
  for (const auto& cell : boost::histogram::indexed(histogram_)) {
    if (cell->count() < leastEntries) continue;
    const double width = deviation(*cell);
    const double error = width / std::sqrt(2 * (cell->count() - 1));
    series.points.push_back({cell.bin().center(), width, error, error});
  }
  return series;
}

Pulls::Pulls() : histogram_(axisOf(evenEdges(pullBins, -plottedReach, plottedReach)), {}) {}

void Pulls::fill(double pull) {
  histogram_(pull);
  all_(pull);
  if (std::abs(pull) <= outlierLimit) core_(pull);
}

double Pulls::mean() const { return core_.count() > 0 ? core_.value() : std::nan(""); }

double Pulls::width() const { return deviation(core_); }

double Pulls::widthWithOutliers() const { return deviation(all_); }

Plot::Series Pulls::series() const {
  Plot::Series series{"", Plot::Style::Steps, {}};
  for (const auto& cell : boost::histogram::indexed(histogram_)) {
    series.points.push_back({cell.bin().lower(), *cell / (count() * cell.bin().width())});
  }
  series.points.push_back({plottedReach, 0});
  return series;
}

Plot::Series Pulls::unitGaussian() {
  Plot::Series series{"unit Gaussian", Plot::Style::Line, {}};
  for (const double pull : evenEdges(pullBins, -plottedReach, plottedReach)) {
    series.points.push_back({pull, std::exp(-pull * pull / 2) / std::sqrt(2 * std::numbers::pi)});
  }
  return series;
}

}  // namespace penstock::tracking::performance
