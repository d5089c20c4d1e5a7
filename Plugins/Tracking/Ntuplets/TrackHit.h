#pragma once

// All that a track needs of one of its hits, in one sector of memory. Its columns would take eight.

#include "CUDACore/Records.h"
#include "DataFormats/Detector.h"
#include "DataFormats/Hits.h"

namespace penstock::tracking::ntuplets {

struct alignas(32) TrackHit {
  Vector at;  // from the beam spot
  std::uint16_t module;
  std::uint16_t layer;
  float xVariance;
  float yVariance;
  std::int16_t xSize;
  std::int16_t ySize;
  std::int32_t phi;

  PENSTOCK_HOST_DEVICE static TrackHit of(const pixel::Hits::Columns<true>& hits, std::size_t row,
                                          std::uint32_t layer) {
    using gpu::readOnly;
    return {{readOnly(hits.x[row]), readOnly(hits.y[row]), readOnly(hits.z[row])},
            readOnly(hits.module[row]),
            static_cast<std::uint16_t>(layer),
            readOnly(hits.x_variance[row]),
            readOnly(hits.y_variance[row]),
            readOnly(hits.size_x[row]),
            readOnly(hits.size_y[row]),
            readOnly(hits.iphi[row])};
  }
};

// One event's hits, both ways.
struct EventHits {
  pixel::Hits::Columns<true> columns;
  const TrackHit* packed;
};

}  // namespace penstock::tracking::ntuplets
