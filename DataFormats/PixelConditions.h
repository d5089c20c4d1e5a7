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

// One for each module.
struct alignas(16) ModuleGeometry {
  struct Axis {
    float pitch;
    float lorentzShift;
    float lorentzWidth;
    float origin;  // of the detector, in the module's coordinates
    float errorOfSeveralPixels;
    float errorOfOnePixel;
    float errorOfOneBigPixel;
    float direction[3];  // a global unit vector
  };
  Axis x;
  Axis y;
  float centre[3];
  float normal[3];
  float originZ;
  float thickness;
};

// One record.
struct BeamSpot {
  float position[3];
};

}  // namespace penstock::pixel
