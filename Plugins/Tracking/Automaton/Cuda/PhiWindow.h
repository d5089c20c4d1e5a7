#pragma once

// Where in phi a first hit can be, if circlePassesBeam is to pass it with a given middle and last hit.
//
// A circle that misses the beam by d has sin(phi - phi0) = A r + B / r, with A near half its curvature and B near d. So
// the first hit's phi follows from the others' by a line in r, but for B (r2 - r1) (r3 - r1) / (r1 r2 r3) and for the
// bend of the sine. Angles are in the units of a RingHit, and count from the middle hit.

#include "Plugins/Tracking/Automaton/Criteria.h"
#include "Plugins/Tracking/Automaton/Cuda/Rough.h"

namespace penstock::tracking {

inline constexpr float unitsPerRadian = 10430.378F;
// How far a hit's phi and r may be from those of its x and y. Rings with other hits get their whole windows.
inline constexpr float mostPhiError = 3;
inline constexpr float mostRadiusError = 5e-7F;

// What a layer pair's cuts allow in one event. All is infinite where the formulas do not hold.
struct BeamAllowance {
  float distance = INFINITY;  // the cut, times unitsPerRadian
  float reach = INFINITY;     // the most B, likewise, and with the sine's bend
  float bend = INFINITY;      // the most by which the sine's slope differs between the hits, as a share

  // The first hits are at `leastR` or more, and the last at `mostR` or less.
  PENSTOCK_HOST_DEVICE static BeamAllowance of(float maxCurvature, float maxDistance, float leastR, float mostR) {
    const float distance = maxDistance + 5e-4F * mostR;  // for the cut's rounding, on all but the straightest circles
    const float shrinking = 1 - maxCurvature * distance;
    const float sine = (0.5F * maxCurvature * mostR + distance / leastR) / shrinking + 1e-3F;
    if (!(leastR > shortestLength && shrinking > 0.5F && sine < 0.7F)) return {};
    const float perCosine = 1 / sqrtf(1 - sine * sine);
    return {unitsPerRadian * maxDistance, unitsPerRadian * perCosine * distance / shrinking, perCosine - 1};
  }
};

struct PhiWindow {
  float least;
  float most;
};

// A middle and a last hit.
class OuterStep {
 public:
  PENSTOCK_HOST_DEVICE OuterStep(float middleR, float lastR, std::int16_t deltaPhi) : middleR_(middleR), lastR_(lastR) {
    constexpr float mostAngle = 1400;  // so that the line through both does not pass the beam between them
    const auto angle = static_cast<float>(deltaPhi);
    const bool leadsOut = (middleR < 0.99F * lastR) & (fabsf(angle) < mostAngle);
    const float perStep = leadsOut ? roughInverse(lastR - middleR) : NAN;
    rate_ = angle * perStep;
    rateError_ = (2 * mostPhiError + 2) * perStep;
    perBoth_ = roughInverse(middleR * lastR);
  }

  // For first hits with r from `leastR` to `mostR`, which is not past the middle hit's. It ends at `halfWidth`.
  PENSTOCK_HOST_DEVICE PhiWindow windowBehind(const BeamAllowance& allowance, float leastR, float mostR,
                                              float halfWidth) const {
    const float farthest = middleR_ - leastR;
    const float nearest = middleR_ - mostR;
    const float span = lastR_ - leastR;
    const float byDistance = allowance.reach * farthest * roughInverse(leastR) * perBoth_;
    const float reach = fmaf(span, byDistance + rateError_, fmaf(fabsf(rate_ * farthest), allowance.bend, 1));

    // Rounding lets the cut pass a straight line at any distance, so the window opens on the side where that may be.
    const float promptRate = allowance.distance * perBoth_;
    const float lever = nearest * lastR_ * roughInverse(mostR);
    const bool lineIsNear = (fabsf(rate_) - rateError_) * lever < halfWidth + reach;
    const bool opensBelow = lineIsNear & (rateError_ + rate_ > promptRate);
    const bool opensAbove = lineIsNear & (rateError_ - rate_ > promptRate);
    // NaN gives the whole window.
    const float least = -fmaxf(rate_ * farthest, rate_ * nearest) - reach;
    const float most = -fminf(rate_ * farthest, rate_ * nearest) + reach;
    return {opensBelow ? -halfWidth : fmaxf(least, -halfWidth), opensAbove ? halfWidth : fminf(most, halfWidth)};
  }

 private:
  float middleR_;
  float lastR_;
  float rate_;  // of phi with r
  float rateError_;
  float perBoth_;
};

}  // namespace penstock::tracking
