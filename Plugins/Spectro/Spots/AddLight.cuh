#pragma once

#include "Plugins/Spectro/Spots/DeviceStamps.h"
#include "Plugins/Spectro/Warp.cuh"

namespace penstock::spectro {

struct LitSpot {
  int spot;
  double flux;
};

// A warp holds the pixels of row `y` from column `left` on, one in each lane. This adds to them, in order, the light of
// `lit(0)` up to `lit(count - 1)`.
template <class Lit>
__device__ double addLight(double light, int left, int y, const DeviceSpots& spots, DeviceStamps stamps, int count,
                           Lit lit) {
  const Corner* corners = spots.corners.data();
  const int width = spots.layout.psf.stampWidth();
  for (int first = 0; first < count; first += lanes) {
    const LitSpot own = lit(min(first + laneNumber(), count - 1));
    const Corner corner = corners[own.spot];
    const int shift = left - corner.x;
    const int rowStart = (y - corner.y) * width;
    const bool reaches = first + laneNumber() < count && isBelow(y - corner.y, spots.layout.psf.stampHeight()) &&
                         shift < width && shift > -lanes;
    for (unsigned reaching = __ballot_sync(allLanes, reaches); reaching != 0;) {
      const int holder = takeLowest(reaching);
      const double* row = stamps[__shfl_sync(allLanes, own.spot, holder)] + __shfl_sync(allLanes, rowStart, holder);
      const int column = __shfl_sync(allLanes, shift, holder) + laneNumber();
      const double flux = __shfl_sync(allLanes, own.flux, holder);
      if (isBelow(column, width)) light += flux * row[column];
    }
  }
  return light;
}

}  // namespace penstock::spectro
