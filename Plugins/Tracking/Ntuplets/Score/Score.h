#pragma once

// A track's score estimates the logarithm of the odds that its hits are one particle's. Each kind of evidence is a
// penalty with a long tail, so that no single oddity of a real detector costs a good track.

#include "Plugins/Tracking/Ntuplets/Score/Path.h"

namespace penstock::tracking::ntuplets {

// From a logistic regression, which docs/tracking/pixel-tracks.md describes.
struct ScoreWeights {
  float base;
  float chi2;
  float tip;
  float mostTipTerm;  // however far a track is from the beam, as after a decay
  float logPt;
  float logHighPt;
  float shortClusters;
  float longClusters;
  float holes;
  float lateStart;
  float extended;
};

PENSTOCK_HOST_DEVICE inline ScoreWeights weightsFor(std::uint32_t hits) {
  if (hits == 3) return {6.1F, -0.405F, -1.9F, 4, -0.7F, -1.25F, -3, -1.25F, -0.65F, 0.9F, 0.7F};
  return {hits == 4 ? 8.2F : 12.2F, -0.285F, -2.25F, 2, 0.75F, -1.75F, -2.25F, -0.95F, -0.25F, 1, -0.5F};
}

// The most that collisionTerm adds.
inline constexpr float mostCollisionTerm = 3;

struct FittedTrackView {
  Tracks::Columns<false> tracks;
  std::size_t row;
  Hits::Columns<true> hits;  // of its event
  std::uint32_t length;
};

// Its passages through its own hits.
struct TrackPath {
  Passage passages[mostTrackHits]{};
  std::uint32_t layers[mostTrackHits];
  std::uint32_t length;
  float curvature;

