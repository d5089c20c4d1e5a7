#pragma once

// The cuts and the arithmetic that the CPU and the GPU share. Sums over tracks are always taken in track order.

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "DataFormats/WholeTracks.h"

namespace penstock::tracking {

using pixel::TrackLinks;
using pixel::Vertices;

// The vertex finders' parameters, which say what each one means.
struct VertexCuts {
  std::uint32_t minHits;
  float minPt;
  float maxTip;
  float beamVariance;  // of the collisions' x and y; zero leaves it out
  float maxDistance;
  float maxPairChi2;
  float maxSeedVariance;
  std::uint32_t minDensity;
  float fitMaxChi2;
  std::int32_t splitMinNdof;
  float splitMinChi2;
  std::uint32_t splitRounds;
  float splitMinSeparation;
  float refitMaxChi2;
  std::uint32_t refineRounds;
  float strayDensity;
  float minTracks;
  float minSeparation;
  float minShare;
};

namespace vertexing {

// Where a track crosses the beam line.
struct Crossing {
  float z;
  float variance;

  PENSTOCK_HOST_DEVICE float weight() const { return 1.0F / variance; }
};

// What vertices are made from, in either kind of track.
struct TrackColumns {
  const float* zip;
  const float* pt;
  const float* cotTheta;
  const float (*covariance)[15];

  template <class Fitted>
  PENSTOCK_HOST_DEVICE TrackColumns(const ConstView<Fitted>& tracks)
      : zip(tracks.zip), pt(tracks.pt), cotTheta(tracks.cot_theta), covariance(tracks.covariance) {}
};

// A collision beside the beam line moves the crossing of a slanted track along that line.
PENSTOCK_HOST_DEVICE inline Crossing crossingOf(const TrackColumns& tracks, std::size_t row, const VertexCuts& cuts) {
  constexpr std::uint32_t zipParameter = 4;
  float variance = tracks.covariance[row][pixel::varianceIndex(zipParameter)];
  if (cuts.beamVariance > 0) variance += cuts.beamVariance * (tracks.cotTheta[row] * tracks.cotTheta[row]);
  return {tracks.zip[row], variance};
}

PENSTOCK_HOST_DEVICE inline bool isUsable(const ConstView<pixel::Tracks>& tracks, std::size_t row) {
  return tracks.quality[row] == pixel::looseTrack;
}

PENSTOCK_HOST_DEVICE inline bool isUsable(const ConstView<TrackFits>& tracks, std::size_t row) {
  return tracks.ndof[row] > 0;
}

PENSTOCK_HOST_DEVICE inline bool suitsVertex(const ConstView<pixel::Tracks>& tracks, std::size_t row,
                                             const VertexCuts& cuts) {
  return tracks.hits[row][cuts.minHits - 1] != noRow;
}

// No grading has yet cut on the tip of a whole track.
PENSTOCK_HOST_DEVICE inline bool suitsVertex(const ConstView<TrackFits>& tracks, std::size_t row,
                                             const VertexCuts& cuts) {
  const float reachSquared =
      cuts.maxTip * cuts.maxTip + 9 * (tracks.covariance[row][pixel::varianceIndex(1)] + cuts.beamVariance);
  return tracks.ndof[row] >= 2 * static_cast<std::int32_t>(cuts.minHits) - 5 &&
         tracks.tip[row] * tracks.tip[row] <= reachSquared;
}

// For a usable track.
template <class Fitted>
PENSTOCK_HOST_DEVICE bool isSelected(const ConstView<Fitted>& tracks, std::size_t row, const VertexCuts& cuts) {
  const Crossing crossing = crossingOf(tracks, row, cuts);
  const bool suits = suitsVertex(tracks, row, cuts);
  const bool stiffEnough = tracks.pt[row] >= cuts.minPt;
  const bool measured = fabsf(crossing.z) <= FLT_MAX && crossing.variance > 0 && crossing.variance <= FLT_MAX;
  return suits && stiffEnough && measured;
}

PENSTOCK_HOST_DEVICE inline bool areNear(Crossing one, Crossing other, const VertexCuts& cuts) {
  const float distance = fabsf(one.z - other.z);
  return (distance <= cuts.maxDistance) & (distance * distance <= cuts.maxPairChi2 * (one.variance + other.variance));
}

// A track as the clustering compares it. `number` increases with the track's row.
struct RankedTrack {
  float z;
  std::uint32_t density;
  std::uint32_t number;

  PENSTOCK_HOST_DEVICE bool outranks(const RankedTrack& other) const {
    return (density > other.density) | ((density == other.density) & (z < other.z));
  }

  PENSTOCK_HOST_DEVICE bool prefers(const RankedTrack& one, const RankedTrack& other) const {
    const float oneDistance = fabsf(z - one.z);
    const float otherDistance = fabsf(z - other.z);
    const bool winsTie = (one.z > other.z) | ((one.z == other.z) & (one.number < other.number));
    return (oneDistance < otherDistance) | ((oneDistance == otherDistance) & winsTie);
  }
};

// The two sums of a weighted mean.
struct WeightedSum {
  float weight = 0;
  float moment = 0;

  PENSTOCK_HOST_DEVICE float mean() const { return moment / weight; }
};

PENSTOCK_HOST_DEVICE inline float chi2Of(Crossing track, float vertexZ) {
  const float distance = vertexZ - track.z;
  return distance * (distance / track.variance);
}

// False for NaN, whose bits differ between processors: a fit that overflows loses its tracks and is never reported.
PENSTOCK_HOST_DEVICE inline bool staysInFit(float chi2, float limit) { return chi2 <= limit; }

struct FittedVertex {
  float z;
  float weight;
  float chi2;
  std::int32_t ndof;
  float sumPt2;

  PENSTOCK_HOST_DEVICE bool hasTracks() const { return ndof >= 0; }

  PENSTOCK_HOST_DEVICE bool mayBeTwo(const VertexCuts& cuts) const {
    return ndof >= cuts.splitMinNdof && chi2 >= cuts.splitMinChi2 * static_cast<float>(ndof);
  }

  PENSTOCK_HOST_DEVICE void storeAs(const View<Vertices>& vertices, std::size_t row) const {
    vertices.z[row] = z;
    // Tracks that disagree widen the error. Those that agree by chance do not narrow it.
    vertices.weight[row] =
        ndof > 0 && chi2 > static_cast<float>(ndof) ? weight * (static_cast<float>(ndof) / chi2) : weight;
    vertices.chi2[row] = chi2;
    vertices.ndof[row] = ndof;
    vertices.sum_pt2[row] = sumPt2;
  }
};

// Where a vertex's track is: in one of the two groups of a split (all start in the first), or dropped by a fit.
enum class Group : std::uint8_t { First, Second, Dropped };

// `offset` and the means count from the z of the vertex that is being split.
PENSTOCK_HOST_DEVICE inline Group startingGroup(float offset) { return offset < 0 ? Group::First : Group::Second; }

PENSTOCK_HOST_DEVICE inline Group closerGroup(float offset, float firstMean, float secondMean) {
  return fabsf(offset - firstMean) < fabsf(offset - secondMean) ? Group::First : Group::Second;
}

PENSTOCK_HOST_DEVICE inline bool areSeparate(WeightedSum first, WeightedSum second, const VertexCuts& cuts) {
  const float distance = first.mean() - second.mean();
  return distance * distance / (1.0F / first.weight + 1.0F / second.weight) >= cuts.splitMinSeparation;
}

}  // namespace vertexing
}  // namespace penstock::tracking
