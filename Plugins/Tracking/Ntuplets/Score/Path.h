#pragma once

// A fitted track as it passes its own hits, and the sensors that it meets elsewhere.

#include "CUDACore/Arithmetic.h"
#include "CUDACore/Records.h"
#include "DataFormats/Detector.h"
#include "Plugins/Tracking/Kalman/Approximations.h"
#include "Plugins/Tracking/Ntuplets/Criteria.h"

namespace penstock::tracking::ntuplets {

PENSTOCK_HOST_DEVICE inline Vector vectorAt(const float (&values)[3]) { return {values[0], values[1], values[2]}; }

// A point of a helix, in the detector's coordinates, not the beam spot's. An arc is a length in x and y.
struct Passage {
  Vector at;
  Vector heading;  // for each cm of arc

  // Good to a radian of turn. The curvature is positive for a clockwise one.
  PENSTOCK_HOST_DEVICE Passage after(float arc, float curvature) const {
    const float turn = curvature * arc;
    const float w = turn * turn;
    const float ahead = 1 + w * (-1.F / 6 + w * (1.F / 120));  // sin(turn) / turn
    const float aside = turn * (0.5F - w * (1.F / 24));        // (1 - cos(turn)) / turn
    const Vector forward{heading.x, heading.y, 0};
    const Vector right{heading.y, -heading.x, 0};
    const Vector rise{0, 0, heading.z};
    return {at + (forward * ahead + right * aside + rise) * arc,
            forward * (1 - turn * aside) + right * (turn * ahead) + rise};
  }

  PENSTOCK_HOST_DEVICE float radius() const { return gpu::squareRoot(at.x * at.x + at.y * at.y); }

  // Along the tangent.
  PENSTOCK_HOST_DEVICE float arcTo(const LayerPatches& layer) const {
    return gpu::divide(gapTo(layer), approachTo(layer));
  }

 private:
  PENSTOCK_HOST_DEVICE float gapTo(const LayerPatches& layer) const {
    const float r = radius();
    return layer.isBarrel ? (layer.position - r) * r : layer.position - at.z;
  }
  PENSTOCK_HOST_DEVICE float approachTo(const LayerPatches& layer) const {
    return layer.isBarrel ? at.x * heading.x + at.y * heading.y : heading.z;
  }
};

// Of the chord between two hits, turned to the tangent at the first. `sense` is -1 if the other lies behind it.
PENSTOCK_HOST_DEVICE inline Vector headingAt(Vector own, Vector other, float sense, float curvature, float cotTheta) {
  const Vector chord = other - own;
  const float length = gpu::squareRoot(chord.x * chord.x + chord.y * chord.y);
  const float sine = 0.5F * sense * curvature * length;
  const float cosine = 1 - 0.5F * sine * sine;
  const float scale = gpu::divide(sense, length);
  return {(chord.x * cosine - chord.y * sine) * scale, (chord.y * cosine + chord.x * sine) * scale, cotTheta};
}

// How a tangent crosses a module's plane, in that module's coordinates.
struct Incidence {
  float x;
  float y;
  float xSlope;  // along the normal
  float ySlope;

  PENSTOCK_HOST_DEVICE Incidence(const Passage& passage, const ModuleGeometry& module) {
    const Vector offset = passage.at - vectorAt(module.centre);
    const float depth = offset.dot(vectorAt(module.normal));
    const float arcPerDepth = gpu::inverseOf(passage.heading.dot(vectorAt(module.normal)));
    xSlope = passage.heading.dot(vectorAt(module.x.direction)) * arcPerDepth;
    ySlope = passage.heading.dot(vectorAt(module.y.direction)) * arcPerDepth;
    x = offset.dot(vectorAt(module.x.direction)) - depth * xSlope;
    y = offset.dot(vectorAt(module.y.direction)) - depth * ySlope;
  }

  PENSTOCK_HOST_DEVICE bool isOnDeadChip(const ModuleGeometry& module) const {
    const std::uint32_t row = LayerPatches::stepAt(0.5F + 0.5F * x / module.halfWidth(), moduleRows);
    const std::uint32_t column = LayerPatches::stepAt(0.5F + 0.5F * y / module.halfLength(), moduleColumns);
    return (module.deadChips >> chipAt(row, column) & 1U) != 0;
  }

  // The distance from the track to the module's nearest edge, across the track. It is negative outside.
  PENSTOCK_HOST_DEVICE float clearance(const ModuleGeometry& module) const {
    return smaller(gpu::divide(module.halfWidth() - fabsf(x), gpu::squareRoot(1 + xSlope * xSlope)),
                   gpu::divide(module.halfLength() - fabsf(y), gpu::squareRoot(1 + ySlope * ySlope)));
  }
};

// The detector as the score sees it. With no patches, it knows of no holes.
struct Sensors {
  const ModuleGeometry* modules;
  std::uint32_t moduleCount;
  const LayerModules* layers;
  const LayerPatches* patches;
  std::uint32_t patchedLayers;
};

inline constexpr float farOutside = -100;

PENSTOCK_HOST_DEVICE inline float placeAlong(const LayerPatches& layer, const Passage& passage) {
  return layer.isBarrel ? passage.at.z : passage.radius();
}

// For a passage through the layer's surface, between its ends. The list stops at a number that is no module's.
PENSTOCK_HOST_DEVICE inline const LayerPatches::Modules& modulesNear(const LayerPatches& layer,
                                                                     const Passage& passage) {
  return layer.modules[layer.sliceAt(placeAlong(layer, passage))][LayerPatches::sectorAt(passage.at.x, passage.at.y)];
}

// At least `farOutside`, which a dead chip gives too.
PENSTOCK_HOST_DEVICE inline float clearanceOn(const ModuleGeometry& module, const Passage& passage) {
  const Incidence incidence(passage, module);
  if (module.deadChips != 0 && incidence.isOnDeadChip(module)) return farOutside;
  return larger(incidence.clearance(module), farOutside);
}

inline float greatestClearanceOn(const LayerPatches& layer, const Passage& passage, const Sensors& sensors) {
  float greatest = farOutside;
  for (const std::uint16_t number : modulesNear(layer, passage)) {
    if (number >= sensors.moduleCount) break;
    greatest = larger(clearanceOn(sensors.modules[number], passage), greatest);
  }
  return greatest;
}

}  // namespace penstock::tracking::ntuplets
