#pragma once

#include "Framework/Batch.h"
#include "Plugins/Spectro/Spots/Spots.h"

namespace penstock::spectro {

struct DeviceSpots {
  Layout layout;
  DeviceTable<double> coefficients;
  DeviceTable<Corner> corners;
  DeviceTable<Patch> patches;
};

// The images of all spots of a few fibres, in scratch memory. Drawing them again for each frame costs a GPU less than
// fetching them would.
struct DeviceStamps {
  double* values;
  int pixels;
  int firstSpot;

  PENSTOCK_HOST_DEVICE double* operator[](int spot) const {
    return values + static_cast<std::ptrdiff_t>(spot - firstSpot) * pixels;
  }
};

// Of one fibre's stamps.
inline std::size_t stampValues(const Layout& layout) {
  return static_cast<std::size_t>(layout.gridPoints()) * layout.psf.stampPixels();
}

DeviceStamps renderStamps(const Stream& stream, const DeviceSpots& spots, int firstFibre, int fibres, double* memory);

}  // namespace penstock::spectro
