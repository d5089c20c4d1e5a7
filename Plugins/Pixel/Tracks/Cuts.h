#pragma once

// The track finder's parameters, as plain data that a kernel takes by value. Lengths are in cm, momenta in GeV.

#include <cstdint>

#include "DataFormats/PixelDetector.h"

namespace penstock::pixel::tracking {

// A pair leads from a lower layer number to a higher one, and is listed once.
inline constexpr std::uint32_t mostLayerPairs = layerCount * (layerCount - 1) / 2;

// Cluster sizes are in eighths of a pitch, and angles in the units of a hit's `iphi`.
struct alignas(16) LayerPair {
  float leastZ;
  float mostZ;
  float maxDeltaR;
  float leastSize;      // of the inner cluster, if it was measured
  float sizeTolerance;  // infinite between two disks
  std::int32_t maxDeltaPhi;
  std::uint8_t inner;
  std::uint8_t outer;
  bool barrelToDisk;
  bool starts;
  std::uint32_t number;  // its place in the list
};

struct DoubletCuts {
  float maxZ0;
  float leastDiameterSquared;  // of a track's circle
  float sizePerSlope;
};

struct ConnectionCuts {
  float kinkPt;
  float maxKinkInBarrel;
  float maxKinkOnDisk;
  float maxCurvature;
  float maxBeamDistanceFromFirstLayer;
  float maxBeamDistance;
};

struct FitConstants {
  double ptPerRadius;
  double radiationLengthsPerCm;
};

struct QualityCuts {
  float chi2Scale;
  float chi2MaxPt;
  float chi2Coefficients[4];
  float maxZip;
  float tripletMaxTip;
  float tripletMinPt;
  float quadrupletMaxTip;
  float quadrupletMinPt;
};

// An event beyond any of these fails. Each bounds a count that does not depend on the order of the work.
struct Limits {
  std::uint64_t combinations;
  std::uint32_t connections;
  std::uint32_t tracks;
  std::uint32_t perHit;
};

enum class Outcome : std::uint8_t { Done, BadHits, TooBusy };

struct TrackCuts {
  LayerPair pairs[mostLayerPairs];
  std::uint32_t pairCount;
  std::uint32_t middleLayers;  // a bit for each layer that is the outer one of a pair and the inner one of another
  DoubletCuts doublets;
  ConnectionCuts connections;
  float fishboneCosineSquared;
  std::uint32_t minHits;
  FitConstants fit;
  QualityCuts quality;
  Limits limits;

  PENSTOCK_HOST_DEVICE bool isMiddle(std::uint32_t layer) const { return (middleLayers >> layer & 1U) != 0; }
};

}  // namespace penstock::pixel::tracking
