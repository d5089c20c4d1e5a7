#pragma once

// The tables that the reconstruction reads. Lengths are in cm.

#include <cstdint>

#include "DataFormats/PixelDetector.h"

namespace penstock::pixel {

inline constexpr std::uint16_t noModule = 0xFFFF;
inline constexpr std::uint32_t noDetector = 0xFFFFFFFF;

// The FEDs to unpack, each once, in order.
struct UnpackedFed {
  std::uint32_t id;
};

// One for each cablingEntry(). The defaults are those of an unconnected entry.
struct alignas(8) RocCabling {
  std::uint32_t detectorId = noDetector;
  std::uint16_t module = noModule;
  std::uint8_t position = 0;  // in its module
  bool skipped = true;        // bad, not to be unpacked, or unconnected
};

struct alignas(2) GainCode {
  std::uint8_t gain;
  std::uint8_t pedestal;
};

// Electrons are the calibrated signal times `scale`, plus `offset`.
struct ChargeScale {
  float scale;
  float offset;

  bool operator==(const ChargeScale&) const = default;
};

struct ChargeScales {
  ChargeScale firstLayer;
  ChargeScale otherLayers;

  PENSTOCK_HOST_DEVICE ChargeScale of(std::uint32_t module) const {
    const bool isFirst = module < firstModuleOf(1);
    return {isFirst ? firstLayer.scale : otherLayers.scale, isFirst ? firstLayer.offset : otherLayers.offset};
  }
  bool operator==(const ChargeScales&) const = default;
};

// Run 2's gains are in units of the calibration pulse, VCal. Run 3's are in electrons.
inline constexpr ChargeScales vcalScales{{50, -670}, {47, -60}};
inline constexpr ChargeScales electronScales{{1, 0}, {1, 0}};

// One record: where a pixel's GainCode is, and what it stands for.
struct GainLayout {
  struct alignas(8) Module {
    std::uint32_t firstCode;
    std::uint32_t codesPerColumn;
  };
  float pedestalMinimum;
  float pedestalStep;
  float gainMinimum;
  float gainStep;
  ChargeScales charge;
  std::uint32_t rowsPerBlock;
  std::uint32_t deadCode;
  std::uint32_t noisyCode;
  Module modules[moduleCount];
};

// One for each module. What track finding reads together lies within 16 bytes, which a GPU loads at once.
struct alignas(16) ModuleGeometry {
  struct Axis {
    float direction[3];  // a global unit vector
    float pitch;
    float lorentzWidth;
    float lorentzShift;
    float origin;  // of the detector, in the module's coordinates
    float errorOfSeveralPixels;
    float errorOfOnePixel;
    float errorOfOneBigPixel;
  };
  float normal[3];
  float thickness;
  alignas(16) Axis x;
  float originZ;
  alignas(16) Axis y;
  alignas(16) float centre[3];
  std::uint16_t deadChips;  // a bit for each chipAt() that gives no data

  // The pixels at the edges of a chip have twice the pitch.
  PENSTOCK_HOST_DEVICE float halfWidth() const { return x.pitch * (moduleRows + 2) / 2; }
  PENSTOCK_HOST_DEVICE float halfLength() const { return y.pitch * (moduleColumns + rocsPerModule) / 2; }
};

inline constexpr std::uint16_t allChips = 0xFFFF;

PENSTOCK_HOST_DEVICE constexpr std::uint32_t chipAt(std::uint32_t row, std::uint32_t column) {
  return row / rocRows * (rocsPerModule / 2) + column / rocColumns;
}

// One for each layer: the modules that a track from the beam may meet where it crosses each patch of the layer's
// surface.
struct LayerPatches {
  static constexpr std::uint32_t slices = 8;    // evenly along the layer: in z on a barrel, in r on a disk
  static constexpr std::uint32_t sectors = 64;  // around the beam
  static constexpr std::uint32_t mostModules = 16;
  using Modules = std::uint16_t[mostModules];  // then `noModule`

  float position;  // a barrel's radius, or a disk's z
  float least;     // along it
  float most;
  bool isBarrel;
  alignas(16) Modules modules[slices][sectors];

  PENSTOCK_HOST_DEVICE std::uint32_t sliceAt(float along) const {
    return stepAt((along - least) / (most - least), slices);
  }

  // They rise with the azimuth, though not quite evenly.
  PENSTOCK_HOST_DEVICE static std::uint32_t sectorAt(float x, float y) {
    const float rise = y / ((x < 0 ? -x : x) + (y < 0 ? -y : y));
    return stepAt((x < 0 ? 3 - rise : 1 + rise) / 4, sectors);
  }

  // NaN gives 0.
  PENSTOCK_HOST_DEVICE static std::uint32_t stepAt(float share, std::uint32_t steps) {
    return share >= 1 ? steps - 1 : share > 0 ? static_cast<std::uint32_t>(share * static_cast<float>(steps)) : 0;
  }
};

// One record.
struct BeamSpot {
  float position[3];
};

}  // namespace penstock::pixel
