#include "Plugins/Tracking/Performance/Histograms.h"

#include <boost/histogram/indexed.hpp>
#include <cmath>
#include <numbers>

namespace penstock::tracking::performance {
namespace {

constexpr int pullBins = 50;
constexpr double pullReach = 5;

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

Plot::Series Rate::series(std::string name) const {
  Plot::Series series{std::move(name), Plot::Style::Points, {}};
  for (const auto& cell : boost::histogram::indexed(histogram_)) {
    if (cell->count() == 0) continue;
    const auto [low, high] = cell->interval();
    series.points.push_back({cell.bin().center(), cell->value(), cell->value() - low, high - cell->value()});
  }
  return series;
}

Spread::Spread(const Edges& edges) : histogram_(axisOf(edges), {}) {}

void Spread::fill(double variable, double quantity) { histogram_(variable, boost::histogram::sample(quantity)); }

Plot::Series Spread::series(std::string name) const {
  constexpr double leastEntries = 10;
  Plot::Series series{std::move(name), Plot::Style::Points, {}};
  for (const auto& cell : boost::histogram::indexed(histogram_)) {
    if (cell->count() < leastEntries) continue;
    const double width = deviation(*cell);
    const double error = width / std::sqrt(2 * (cell->count() - 1));
    series.points.push_back({cell.bin().center(), width, error, error});
  }
  return series;
}

Pulls::Pulls() : histogram_(axisOf(evenEdges(pullBins, -pullReach, pullReach)), {}) {}

void Pulls::fill(double pull) {
  histogram_(pull);
  all_(pull);
  if (std::abs(pull) <= outlierLimit) core_(pull);
}

double Pulls::mean() const { return core_.count() > 0 ? core_.value() : std::nan(""); }

double Pulls::width() const { return deviation(core_); }

double Pulls::widthWithOutliers() const { return deviation(all_); }

Plot Pulls::plot(const std::string& title) const {
  Plot::Series measured{"measured", Plot::Style::Steps, {}};
  Plot::Series gaussian{"unit Gaussian", Plot::Style::Line, {}};
  for (const auto& cell : boost::histogram::indexed(histogram_)) {
    const double centre = cell.bin().center();
    const double density = std::exp(-centre * centre / 2) / std::sqrt(2 * std::numbers::pi);
    measured.points.push_back({cell.bin().lower(), *cell});
    gaussian.points.push_back({centre, count() * cell.bin().width() * density});
  }
  measured.points.push_back({pullReach, 0});
  return {
      title, {"(measured − true) / error", false, -pullReach, pullReach}, {"entries", false, 0}, {measured, gaussian}};
}

}  // namespace penstock::tracking::performance
