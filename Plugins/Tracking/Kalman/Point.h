#pragma once

#include "DataFormats/WholeTracks.h"
#include "Plugins/Tracking/Detector/Geometry.h"
#include "Plugins/Tracking/Kalman/Approximations.h"

namespace penstock::tracking {

// A hit in the detector's coordinates. It may be off by a unit Gaussian times each of its three error vectors.
struct alignas(64) Point {
  Vector at;
  std::uint32_t layer;
  Vector errorU;
  std::uint32_t module;
  Vector errorV;
  float r;
  Vector errorW;
};

// False for NaN too. Whether a hit lies on its module is for its source to say; within these bounds nothing overflows.
PENSTOCK_HOST_DEVICE inline bool isUsableHit(const Geometry& geometry, const LocalHits::Columns<true>& hits,
                                             std::size_t row) {
  constexpr float longest = 1000;
  return hits.module[row] < geometry.moduleCount && fabsf(hits.u[row]) <= longest && fabsf(hits.v[row]) <= longest &&
         hits.u_error[row] >= 0 && hits.u_error[row] <= longest && hits.v_error[row] >= 0 &&
         hits.v_error[row] <= longest;
}

PENSTOCK_HOST_DEVICE inline Point pointOf(const Geometry& geometry, const LocalHits::Columns<true>& hits,
                                          std::size_t row) {
  const std::uint32_t index = hits.module[row];
  const DetectorModule& design = geometry.modules[index];
  const ModuleFrame frame = geometry.placements[index].frame;
  const Vector at = frame.at(hits.u[row], hits.v[row]);
  return {at,
          design.layer,
          frame.u * (hits.u_error[row] > 0 ? hits.u_error[row] : design.errors[0]),
          index,
          frame.v * (hits.v_error[row] > 0 ? hits.v_error[row] : design.errors[1]),
          sqrtf(at.x * at.x + at.y * at.y),
          frame.u.cross(frame.v) * (hits.u_error[row] > 0 || hits.v_error[row] > 0 ? 0 : design.errors[2])};
}

}  // namespace penstock::tracking
