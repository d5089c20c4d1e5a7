#pragma once

// Any tracking detector, as tables of conditions. Lengths are in cm, momenta in GeV and fields in T.

#include <cstdint>

#include "Framework/Portable.h"

namespace penstock::tracking {

inline constexpr std::uint32_t mostLayers = 512;
inline constexpr std::uint32_t mostModules = 4'000'000;

struct Vector {
  float x;
  float y;
  float z;

  PENSTOCK_HOST_DEVICE Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  PENSTOCK_HOST_DEVICE Vector operator-(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
  PENSTOCK_HOST_DEVICE Vector operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  PENSTOCK_HOST_DEVICE float dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
  PENSTOCK_HOST_DEVICE Vector cross(Vector other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
};

// A cylinder around the z axis, or a disk across it. The table lists the barrels by increasing radius, then the disks
// at +z and then those at -z, each from the centre outwards. "Along" a layer means z on a barrel and r on a disk.
struct alignas(16) DetectorLayer {
  float position;   // a barrel's radius, or a disk's z
  float halfDepth;  // how far its modules reach from that surface
  float least;      // along it
  float most;
  float radiationLengths;  // along its normal
  float efficiency;        // of a live module
  float errorAround;       // of a typical hit, in r phi
  float errorAlong;
  float errorInDepth;
  std::uint32_t volume;  // these two name it in the user's files
  std::uint32_t id;
  std::uint32_t modules;  // none if it is only material
  bool isBarrel;
};

// A point of a module is centre + u * `u` + v * `v`.
struct ModuleFrame {
  Vector centre;
  Vector u;
  Vector v;

  PENSTOCK_HOST_DEVICE Vector at(float alongU, float alongV) const { return centre + (u * alongU + v * alongV); }
};

// A flat trapezoid, as designed. The table is in the order of the layers.
struct DetectorModule {
  std::uint32_t layer;
  std::uint32_t id;
  ModuleFrame frame;
  float halfWidths[2];  // in u, at the least and at the greatest v
  float halfLength;
  float thickness;
  float errors[3];  // of a hit that brings none: in u, in v and in depth, which shows on a slanted track

  PENSTOCK_HOST_DEVICE bool contains(float u, float v, float marginU = 0, float marginV = 0) const {
    const float halfWidth = 0.5F * (halfWidths[0] + halfWidths[1] + (halfWidths[1] - halfWidths[0]) * v / halfLength);
    return (u < 0 ? -u : u) <= halfWidth + marginU && (v < 0 ? -v : v) <= halfLength + marginV;
  }
};

// One for each module: where it really is. This table and the next are the ones that alignment replaces.
struct ModulePlacement {
  ModuleFrame frame;
  bool isLive;
};

// One for each layer: a bit for each small patch of its surface, set if a live module is there.
struct LayerCoverage {
  static constexpr std::uint32_t rows = 128;     // evenly along the layer
  static constexpr std::uint32_t columns = 512;  // evenly in phi, from 0
  std::uint32_t words[rows][columns / 32];
};

// Where particles come from.
struct Beam {
  Vector centre;
  float width;   // the standard deviation of the collisions' x and y
  float length;  // and of their z
};

// One record: what holds for the whole detector.
struct DetectorSetting {
  Beam beam;
  float energyLoss;  // of a fast particle in one radiation length, GeV
  std::uint32_t barrels;
  std::uint32_t forwardDisks;  // those at +z
  std::uint32_t layers;
};

// One record: the field on a grid in r and z that covers the detector.
struct FieldMap {
  static constexpr std::uint32_t pointsInR = 33;
  static constexpr std::uint32_t pointsInZ = 129;  // the middle one is at z = 0
  struct alignas(16) Value {
    float z;
    float rOverR;  // the radial component, divided by r
    float x;       // these two add to it, where the magnet is tilted or off centre
    float y;
  };
  float stepsPerR;
  float stepsPerZ;
  Value values[pointsInZ][pointsInR];
};

}  // namespace penstock::tracking
