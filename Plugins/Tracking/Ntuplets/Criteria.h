#pragma once

// The formulas by which both back ends accept hits, order doublets and grade tracks.

#include <cmath>

#include "CUDACore/Records.h"
#include "DataFormats/PixelConditions.h"
#include "DataFormats/Tracks.h"
#include "Plugins/Tracking/Automaton/Criteria.h"
#include "Plugins/Tracking/Ntuplets/Cuts.h"

namespace penstock::tracking::ntuplets {

using namespace pixel;

inline constexpr std::uint32_t hitBits = 24;
inline constexpr std::uint32_t mostHits = 1U << hitBits;

// False for NaN too. Within this range no cut overflows.
PENSTOCK_HOST_DEVICE inline bool isPlausibleHit(float x, float y, float z, float r) {
  constexpr float farthest = 1000;
  return (fabsf(x) <= farthest) & (fabsf(y) <= farthest) & (fabsf(z) <= farthest) & (r >= 0) & (r <= farthest);
}

PENSTOCK_HOST_DEVICE inline RingHit ringHitOf(const ConstView<Hits>& hits, std::uint32_t row) {
  using gpu::readOnly;
  return {{readOnly(hits.z[row]), readOnly(hits.r[row])},
          {readOnly(hits.x[row]), readOnly(hits.y[row])},
          readOnly(hits.iphi[row]),
          readOnly(hits.size_y[row]),
          row};
}

// Names a doublet within its event. Keys compare in doublet order: by pair, by inner hit, by the outer hit's coarse
// step of phi from the start of the window, and by decreasing outer hit.
struct DoubletKey {
  static constexpr std::uint32_t stepBits = 7;
  static constexpr std::uint32_t unitsPerStepBits = 16 - stepBits;
  std::uint64_t bits;

  PENSTOCK_HOST_DEVICE static DoubletKey of(std::uint32_t pair, std::int32_t maxDeltaPhi, std::uint32_t inner,
                                            std::int32_t innerPhi, std::uint32_t outer, std::int32_t outerPhi) {
    const std::int32_t steps = (outerPhi >> unitsPerStepBits) - ((innerPhi - maxDeltaPhi) >> unitsPerStepBits);
    const std::uint64_t origin = std::uint64_t{pair} << hitBits | inner;
    const std::uint32_t step = static_cast<std::uint32_t>(steps) % (1U << stepBits);
    return {origin << 32 | step << hitBits | (mostHits - 1 - outer)};
  }

  // The same for all doublets from one hit on one pair.
  PENSTOCK_HOST_DEVICE std::uint32_t origin() const { return static_cast<std::uint32_t>(bits >> 32); }
  PENSTOCK_HOST_DEVICE std::uint32_t pair() const { return origin() >> hitBits; }
  PENSTOCK_HOST_DEVICE std::uint32_t inner() const { return origin() % mostHits; }
  PENSTOCK_HOST_DEVICE std::uint32_t outer() const { return ~static_cast<std::uint32_t>(bits) % mostHits; }
};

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
PENSTOCK_HOST_DEVICE inline bool passesCuts(const QualityCuts& cuts, std::uint32_t hits, float pt, float tip, float zip,
                                            float chi2) {
  const float capped = pt < cuts.chi2MaxPt ? pt : cuts.chi2MaxPt;
  const float* terms = cuts.chi2Coefficients;
  const float maxChi2 = cuts.chi2Scale * (terms[0] + capped * (terms[1] + capped * (terms[2] + capped * terms[3])));
  const float maxTip = hits == 3 ? cuts.tripletMaxTip : cuts.quadrupletMaxTip;
  const float minPt = hits == 3 ? cuts.tripletMinPt : cuts.quadrupletMinPt;
  return 3 * chi2 < maxChi2 && fabsf(zip) < cuts.maxZip && fabsf(tip) < maxTip && pt > minPt;
}

}  // namespace penstock::tracking::ntuplets
