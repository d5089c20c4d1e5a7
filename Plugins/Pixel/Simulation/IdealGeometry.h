#pragma once

// A perfectly aligned detector with the published dimensions of the CMS Phase-1 pixel detector. Lengths are in cm.

#include <algorithm>
#include <vector>

#include "DataFormats/PixelConditions.h"

namespace penstock::pixel::simulation {

// A barrel layer, or one of a disk's two rings. Its modules are numbered by sector, which is a ladder or a panel.
struct Shell {
  std::uint32_t layer;
  std::uint32_t firstModule;
  std::uint32_t sectors;  // evenly spaced in azimuth, the first at 0
  std::uint32_t modulesPerSector;
  double radius;  // of the modules' centres
  double z;
  double radiationLengths;  // of one module with its supports, along its normal

  bool inBarrel() const { return layer < barrelLayerCount; }
};

struct IdealGeometry {
  IdealGeometry();

  std::vector<Shell> shells;  // in the order in which a particle from the beam can meet them
  std::vector<ModuleGeometry> modules;
  std::vector<std::uint32_t> detectorIds;
};

// One direction of a sensor. Pixels at the edge of a readout chip have twice the pitch.
struct PixelAxis {
  double pitch;
  std::int32_t pixelsPerChip;
  std::int32_t chips;
  bool bigAtBorder;  // whether that holds at the sensor's own edges too

  constexpr std::int32_t pixels() const { return pixelsPerChip * chips; }
  // For `pixels()`, the upper edge of the last one.
  constexpr double lowerEdge(std::int32_t pixel) const {
    const std::int32_t inside = std::clamp(pixel, 1, pixels() - 1);
    const std::int32_t counted = bigAtBorder ? pixel : inside;
    const std::int32_t bigPixelsBelow = 2 * (counted / pixelsPerChip) + (counted % pixelsPerChip > 0 ? 1 : 0);
    const std::int32_t halfWidth = pixels() / 2 + chips;
    return pitch * (pixel + bigPixelsBelow - halfWidth);
  }
  constexpr double halfLength() const { return lowerEdge(pixels()); }
  // The nearest, for a point beyond the sensor.
  constexpr std::int32_t pixelAt(double position) const {
    const auto estimate = static_cast<std::int32_t>((position / halfLength() + 1) * pixels() / 2);
    std::int32_t pixel = std::clamp(estimate, 0, pixels() - 1);
    while (pixel > 0 && position < lowerEdge(pixel)) --pixel;
    while (pixel + 1 < pixels() && position >= lowerEdge(pixel + 1)) ++pixel;
    return pixel;
  }
};

inline constexpr PixelAxis rowAxis{0.01, rocRows, moduleRows / rocRows, false};
inline constexpr PixelAxis columnAxis{0.015, rocColumns, moduleColumns / rocColumns, true};

}  // namespace penstock::pixel::simulation
