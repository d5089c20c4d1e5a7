#pragma once

#include <cmath>

#include "DataFormats/Vertices.h"
#include "Framework/Batch.h"

namespace penstock::tracking {

using pixel::Vertices;

// What the vertex with the greatest sum_pt2 must meet.
struct LeadingVertexCut {
  float minSumPt2;
  std::int32_t minTracks;
  float maxZ;

  // Stored vertices may fail this, and then cannot be judged.
  PENSTOCK_HOST_DEVICE static bool canJudge(const ConstView<Vertices>& vertices) {
    return vertices.size == 0 || static_cast<std::size_t>(vertices.by_sum_pt2[vertices.size - 1]) < vertices.size;
  }

  PENSTOCK_HOST_DEVICE std::uint8_t accepts(const ConstView<Vertices>& vertices) const {
    if (vertices.size == 0) return 0;
    const auto leading = static_cast<std::size_t>(vertices.by_sum_pt2[vertices.size - 1]);
    const bool passes = vertices.sum_pt2[leading] >= minSumPt2 && vertices.ndof[leading] >= minTracks - 1 &&
                        fabsf(vertices.z[leading]) <= maxZ;
    return passes ? 1 : 0;
  }
};

void decideByVertex(const Stream& stream, const ConstDeviceView<Vertices>& vertices, LeadingVertexCut cut,
                    const DeviceView<Decision>& decisions, DeviceFailure noLeader);

}  // namespace penstock::tracking
