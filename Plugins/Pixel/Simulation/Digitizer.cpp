#include "Plugins/Pixel/Simulation/Digitizer.h"

#include <cmath>

#include "Framework/Random.h"

namespace penstock::pixel::simulation {
namespace {

constexpr double electronsPerCm = 780'000;  // the most probable ionisation in silicon
constexpr double ionisationSpread = 0.12;
constexpr double electronicNoise = 350;
constexpr double meanNoiseExcess = 500;

double thresholdOf(std::uint32_t module) { return module < firstModuleOf(1) ? 3000 : 2000; }

// Moyal's approximation to the Landau distribution.
double ionise(double path, Random& random) {
  const double normal = random.normal(1);
  return electronsPerCm * path * std::max(0.0, 1 - ionisationSpread * std::log(normal * normal));
}

// One coordinate of the line on which a crossing's charge arrives, followed from pixel to pixel as depth goes from 0
// to 1. The Lorentz drift carries charge from depth 0 by the Lorentz width, and that from depth 1 not at all.
template <const PixelAxis& axis>
class AxisWalk {
 public:
  AxisWalk(double middle, double trackWidth, double lorentzWidth)
      : start_(middle - trackWidth / 2 + lorentzWidth),
        width_(trackWidth - lorentzWidth),
        pixel_(axis.pixelAt(start_)) {
    if (start_ < -axis.halfLength()) pixel_ = -1;
    if (start_ >= axis.halfLength()) pixel_ = axis.pixels();
  }

  bool onSensor() const { return pixel_ >= 0 && pixel_ < axis.pixels(); }
  std::uint16_t pixel() const { return static_cast<std::uint16_t>(pixel_); }
  double exitDepth() const {
    const std::int32_t edge = width_ > 0 ? pixel_ + 1 : pixel_;
    if (width_ == 0 || edge < 0 || edge > axis.pixels()) return 1;
    return std::min(1.0, (axis.lowerEdge(edge) - start_) / width_);
  }
  void advance() { pixel_ += width_ > 0 ? 1 : -1; }

 private:
  double start_;
  double width_;
  std::int32_t pixel_;  // -1 and the number of pixels stand for all that lies beyond the sensor
};

void deposit(const ModuleGeometry& sensor, ConstView<Crossings> crossings, std::size_t crossing, Random& random,
             std::vector<PixelCharge>& deposits) {
  const double xWidth = double{sensor.thickness} * crossings.x_slope[crossing];
  const double yWidth = double{sensor.thickness} * crossings.y_slope[crossing];
  const double path = std::sqrt(xWidth * xWidth + yWidth * yWidth + sensor.thickness * sensor.thickness);
  AxisWalk<rowAxis> rows(crossings.x_local[crossing], xWidth, sensor.x.lorentzWidth);
  AxisWalk<columnAxis> columns(crossings.y_local[crossing], yWidth, sensor.y.lorentzWidth);
  double depth = 0;
  while (depth < 1) {
    const double rowExit = rows.exitDepth();
    const double exit = std::min(rowExit, columns.exitDepth());
    if (rows.onSensor() && columns.onSensor() && exit > depth) {
      deposits.push_back({crossings.module[crossing], rows.pixel(), columns.pixel(),
                          static_cast<float>(ionise((exit - depth) * path, random)),
                          static_cast<std::int32_t>(crossing)});
    }
    if (exit == rowExit) {
      rows.advance();
    } else {
      columns.advance();
    }
    depth = exit;
  }
}

std::uint32_t placeOf(const PixelCharge& pixel) { return pixel.column * moduleRows + pixel.row; }

// Adds up one module's deposits pixel by pixel. A pixel is credited to the largest.
void readModule(std::vector<PixelCharge>& deposits, Random& random, std::vector<PixelCharge>& pixels) {
  std::ranges::stable_sort(deposits, {}, placeOf);
  for (auto next = deposits.begin(); next != deposits.end();) {
    PixelCharge pixel = *next;
    float largest = pixel.electrons;
    while (++next != deposits.end() && placeOf(*next) == placeOf(pixel)) {
      pixel.electrons += next->electrons;
      if (next->electrons > largest) pixel.crossing = next->crossing;
      largest = std::max(largest, next->electrons);
    }
    pixel.electrons += static_cast<float>(random.normal(electronicNoise));
    if (pixel.electrons > thresholdOf(pixel.module)) pixels.push_back(pixel);
  }
}

}  // namespace

std::vector<PixelCharge> digitize(const IdealGeometry& geometry, ConstView<Crossings> crossings, double noisePixels,
                                  Random& random) {
  constexpr std::size_t usualPixelsPerCrossing = 5;
  std::vector<std::vector<PixelCharge>> deposits(moduleCount);
  for (std::vector<PixelCharge>& inModule : deposits)
    inModule.reserve(usualPixelsPerCrossing * crossings.size / moduleCount);
  for (std::size_t crossing = 0; crossing < crossings.size; ++crossing) {
    const std::uint16_t module = crossings.module[crossing];
    deposit(geometry.modules[module], crossings, crossing, random, deposits[module]);
  }
  for (std::uint32_t remaining = random.poisson(noisePixels); remaining > 0; --remaining) {
    const auto module = static_cast<std::uint16_t>(random.below(moduleCount));
    if (geometry.modules[module].deadChips != 0) continue;
    deposits[module].push_back({module, static_cast<std::uint16_t>(random.below(moduleRows)),
                                static_cast<std::uint16_t>(random.below(moduleColumns)),
                                static_cast<float>(thresholdOf(module) + random.exponential(meanNoiseExcess)), noRow});
  }
  std::vector<PixelCharge> pixels;
  pixels.reserve(usualPixelsPerCrossing * crossings.size);
  for (std::vector<PixelCharge>& inModule : deposits) readModule(inModule, random, pixels);
  return pixels;
}

}  // namespace penstock::pixel::simulation
