#pragma once

#include <algorithm>

#include "DataFormats/Detector.h"
#include "Plugins/Tracking/Automaton/Cuda/Rough.h"

namespace penstock::tracking::ntuplets {

// A first test of whether two bones are parallel. It has the size of each part of a unit vector, in steps of which
// parallel bones differ by three at most. The parts are added up far apart, so one subtraction compares them all.
struct Direction {
  static constexpr std::uint32_t yShift = 10;
  static constexpr std::uint32_t zShift = 21;
  static constexpr std::uint32_t eachPart = 1 | 1U << yShift | 1U << zShift;
  static constexpr std::uint32_t largestPart = 1000;
  static_assert(largestPart < 1U << yShift);
  static constexpr std::uint32_t mostSteps = 3;
  // Before rounding, the three differences add up to less than 5, and rounding adds less than 1 to each.
  static constexpr std::uint32_t mostDipGap = 7;
  // These are clear in the `gap` between parallel bones.
  static constexpr std::uint32_t farBits = ~((2 * mostSteps + 1) * eachPart);

  std::uint32_t parts;

  static float scaleFor(float leastCosineSquared) {
    const float cosine = std::sqrt(std::max(leastCosineSquared - searchRounding, 0.F));
    return std::min(0.95F * mostSteps / std::sqrt(2 - 2 * cosine), float{largestPart});
  }

  // For a bone that is longer than shortestLength.
  PENSTOCK_HOST_DEVICE static Direction of(Vector bone, float scale) {
    const float factor = scale * roughInverse(roughRoot(bone.dot(bone)));
    const auto steps = [factor](float part) { return static_cast<std::uint32_t>(fabsf(part) * factor); };
    return {steps(bone.x) + (steps(bone.y) << yShift) + (steps(bone.z) << zShift)};
  }

  // It rises with the angle to the plane of x and y, and is within `mostDipGap` for parallel bones.
  PENSTOCK_HOST_DEVICE std::uint32_t dip() const {
    const std::uint32_t across = parts % (1U << yShift) + (parts % (1U << zShift) >> yShift);
    return (parts >> zShift) + (2 * largestPart - across);
  }

  PENSTOCK_HOST_DEVICE std::uint32_t gapTo(Direction other) const {
    return other.parts + (mostSteps * eachPart - parts);
  }
};

}  // namespace penstock::tracking::ntuplets
