#pragma once

#include <cstdint>

#include "CUDACore/Arithmetic.h"
#include "DataFormats/Clusters.h"
#include "Plugins/Pixel/Ranges.h"

namespace penstock::pixel {

struct ChargeCuts {
  std::uint32_t firstLayer;
  std::uint32_t otherLayers;

  PENSTOCK_HOST_DEVICE bool keeps(std::uint32_t module, std::uint64_t charge) const {
    return charge > (module < firstModuleOf(1) ? firstLayer : otherLayers);
  }
};

// A cluster's extent along one axis, and the charge at both ends. The order of the digis makes no difference.
template <class Charge>
struct Extent {
  std::uint32_t least = ~0U;
  std::uint32_t greatest = 0;
  Charge atLeast = 0;
  Charge atGreatest = 0;

  PENSTOCK_HOST_DEVICE void add(std::uint32_t index, std::uint32_t charge) {
    if (index < least) atLeast = 0;
    if (index <= least) atLeast += charge;
    if (index > greatest) atGreatest = 0;
    if (index >= greatest) atGreatest += charge;
    least = index < least ? index : least;
    greatest = index > greatest ? index : greatest;
  }

  PENSTOCK_HOST_DEVICE Charge sum() const { return atLeast + atGreatest == 0 ? 1 : atLeast + atGreatest; }
  PENSTOCK_HOST_DEVICE Charge gap() const { return atGreatest > atLeast ? atGreatest - atLeast : atLeast - atGreatest; }
  // 8 gap / sum, a bit at a time, which is quicker than a GPU's division.
  PENSTOCK_HOST_DEVICE std::uint8_t eighths() const {
    Charge rest = gap();
    std::uint32_t whole = 0;
    for (std::uint32_t bit = 8; bit > 0; bit /= 2, rest *= 2) {
      if (rest >= sum()) rest -= sum(), whole += bit;
    }
    return static_cast<std::uint8_t>(whole);
  }
  PENSTOCK_HOST_DEVICE float balance() const {
    const float size = gpu::divide(static_cast<float>(gap()), static_cast<float>(sum()));
    return atGreatest < atLeast ? -size : size;
  }
};

}  // namespace penstock::pixel
