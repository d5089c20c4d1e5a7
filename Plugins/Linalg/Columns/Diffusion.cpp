// Vertical diffusion of a cosine by backward Euler, with no flux at either end. The cosine is an eigenvector of the
// discrete operator, so each step multiplies it by a known factor.

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "Plugins/Linalg/Columns/ColumnSource.h"
#include "Plugins/Linalg/Columns/Systems.h"

namespace penstock::linalg {

// What all steps together multiply a column's cosine by: exactly, and in the differential equation. And how far
// rounding may move a temperature.
PENSTOCK_COLLECTION(ExactDecay, (double, factor, ""), (double, continuous_factor, ""), (double, tolerance, "K"));

namespace {

constexpr double meanKelvin = 280;
constexpr double amplitudeKelvin = 10;

std::vector<double> cosineProfile(int levels) {
  std::vector<double> profile(levels);
  for (int level = 0; level < levels; ++level) profile[level] = std::cos(std::numbers::pi * (level + 0.5) / levels);
  return profile;
}

// A step solves with I + first D + second D², where D is the second difference with its sign turned.
struct Weights {
  double first;  // K dt / dz²
  double second;

  double rate(double eigenvalue) const { return eigenvalue * (first + second * eigenvalue); }
  double norm() const { return 1 + rate(4); }
};

// In rounding units of the temperature. The test's own limit is five for each step, up to its own weights. Beyond
// those, and for a few steps, the limit is the worst case: elimination is exact for entries that are off by four units,
// the inverse has the norm 1, and the start is rounded too.
double allowedUnits(const Weights& weights, int steps) {
  const auto worstCase = [&](int count) { return 1 + 4 * weights.norm() * count; };
  return weights.first <= 1 && weights.second <= 0.25 ? std::max(5.0 * steps, worstCase(1)) : worstCase(steps);
}

class DiffusionColumns : public ColumnSource {
 public:
  void prepare(Setup& setup) override {
    const Precision precision = *precision_ == "float32" ? Precision::Float32 : Precision::Float64;
    publishModel(setup, {*columns_, *levels_, *hyperdiffusion_ > 0, precision, *steps_});
    profile_ = cosineProfile(*levels_);
    whole_ = {*diffusivity_ * *timeStep_ / std::pow(*height_ / *levels_, 2), *hyperdiffusion_};
    grain_ = std::ldexp(2 * roundingUnit(precision), std::ilogb(whole_.norm()));
    for (int level = 0; level < *levels_; ++level) {
      Row& once = differences_.emplace_back();
      Row& twice = squaredDifferences_.emplace_back();
      for (int band = 0; band < 5; ++band) {
        once[band] = difference(level, level + band - 2);
        for (int k = level - 1; k <= level + 1; ++k)
          twice[band] += difference(level, k) * difference(k, level + band - 2);
      }
    }
  }

  std::uint64_t size() const override { return *cycles_ ? endless : ColumnSource::size(); }

  void produce(Event& event) const override {
    ColumnSource::produce(event);
    const double exact = std::pow(2 * std::sin(std::numbers::pi / (2 * *levels_)), 2);
    const double continuous = std::pow(std::numbers::pi / *levels_, 2);
    const double unit = roundingUnit(model().precision) * (meanKelvin + amplitudeKelvin);
    auto& decay = event.create(decay_, columnsOf(event));
    for (std::size_t column = 0; column < decay.size; ++column) {
      const Weights weights = weightsOf(firstColumn(event) + column);
      decay.factor[column] = std::exp(-*steps_ * std::log1p(weights.rate(exact)));
      decay.continuous_factor[column] = std::exp(-*steps_ * weights.rate(continuous));
      // Past a hundredth of the amplitude, agreement would mean little.
      decay.tolerance[column] = std::min(allowedUnits(weights, *steps_) * unit, amplitudeKelvin / 100);
    }
  }

 private:
  // An entry of the second difference, with its sign turned.
  double difference(int row, int column) const {
    if (std::min(row, column) < 0 || std::max(row, column) >= *levels_ || std::abs(row - column) > 1) return 0;
    return row != column ? -1 : (row > 0 ? 1 : 0) + (row + 1 < *levels_ ? 1 : 0);
  }

  // Column 0 has the whole diffusivity. The others have half of it or more, and neighbours differ widely, so that
  // columns which are mixed up show. The weights are rounded, and not the bands, whose rows must add up to exactly 1.
  Weights weightsOf(std::int64_t column) const {
    const double share = 1 - static_cast<double>(column * 1237 % 4093) / 8192;
    return {std::round(share * whole_.first / grain_) * grain_, std::round(whole_.second / grain_) * grain_};
  }

