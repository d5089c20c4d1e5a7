#pragma once

// The formulas by which both back ends accept hits, doublets, connections and tracks. They join tests with & and |, so
// that loops over them vectorise. Rearranging the arithmetic changes which tracks are found.

#include <cmath>

#include "DataFormats/Tracks.h"
#include "Plugins/Pixel/Tracks/Cuts.h"

namespace penstock::pixel::tracking {

inline constexpr std::uint32_t hitBits = 24;
inline constexpr std::uint32_t mostHits = 1U << hitBits;

// False for NaN too. Within this range no cut overflows.
PENSTOCK_HOST_DEVICE inline bool isPlausibleHit(float x, float y, float z, float r) {
  constexpr float farthest = 1000;
  return (fabsf(x) <= farthest) & (fabsf(y) <= farthest) & (fabsf(z) <= farthest) & (r >= 0) & (r <= farthest);
}

// Each layer's hits are sorted into these bins, and a search looks at whole bins.
inline constexpr std::uint32_t phiBins = 1024;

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

struct DoubletEnd {
  HitRz at;
  std::int32_t phi;
  float size;  // along y; not positive if it was not measured
};

PENSTOCK_HOST_DEVICE inline bool mayBeInner(const LayerPair& pair, const DoubletEnd& inner) {
  return (inner.at.z >= pair.leastZ) & (inner.at.z <= pair.mostZ) &
         ((inner.size <= 0) | (inner.size >= pair.leastSize));
}

PENSTOCK_HOST_DEVICE inline bool pointsAtBeamSpot(float maxZ0, float maxDeltaR, HitRz inner, HitRz outer) {
  const float deltaR = outer.r - inner.r;
  return (deltaR <= maxDeltaR) & (fabsf(inner.z * outer.r - inner.r * outer.z) <= maxZ0 * deltaR);
}

PENSTOCK_HOST_DEVICE inline bool bendsLittle(const DoubletCuts& cuts, const LayerPair& pair, const DoubletEnd& inner,
                                             const DoubletEnd& outer) {
  constexpr float radiansPerUnit = 9.58738019e-5F;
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
PENSTOCK_HOST_DEVICE inline bool sizeFitsSlope(const DoubletCuts& cuts, const LayerPair& pair, const DoubletEnd& inner,
                                               const DoubletEnd& outer) {
  const float expected = fabsf((inner.at.z - outer.at.z) / (inner.at.r - outer.at.r)) * cuts.sizePerSlope + 0.5F;
  return (inner.size <= 0) |
         ((expected >= inner.size - pair.sizeTolerance) & (expected < inner.size + pair.sizeTolerance + 1));
}

// Names a doublet within its event. Keys compare in doublet order: by pair, by inner hit, by the outer hit's coarse
// step of phi from the start of the window, and by decreasing outer hit.
struct DoubletKey {
  static constexpr std::uint32_t stepBits = 7;
  static constexpr std::uint32_t unitsPerStepBits = 16 - stepBits;
  std::uint64_t bits;

  PENSTOCK_HOST_DEVICE static DoubletKey of(const LayerPair& pair, std::uint32_t inner, std::int32_t innerPhi,
                                            std::uint32_t outer, std::int32_t outerPhi) {
    const std::int32_t steps = (outerPhi >> unitsPerStepBits) - ((innerPhi - pair.maxDeltaPhi) >> unitsPerStepBits);
    const std::uint64_t origin = std::uint64_t{pair.number} << hitBits | inner;
    const std::uint32_t step = static_cast<std::uint32_t>(steps) % (1U << stepBits);
    return {origin << 32 | step << hitBits | (mostHits - 1 - outer)};
  }

  // The same for all doublets from one hit on one pair.
  PENSTOCK_HOST_DEVICE std::uint32_t origin() const { return static_cast<std::uint32_t>(bits >> 32); }
  PENSTOCK_HOST_DEVICE std::uint32_t pair() const { return origin() >> hitBits; }
  PENSTOCK_HOST_DEVICE std::uint32_t inner() const { return origin() % mostHits; }
  PENSTOCK_HOST_DEVICE std::uint32_t outer() const { return ~static_cast<std::uint32_t>(bits) % mostHits; }
};

PENSTOCK_HOST_DEVICE inline float maxKinkAt(const ConnectionCuts& cuts, std::uint32_t middleLayer) {
  return middleLayer < barrelLayerCount ? cuts.maxKinkInBarrel : cuts.maxKinkOnDisk;
}

PENSTOCK_HOST_DEVICE inline bool isStraight(float kinkPt, float maxKink, HitRz first, HitRz middle, HitRz last) {
  const float deltaR = fabsf(first.r - last.r);
  const float deltaZ = first.z - last.z;
  const float lengthSquared = deltaR * deltaR + deltaZ * deltaZ;
  const float area = first.z * (middle.r - last.r) + middle.z * (last.r - first.r) + last.z * (first.r - middle.r);
  return fabsf(area) * (kinkPt * sqrtf(lengthSquared)) <= maxKink * lengthSquared * deltaR;
}

// The curvature is positive for a clockwise turn, and is cut on that side only.
PENSTOCK_HOST_DEVICE inline bool circlePassesBeam(const ConnectionCuts& cuts, std::uint32_t firstLayer, HitXy first,
                                                  HitXy middle, HitXy last) {
  const HitXy back{first.x - middle.x, first.y - middle.y};
  const HitXy ahead{last.x - middle.x, last.y - middle.y};
  const float backSquared = back.x * back.x + back.y * back.y;
  const float aheadSquared = ahead.x * ahead.x + ahead.y * ahead.y;
  const float normalX = backSquared * ahead.y - aheadSquared * back.y;
  const float normalY = backSquared * ahead.x - aheadSquared * back.x;
  const float scale = 1 / sqrtf(normalX * normalX + normalY * normalY);
  const float curvature = 2 * (back.x * ahead.y - back.y * ahead.x) * scale;
  const HitXy centre{curvature * middle.x + normalX * scale, curvature * middle.y - normalY * scale};  // in radii
  const float maxDistance = firstLayer == 0 ? cuts.maxBeamDistanceFromFirstLayer : cuts.maxBeamDistance;
  return (curvature <= cuts.maxCurvature) &
         (fabsf(sqrtf(centre.x * centre.x + centre.y * centre.y) - 1) < maxDistance * fabsf(curvature));
}

// A doublet's inner hit minus its outer hit.
struct Bone {
  float x;
  float y;
  float z;

  PENSTOCK_HOST_DEVICE float dot(const Bone& other) const { return x * other.x + y * other.y + z * other.z; }
  PENSTOCK_HOST_DEVICE float lengthSquared() const { return dot(*this); }
};

PENSTOCK_HOST_DEVICE inline bool areParallel(float leastCosineSquared, const Bone& earlier, const Bone& later) {
  const float product = earlier.dot(later);
  return product * product >= leastCosineSquared * earlier.lengthSquared() * later.lengthSquared();
}

// `chi2` is per degree of freedom.
PENSTOCK_HOST_DEVICE inline bool isLoose(const QualityCuts& cuts, std::uint32_t hits, float pt, float tip, float zip,
                                         float chi2) {
  const float capped = pt < cuts.chi2MaxPt ? pt : cuts.chi2MaxPt;
  const float* terms = cuts.chi2Coefficients;
  const float maxChi2 = cuts.chi2Scale * (terms[0] + capped * (terms[1] + capped * (terms[2] + capped * terms[3])));
  const float maxTip = hits == 3 ? cuts.tripletMaxTip : cuts.quadrupletMaxTip;
  const float minPt = hits == 3 ? cuts.tripletMinPt : cuts.quadrupletMinPt;
  return 3 * chi2 < maxChi2 && fabsf(zip) < cuts.maxZip && fabsf(tip) < maxTip && pt > minPt;
}

}  // namespace penstock::pixel::tracking
