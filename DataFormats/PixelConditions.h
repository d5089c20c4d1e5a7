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
};

PENSTOCK_HOST_DEVICE constexpr ChargeScale chargeScaleOf(std::uint32_t module) {
  return module < firstModuleOf(1) ? ChargeScale{50, -670} : ChargeScale{47, -60};
}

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