  void readColumn(std::int64_t column, std::span<Row> rows) const override {
    const Weights weights = weightsOf(column);
    for (std::size_t level = 0; level < rows.size(); ++level) {
      for (int band = 0; band < 5; ++band) {
        rows[level][band] = (band == 2 ? 1 : 0) + weights.first * differences_[level][band] +
                            weights.second * squaredDifferences_[level][band];
      }
      rows[level][5] = meanKelvin + amplitudeKelvin * profile_[level];
    }
  }

  Parameter<std::int64_t> columns_{this, "columns", 24576, "Of all events together", Range{1, 1e12}};
  Parameter<int> levels_{this, "levels", 63, "In each column", Range{2, mostLevels}};
  Parameter<double> height_{this, "height", 1890, "Of a column, m", Range{1e-3, 1e9}};
  Parameter<double> diffusivity_{this, "diffusivity", 30, "Of column 0, m^2/s; each other has its own, down to half",
                                 Range{0, 1e9}};
  Parameter<double> hyperdiffusion_{this, "hyperdiffusion", 0,
                                    "Weight of the squared operator; above 0 there are five bands", Range{0, 1e9}};
  Parameter<double> timeStep_{this, "time_step", 30, "Seconds", Range{0, 1e9}};
  Parameter<int> steps_{this, "steps", 120, "Time steps", Range{1, 100000}};
  Parameter<std::string> precision_{this, "precision", "float32", "Of the systems", Choices{"float32", "float64"}};
  Parameter<bool> cycles_{this, "cycle", false, "Start again after the last column, for a benchmark"};
  Output<ExactDecay> decay_{this, "decay", "The right answer"};
  Weights whole_{};
  double grain_ = 0;  // its multiples are exact in every band
  std::vector<double> profile_;
  std::vector<Row> differences_;
  std::vector<Row> squaredDifferences_;
};
PENSTOCK_REGISTER(DiffusionColumns,
                  "Columns of a boundary layer with a cosine of temperature, to be diffused implicitly");

class DiffusionCheck : public Sink {
 public:
  void prepare(Setup& setup) override {
    model_ = setup.get(in_.model).front();
    profile_ = cosineProfile(model_.levels);
  }

  void consume(const Event& event) override {
    const auto decay = event.get(decay_);
    withReal(model_.precision, [&]<class Real>(Real type) {
      const Real* temperature = event.get(in_.solution.of(type)).x;
      if (firstColumn_.empty()) describeFirstColumn(temperature, decay);
      for (std::size_t column = 0; column < decay.size; ++column, temperature += model_.levels) {
        checkColumn(temperature, decay, column);
      }
    });
  }

  void finish(Results& results) override {
    if (firstColumn_.empty()) throw Error("no column was checked, since the job had no events");
    for (const auto& [name, value] : firstColumn_) results.add(name, value);
    results.add("largest error", fmt::format("{:.2e} K, of {:.2e} allowed", largestError_, tolerance_));
  }

 private:
  template <class Real>
  void checkColumn(const Real* temperature, const ConstView<ExactDecay>& decay, std::size_t column) {
    const double amplitude = amplitudeKelvin * decay.factor[column];
    double largest = 0;
    for (int level = 0; level < model_.levels; ++level) {
      const double error = std::abs(temperature[level] - (meanKelvin + amplitude * profile_[level]));
      largest = std::max(largest, error);
      if (error <= decay.tolerance[column]) continue;
      throw Error(
          fmt::format("column {} of this event is off by {:.2e} K at level {}, and {:.2e} is allowed; if the "
                      "system is very stiff, use float64 or a shorter time step",
                      column, error, level + 1, decay.tolerance[column]));
    }
    if (largest < largestError_) return;
    largestError_ = largest;
    tolerance_ = decay.tolerance[column];
  }

  template <class Real>
  void describeFirstColumn(const Real* temperature, const ConstView<ExactDecay>& decay) {
    double projection = 0;
    double sum = 0;
    for (int level = 0; level < model_.levels; ++level) {
      projection += (temperature[level] - meanKelvin) * profile_[level];
      sum += temperature[level];
    }
    const double factor = 2 * projection / model_.levels / amplitudeKelvin;
    firstColumn_ = {{"factor of the first column", fmt::format("{:.12f}", factor)},
                    {"exact factor", fmt::format("{:.12f}", decay.factor[0])},
                    {"factor of the differential equation", fmt::format("{:.12f}", decay.continuous_factor[0])},
                    {"mean of the first column", fmt::format("{:.9f} K", sum / model_.levels)}};
  }

  SolvedColumns in_{this};
  Input<ExactDecay> decay_{this, "exact", "A DiffusionColumns source"};
  ColumnModel model_{};
  std::vector<double> profile_;
  double largestError_ = 0;
  double tolerance_ = 0;  // of that column
  std::vector<std::pair<std::string, std::string>> firstColumn_;
};
PENSTOCK_REGISTER(DiffusionCheck, "Fails the job unless every level of every column has diffused as it should");

}  // namespace
}  // namespace penstock::linalg
