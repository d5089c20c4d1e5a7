#pragma once

// All that a track needs of one of its hits, in one sector of memory. Its columns would take eight.

#include "CUDACore/Records.h"
#include "DataFormats/Detector.h"
#include "DataFormats/Tracks.h"

namespace penstock::tracking::ntuplets {

inline constexpr std::uint32_t mostHitModules = 1U << 16;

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

// A track's hits. Past its end comes the one before its last, to look back at.
struct HitRows {
  std::uint32_t at[pixel::mostTrackHits];

  // `rowOf(point)` is asked for all points, with no index that would take an array out of a GPU's registers.
  template <class RowOf>
  PENSTOCK_HOST_DEVICE static HitRows of(std::uint32_t length, const RowOf& rowOf) {
    const std::uint32_t own[] = {rowOf(0), rowOf(1), rowOf(2), rowOf(3), rowOf(4)};
    return {{own[0], own[1], own[2], length > 3 ? own[3] : own[1], length > 4 ? own[4] : length > 3 ? own[2] : own[1]}};
  }
};

// Hits, both ways.
struct EventHits {
  pixel::Hits::Columns<true> columns;
  const TrackHit* packed;
};

}  // namespace penstock::tracking::ntuplets
