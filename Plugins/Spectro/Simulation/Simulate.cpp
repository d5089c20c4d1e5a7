#include "Plugins/Spectro/Simulation/Simulate.h"

#include <fmt/format.h>

#include <boost/random/normal_distribution.hpp>
#include <boost/random/taus88.hpp>
#include <boost/random/uniform_real_distribution.hpp>

#include "Framework/Error.h"
#include "Plugins/Spectro/Model/Project.h"

namespace penstock::spectro {
namespace {

constexpr double fibrePitch = 7.3;
constexpr double bundleGap = 11.7;
constexpr int fibresInBundle = 25;
constexpr double rowsPerAngstrom = 1.85;
constexpr double sideMargin = 30;
// Room for the padding of the standard patches, and for the bins that fill the last one.
constexpr double marginBelow = 25;
constexpr double marginAbove = 65;
constexpr double readNoise = 3;

// Not Random, whose draws would change every seed's image, and take longer for its millions of pixels.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(static_cast<std::uint32_t>((seed * 0x9E3779B97F4A7C15U) >> 32U)) {}

  double uniform(double least, double most) { return boost::random::uniform_real_distribution<>(least, most)(engine_); }
  int below(int end) { return static_cast<int>(uniform(0, end)); }
  double normal() { return boost::random::normal_distribution<>()(engine_); }

 private:
  boost::random::taus88 engine_;
};

double columnOf(int fibre) {
  const int bundle = fibre / fibresInBundle;
  return sideMargin + fibrePitch * fibre + bundleGap * bundle;
}

void fillTruth(const Layout& layout, Dice& dice, View<TrueFluxes> truth) {
  constexpr int binsPerLine = 25;
  std::vector<double> sky(layout.solvedBins(), 60.0);
  for (int line = 0; line <= layout.solvedBins() / binsPerLine; ++line)
    sky[dice.below(layout.solvedBins())] += std::exp(dice.uniform(5, 8.5));
  for (int fibre = 0; fibre < layout.fibres; ++fibre) {
    const double star = std::exp(dice.uniform(2, 7));
    const double period = dice.uniform(20, 200);
    for (int bin = 0; bin < layout.solvedBins(); ++bin)
      truth.flux[binRow(layout, fibre, bin)] = (sky[bin] + star * (1 + 0.3 * std::sin(bin / period))) * layout.step;
  }
}

void addDefects(ImageSize size, Dice& dice, View<Pixels> pixels) {
  constexpr std::size_t pixelsPerRay = 10000;
  for (std::size_t ray = 0; ray < size.pixels() / pixelsPerRay; ++ray) {
    const double slope = dice.uniform(-1, 1);
    double x = dice.uniform(0, size.width);
    const int bottom = dice.below(size.height);
    const int top = std::min(size.height, bottom + 2 + dice.below(12));
    for (int y = bottom; y < top && x >= 0 && x < size.width; ++y, x += slope) {
      pixels.value[size.at(static_cast<int>(x), y)] += 5000;
      pixels.weight[size.at(static_cast<int>(x), y)] = 0;
    }
  }
  const int column = dice.below(size.width);
  for (int y = 0; y < size.height; ++y) pixels.weight[size.at(column, y)] = 0;
}

}  // namespace

ImageSize Spectrograph::ccd() const {
  const double width = columnOf(fibres - 1) + sideMargin;
  const double height = (range.most - range.least + marginBelow + marginAbove) * rowsPerAngstrom;
  if (std::max(width, height) <= mostImageSide) return {static_cast<int>(width), static_cast<int>(height)};
  throw UsageError(
      fmt::format("that needs a CCD of {:.0f} by {:.0f} pixels, and the most is {}; take fewer fibres or a "
                  "shorter range",
                  width, height, mostImageSide));
}

Psf Spectrograph::psf() const {
  const double halfRows = 0.5 * ccd().height;
  const LegendreSeries series{3, range.least - marginBelow, range.most + marginAbove};
  Psf made{{fibres, halfWidth, halfHeight, hermiteDegree, hermiteDegree, series, series, series, 0.01, {}}, {}};
  made.coefficients.resize(made.format.firstCoefficient(fibres, centreX));
  Dice dice(1);
  for (int fibre = 0; fibre < fibres; ++fibre) {
    const auto set = [&](int quantity, std::array<double, 3> terms) {
      std::ranges::copy(terms, &made.coefficients[made.format.firstCoefficient(fibre, quantity)]);
    };
    const double across = 2.0 * fibre / fibres - 1;
    set(centreX, {columnOf(fibre) + dice.uniform(-0.2, 0.2), 2 * across, 0.5 * across});
    set(centreY, {halfRows + 6 * (across * across - 0.5), halfRows, 0.005 * halfRows});
    set(sigmaX, {dice.uniform(1.0, 1.1), 0.02, -0.03});
    set(sigmaY, {dice.uniform(1.05, 1.15), 0.05, 0.01});
    set(firstAmplitude, {1, 0.05, 0});
    for (int quantity = firstAmplitude + 1; quantity < made.format.quantities(); ++quantity) {
      // The polynomials grow like the roots of these factorials.
      const int orderX = (quantity - firstAmplitude) % (hermiteDegree + 1);
      const int orderY = (quantity - firstAmplitude) / (hermiteDegree + 1);
      const double size = 0.01 / std::sqrt(std::tgamma(orderX + 1) * std::tgamma(orderY + 1));
      set(quantity, {size * dice.normal(), size * dice.normal(), 0});
    }
  }
  return made;
}

Exposure simulate(const Spots& spots, ImageSize size, std::uint64_t seed) {
  const Layout& layout = spots.layout;
  Dice dice(seed);
  Exposure exposure{{fmt::format("simulation {}", seed),
                     size,
                     {"SIMULATE=                    T / simulated pixels, not telescope data"},
                     layout.psf.camera,
                     numberedFibres(0, layout.psf.fibres)},
                    Buffer<Pixels>(size.pixels()),
                    Buffer<TrueFluxes>(binRow(layout, layout.fibres, 0))};
  fillTruth(layout, dice, exposure.truth);
  std::vector<double> light(size.pixels());
  project(spots, {exposure.truth.flux, exposure.truth.size}, size, light);
  for (std::size_t pixel = 0; pixel < light.size(); ++pixel) {
    const double variance = light[pixel] + readNoise * readNoise;
    exposure.pixels.value[pixel] = static_cast<float>(light[pixel] + std::sqrt(variance) * dice.normal());
    exposure.pixels.weight[pixel] = static_cast<float>(1 / variance);
  }
  addDefects(size, dice, exposure.pixels);
  return exposure;
}

}  // namespace penstock::spectro
