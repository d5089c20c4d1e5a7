#pragma once

// What the test for hopeless triplets needs of a module, rounded to fit one sector of memory.

#include "Plugins/Tracking/Ntuplets/Score/Path.h"

namespace penstock::tracking::ntuplets {

struct alignas(32) RoughModule {
  struct Axis {
    static constexpr float steps = 32767;

    std::int16_t parts[3];
    // Its direction is a unit vector, and the module's normal is the cross product of both, or opposite.
    bool isRegular;
    // A track that goes `ahead` along it and `depth` along normal() spreads its charge over
    // |pixelsPerSlope ahead / depth - drift| pixels.
    float pixelsPerSlope;
    float drift;

    PENSTOCK_HOST_DEVICE Vector direction() const {
      return Vector{static_cast<float>(parts[0]), static_cast<float>(parts[1]), static_cast<float>(parts[2])} *
             (1 / steps);
    }
  };

  Axis x;
  Axis y;

  PENSTOCK_HOST_DEVICE static RoughModule of(const ModuleGeometry& module) {
    constexpr float tolerance = 2e-5F;
    const Vector crossed = vectorAt(module.x.direction).cross(vectorAt(module.y.direction));
    const float sense = crossed.dot(vectorAt(module.normal)) < 0 ? -1 : 1;
    const Vector gap = crossed - vectorAt(module.normal) * sense;
    const auto round = [&](const ModuleGeometry::Axis& axis) {
      const auto part = [&](int index) {
        return static_cast<std::int16_t>(rintf(clamped(axis.direction[index], -1, 1) * Axis::steps));
      };
      const Vector direction = vectorAt(axis.direction);
      return Axis{{part(0), part(1), part(2)},
                  fabsf(direction.dot(direction) - 1) < tolerance && gap.dot(gap) < squared(tolerance),
                  module.thickness / axis.pitch,
                  sense * axis.lorentzWidth / axis.pitch};
    };
    return {round(module.x), round(module.y)};
  }

  PENSTOCK_HOST_DEVICE Vector normal() const {
    const Vector one = x.direction();
    const Vector other = y.direction();
    return {fmaf(one.y, other.z, -(one.z * other.y)), fmaf(one.z, other.x, -(one.x * other.z)),
            fmaf(one.x, other.y, -(one.y * other.x))};
  }
};

}  // namespace penstock::tracking::ntuplets