  PENSTOCK_HOST_DEVICE TrackPath(const FittedTrackView& track, float ptPerRadius, const Sensors& sensors)
      : length(track.length), curvature(track.tracks.q_over_pt[track.row] * ptPerRadius) {
    const std::int32_t* rows = track.tracks.hits[track.row];
    const auto fromBeamSpot = [&](std::uint32_t point) {
      return Vector{track.hits.x[rows[point]], track.hits.y[rows[point]], track.hits.z[rows[point]]};
    };
    const ModuleGeometry& first = sensors.modules[track.hits.module[rows[0]]];
    const Vector beamSpot = vectorAt(first.centre) + vectorAt(first.x.direction) * track.hits.x_local[rows[0]] +
                            vectorAt(first.y.direction) * track.hits.y_local[rows[0]] - fromBeamSpot(0);
    for (std::uint32_t point = 0; point < length; ++point) {
      const bool isLast = point + 1 == length;
      passages[point] = {fromBeamSpot(point) + beamSpot,
                         headingAt(fromBeamSpot(point), fromBeamSpot(isLast ? point - 1 : point + 1), isLast ? -1 : 1,
                                   curvature, track.tracks.cot_theta[track.row])};
      layers[point] = layerFrom(point == 0 ? 0 : layers[point - 1], sensors.layers, track.hits.module[rows[point]]);
    }
  }
};

// Compares a cluster's size along one axis with the path of the track's charge, which the Lorentz drift tilts.
PENSTOCK_HOST_DEVICE inline float clusterTerm(std::int16_t size, float slope, const ModuleGeometry::Axis& axis,
                                              float thickness, const ScoreWeights& weights) {
  if (size <= 0) return 0;
  const float pixels = fabsf(thickness * slope - axis.lorentzWidth) / axis.pitch;
  const float excess = static_cast<float>(size) / 8 - larger(pixels, 0.7F) - 0.55F;
  return (excess < 0 ? weights.shortClusters : weights.longClusters) *
         quickLog(1 + excess * excess / (0.8F + 0.015F * pixels * pixels));
}

// Minus the logarithm of the chance that the track leaves no hit on a layer: 0 in a gap or a dead module, and 4.6 in
// the midst of a live one.
PENSTOCK_HOST_DEVICE inline float holeTerm(const TrackPath& path, float pt, const LayerPatches& layer,
                                           const Sensors& sensors) {
  constexpr float mostArc = 20;
  constexpr float mostTurn = 0.6F;
  constexpr float sensorInefficiency = 0.01F;
  std::uint32_t nearest = 0;
  float arc = mostArc;
  for (std::uint32_t point = 0; point < path.length; ++point) {
    const float own = path.passages[point].arcTo(layer);
    if (fabsf(own) < fabsf(arc)) arc = own, nearest = point;
  }
  if (!(arc < mostArc && arc > -path.passages[nearest].radius() && fabsf(arc * path.curvature) < mostTurn)) return 0;
  const Passage near = path.passages[nearest].after(arc, path.curvature);
  const float clearance = clearanceOn(layer, near.after(near.arcTo(layer), path.curvature), sensors);
  if (clearance == farOutside) return 0;

  // The prediction is off by 100 um at a hit, and further on by 1 mrad and by scattering of 3 mrad GeV.
  const float variance = 1e-4F + arc * arc * (1e-6F * (1 + squared(near.heading.z)) + 9e-6F / (pt * pt));
  const float tail = 0.5F * squared(1 - fabsf(clearance) / sqrtf(clearance * clearance + 2 * variance));
  return -quickLog(sensorInefficiency + (1 - sensorInefficiency) * (clearance > 0 ? tail : 1 - tail));
}

// What does not depend on other tracks is added in three steps, each dearer than the one before. A track that falls
// below this after any of them is rejected.
PENSTOCK_HOST_DEVICE inline float leastOwnScore(const ScoreCuts& cuts, std::uint32_t length) {
  return cuts.minScore - (length == 3 ? mostCollisionTerm : 0);
}

struct FitSummary {
  std::uint32_t length;
  float pt;
  float tip;
  float tipVariance;
  float chi2;
  bool startsLate;  // with no hit on the first layer
  bool isExtended;  // it shares a doublet with a longer track, which then has the hits that it lacks
};

PENSTOCK_HOST_DEVICE inline FitSummary summaryOf(const FittedTrackView& track, const Sensors& sensors,
                                                 bool isExtended) {
  const Tracks::Columns<false>& tracks = track.tracks;
  return {track.length,
          tracks.pt[track.row],
          tracks.tip[track.row],
          tracks.covariance[track.row][varianceIndex(1)],
          tracks.chi2[track.row],
          track.hits.module[tracks.hits[track.row][0]] >= sensors.layers[1].firstModule,
          isExtended};
}

PENSTOCK_HOST_DEVICE inline float scoreOfFit(const ScoreCuts& cuts, const ScoreWeights& weights,
                                             const FitSummary& fit) {
  constexpr float highestPt = 20;
  const float logPt = quickLog(clamped(fit.pt, 0.3F, highestPt));
  const float tipVariance = fit.tipVariance + cuts.beamVariance;
  float score = weights.base + weights.chi2 * fit.chi2 * (fit.length == 3 ? 1.F : 3.F) +
                weights.tip * smaller(quickLog(1 + squared(fit.tip) / (4 * tipVariance)), weights.mostTipTerm) +
                weights.logPt * logPt + weights.logHighPt * larger(logPt - 1, 0);
  if (fit.startsLate) score += weights.lateStart;
  if (fit.isExtended) score += weights.extended;
  return score;
}

PENSTOCK_HOST_DEVICE inline float withClusters(float score, const TrackCuts& cuts, const Sensors& sensors,
                                               const FittedTrackView& track) {
  const ScoreWeights weights = weightsFor(track.length);
  const std::int32_t* rows = track.tracks.hits[track.row];
  const float curvature = track.tracks.q_over_pt[track.row] * static_cast<float>(cuts.fit.ptPerRadius);
  const float cotTheta = track.tracks.cot_theta[track.row];
  // All hits are loaded before the first is used, so that the loads wait side by side.
  struct Cluster {
    Vector at;
    std::uint32_t module;
    std::int16_t sizeX;
    std::int16_t sizeY;
  } clusters[mostTrackHits];
  for (std::uint32_t point = 0; point < mostTrackHits; ++point) {
    const std::int32_t hit = rows[point < track.length ? point : track.length - 2];  // the last looks back
    clusters[point] = {{track.hits.x[hit], track.hits.y[hit], 0},
                       track.hits.module[hit],
                       track.hits.size_x[hit],
                       track.hits.size_y[hit]};
  }
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (std::uint32_t point = 0; point < mostTrackHits; ++point) {
    if (point == track.length) break;
    const Cluster& own = clusters[point];
    const Vector other = clusters[point + 1 < mostTrackHits ? point + 1 : point - 1].at;
    const ModuleGeometry module = sensors.modules[own.module];  // a copy takes fewer loads
    const Incidence incidence(
        {own.at, headingAt(own.at, other, point + 1 == track.length ? -1 : 1, curvature, cotTheta)}, module);
    score += clusterTerm(own.sizeX, incidence.xSlope, module.x, module.thickness, weights) +
             clusterTerm(own.sizeY, incidence.ySlope, module.y, module.thickness, weights);
  }
  return score;
}

// For a track that is not extended.
PENSTOCK_HOST_DEVICE inline float withHoles(float score, const TrackCuts& cuts, const Sensors& sensors,
                                            const FittedTrackView& track) {
  const float least = leastOwnScore(cuts.score, track.length);
  const float weight = weightsFor(track.length).holes;
  const TrackPath path(track, static_cast<float>(cuts.fit.ptPerRadius), sensors);
  for (std::uint32_t layer = 0, point = 0; layer < sensors.patchedLayers && score >= least; ++layer) {
    if (point < path.length && path.layers[point] == layer) {
      ++point;
    } else {
      score += weight * holeTerm(path, track.tracks.pt[track.row], sensors.patches[layer], sensors);
    }
  }
  return score;
}

// Where an event's collisions are: a histogram of the zip of its certain tracks of four hits or more.
struct CollisionProfile {
  static constexpr std::uint32_t bins = 2048;
  static constexpr float binsPerCm = 64;

  std::uint32_t counts[bins];

  PENSTOCK_HOST_DEVICE static std::uint32_t binOf(float z) {
    return static_cast<std::uint32_t>(clamped(z * binsPerCm + bins / 2.F, 0, bins - 1));
  }

  // For a triplet: the logarithm of how much denser than on average those tracks are within twice its error.
  PENSTOCK_HOST_DEVICE float collisionTerm(float zip, float variance, std::uint32_t eventHits) const {
    constexpr float hitsForOneTrackPerCm = 160;
    constexpr float mostReach = 0.5F;
    const float reach = smaller(2 * sqrtf(variance + 1e-4F), mostReach);
    const std::uint32_t first = binOf(zip - reach);
    const std::uint32_t last = binOf(zip + reach);
    std::uint32_t near = 0;
    for (std::uint32_t bin = first; bin <= last; ++bin) near += counts[bin];
    const float perCm = static_cast<float>(near) * binsPerCm / static_cast<float>(last - first + 1);
    return smaller(quickLog(0.1F + perCm * hitsForOneTrackPerCm / static_cast<float>(eventHits)), mostCollisionTerm);
  }
};

}  // namespace penstock::tracking::ntuplets
