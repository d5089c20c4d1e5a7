#pragma once

// The formulas by which both back ends accept doublets and connections. They join tests with & and |, so that loops
// over them vectorise. Rearranging the arithmetic changes which tracks are found.

#include <cmath>

#include "CUDACore/Arithmetic.h"
#include "Plugins/Tracking/Automaton/Cuts.h"

namespace penstock::tracking {

// Each layer's hits are sorted into these bins, and a search looks at whole bins.
inline constexpr std::uint32_t phiBins = 2048;
inline constexpr float radiansPerUnit = 9.58738019e-5F;

PENSTOCK_HOST_DEVICE constexpr std::uint32_t phiBinOf(std::int32_t phi) {
  return static_cast<std::uint16_t>(phi) / (0x10000 / phiBins);
}

struct alignas(8) HitRz {
  float z;
  float r;
};

struct alignas(8) HitXy {
  float x;
  float y;
};

// All that the automaton knows of a hit.
struct RingHit {
  HitRz rz;
  HitXy xy;
  std::int16_t phi;
  std::int16_t size;
  std::uint32_t row;  // in its event
};

struct DoubletEnd {
  HitRz at;
  std::int32_t phi;
  float size;  // along y; not positive if it was not measured

  static DoubletEnd of(const RingHit& hit) { return {hit.rz, hit.phi, static_cast<float>(hit.size)}; }
};

PENSTOCK_HOST_DEVICE inline bool mayBeInner(const LayerPair& pair, const DoubletEnd& inner) {
  return (inner.at.z >= pair.leastZ) & (inner.at.z <= pair.mostZ) &
         ((inner.size <= 0) | (inner.size >= pair.leastSize));
}

PENSTOCK_HOST_DEVICE inline bool pointsAtBeamSpot(float maxZ0, float maxDeltaR, HitRz inner, HitRz outer) {
  const float deltaR = outer.r - inner.r;
  return (deltaR <= maxDeltaR) & (fabsf(inner.z * outer.r - inner.r * outer.z) <= maxZ0 * deltaR);
}

PENSTOCK_HOST_DEVICE inline bool bendsLittle(const AutomatonCuts& cuts, const LayerPair& pair, const DoubletEnd& inner,
                                             const DoubletEnd& outer) {
  const std::int32_t deltaPhi =
      static_cast<std::int32_t>(static_cast<std::uint32_t>(outer.phi - inner.phi) << 16) >> 16;
  const float angle = static_cast<float>(deltaPhi) * radiansPerUnit;
  const float deltaR = outer.at.r - inner.at.r;
  return (std::abs(deltaPhi) <= pair.maxDeltaPhi) & (deltaR >= 0) &
         (angle * angle * (cuts.leastDiameterSquared - inner.at.r * outer.at.r) <= deltaR * deltaR);
}

// For any pair but one from the barrel to a disk.
PENSTOCK_HOST_DEVICE inline bool sizesAgree(const LayerPair& pair, const DoubletEnd& inner, const DoubletEnd& outer) {
  return (inner.size <= 0) | (outer.size <= 0) | (fabsf(outer.size - inner.size) <= pair.sizeTolerance);
}

// From the barrel to a disk. Sizes and the tolerance are whole, so the two bounds stand for truncating `expected`.
PENSTOCK_HOST_DEVICE inline bool sizeFitsSlope(const AutomatonCuts& cuts, const LayerPair& pair,
                                               const DoubletEnd& inner, const DoubletEnd& outer) {
  const float expected =
      fabsf(gpu::divide(inner.at.z - outer.at.z, inner.at.r - outer.at.r)) * cuts.sizePerSlope + 0.5F;
  return (inner.size <= 0) |
         ((expected >= inner.size - pair.sizeTolerance) & (expected < inner.size + pair.sizeTolerance + 1));
}

// Of an inner hit that may be one.
PENSTOCK_HOST_DEVICE inline bool isDoublet(const AutomatonCuts& cuts, const LayerPair& pair, const DoubletEnd& inner,
                                           const DoubletEnd& outer) {
  const bool sized = pair.barrelToDisk ? sizeFitsSlope(cuts, pair, inner, outer) : sizesAgree(pair, inner, outer);
  const bool pointing = pointsAtBeamSpot(cuts.maxZ0, pair.maxDeltaR, inner.at, outer.at);
  return pointing & bendsLittle(cuts, pair, inner, outer) & sized;
}

// Twice that of their triangle, with a sign.
PENSTOCK_HOST_DEVICE inline float areaOf(HitRz first, HitRz middle, HitRz last) {
  return first.z * (middle.r - last.r) + middle.z * (last.r - first.r) + last.z * (first.r - middle.r);
}

PENSTOCK_HOST_DEVICE inline bool isStraight(float kinkPt, float maxKink, HitRz first, HitRz middle, HitRz last) {
  const float deltaR = fabsf(first.r - last.r);
  const float deltaZ = first.z - last.z;
  const float lengthSquared = deltaR * deltaR + deltaZ * deltaZ;
  return fabsf(areaOf(first, middle, last)) * (kinkPt * gpu::squareRoot(lengthSquared)) <=
         maxKink * lengthSquared * deltaR;
}

PENSTOCK_HOST_DEVICE inline bool circlePassesBeam(float maxCurvature, float maxDistance, HitXy first, HitXy middle,
                                                  HitXy last) {
  const HitXy back{first.x - middle.x, first.y - middle.y};
  const HitXy ahead{last.x - middle.x, last.y - middle.y};
  const float backSquared = back.x * back.x + back.y * back.y;
  const float aheadSquared = ahead.x * ahead.x + ahead.y * ahead.y;
  const float normalX = backSquared * ahead.y - aheadSquared * back.y;
  const float normalY = backSquared * ahead.x - aheadSquared * back.x;
  const float scale = gpu::inverseOf(gpu::squareRoot(normalX * normalX + normalY * normalY));
  const float curvature = 2 * (back.x * ahead.y - back.y * ahead.x) * scale;
  const HitXy centre{curvature * middle.x + normalX * scale, curvature * middle.y - normalY * scale};  // in radii
  return (fabsf(curvature) <= maxCurvature) &
         (fabsf(gpu::squareRoot(centre.x * centre.x + centre.y * centre.y) - 1) < maxDistance * fabsf(curvature));
}

}  // namespace penstock::tracking
