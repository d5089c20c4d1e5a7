#pragma once

// A track's score estimates the logarithm of the odds that its hits are one particle's. Each kind of evidence is a
// penalty with a long tail, so that no single oddity of a real detector costs a good track.

#include "Plugins/Tracking/Ntuplets/Score/Path.h"
#include "Plugins/Tracking/Ntuplets/TrackHit.h"

#ifdef __CUDA_ARCH__
#define PENSTOCK_TRACKING_UNROLL_ON_GPU _Pragma("unroll")
#else
#define PENSTOCK_TRACKING_UNROLL_ON_GPU
#endif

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
  EventHits hits;
  HitRows hitRows;
  std::uint32_t length;

  // `hits` are those of the track's own event.
  static FittedTrackView of(const Tracks::Columns<false>& tracks, std::size_t row, const EventHits& hits,
                            std::uint32_t length) {
    const auto rowOf = [&](std::uint32_t point) { return static_cast<std::uint32_t>(tracks.hits[row][point]); };
    return {tracks, row, hits, HitRows::of(length, rowOf), length};
  }

  // All at once, so that the loads wait side by side. The compiler is shown that a triplet needs only three.
  PENSTOCK_HOST_DEVICE void fetchHits(TrackHit (&own)[mostTrackHits]) const {
    for (std::uint32_t point = 0; point < mostTrackHits; ++point)
      own[point] = gpu::readOnly(hits.packed[point < 3 || length > 3 ? hitRows.at[point] : hitRows.at[1]]);
  }

  // Where it is heading at one of those.
  PENSTOCK_HOST_DEVICE Vector heading(const TrackHit (&own)[mostTrackHits], std::uint32_t point, float curvature,
                                      float cotTheta) const {
    const Vector other = own[point + 1 < mostTrackHits ? point + 1 : point - 1].at;
    return headingAt(own[point].at, other, point + 1 == length ? -1 : 1, curvature, cotTheta);
  }
};

struct LayerCrossing {
  Passage passage;
  float variance;  // of its place
};

// Its passages through its own hits. All loops have a fixed length, which keeps them in a GPU's registers.
class TrackPath {
 public:
  static constexpr std::uint32_t layersAtOnce = 32;

  PENSTOCK_HOST_DEVICE TrackPath(const FittedTrackView& track, float ptPerRadius, const Sensors& sensors)
      : length_(track.length),
        curvature_(track.tracks.q_over_pt[track.row] * ptPerRadius),
        pt_(track.tracks.pt[track.row]) {
    TrackHit hits[mostTrackHits];
    track.fetchHits(hits);
    const std::uint32_t firstRow = track.hitRows.at[0];
    const ModuleGeometry& first = gpu::readOnly(sensors.modules[hits[0].module]);
    const Vector beamSpot = vectorAt(first.centre) +
                            vectorAt(first.x.direction) * track.hits.columns.x_local[firstRow] +
                            vectorAt(first.y.direction) * track.hits.columns.y_local[firstRow] - hits[0].at;
    const float cotTheta = track.tracks.cot_theta[track.row];
    PENSTOCK_TRACKING_UNROLL_ON_GPU
    for (std::uint32_t point = 0; point < mostTrackHits; ++point) {
      layers_[point] = hits[point].layer;
      if (point >= length_) continue;
      passages_[point] = {hits[point].at + beamSpot, track.heading(hits, point, curvature_, cotTheta)};
      extendReach(passages_[point]);
    }
  }

  // A bit for each of up to 32 layers, from `first` on, that it may cross without a hit.
  PENSTOCK_HOST_DEVICE std::uint32_t openLayers(std::uint32_t first, const Sensors& sensors) const {
    std::uint32_t open = 0;
    for (std::uint32_t bit = 0; bit < layersAtOnce && first + bit < sensors.patchedLayers; ++bit) {
      const LayerPatches& layer = sensors.patches[first + bit];
      const float position = gpu::readOnly(layer.position);
      open |= (layer.isBarrel | !((position < leastZ_) | (position > mostZ_))) ? 1U << bit : 0;
    }
    for (const std::uint32_t own : layers_) open &= ~(own - first < layersAtOnce ? 1U << (own - first) : 0);
    return open;
  }

  // For one of those. If it returns true, `crossing` says where.
  PENSTOCK_HOST_DEVICE bool crosses(const LayerPatches& layer, LayerCrossing& crossing) const {
    constexpr float mostTurn = 0.6F;
    Passage nearest = passages_[0];
    float arc = mostArc;
    PENSTOCK_TRACKING_UNROLL_ON_GPU
    for (std::uint32_t point = 0; point < mostTrackHits; ++point) {
      if (point >= length_) break;
      const float own = passages_[point].arcTo(layer);
      if (fabsf(own) < fabsf(arc)) arc = own, nearest = passages_[point];
    }
    if (!(arc < mostArc && arc > -nearest.radius() && fabsf(arc * curvature_) < mostTurn)) return false;
    const Passage near = nearest.after(arc, curvature_);
    const Passage passage = near.after(near.arcTo(layer), curvature_);
    const float along = placeAlong(layer, passage);
    if (!(along > layer.least && along < layer.most)) return false;
    // The prediction is off by 100 um at a hit, and further on by 1 mrad and by scattering of 3 mrad GeV.
    crossing = {passage, 1e-4F + arc * arc * (1e-6F * (1 + squared(near.heading.z)) + gpu::divide(9e-6F, pt_ * pt_))};
    return true;
  }

 private:
  static constexpr float mostArc = 20;

  // Over all z at which `crosses` can accept a disk from that passage, with a margin for its rounding.
  PENSTOCK_HOST_DEVICE void extendReach(const Passage& passage) {
    constexpr float margin = 1.01F;
    const float ahead = passage.heading.z * (margin * mostArc);
    const float behind = passage.heading.z * (-margin * (fabsf(passage.at.x) + fabsf(passage.at.y)));
    leastZ_ = smaller(leastZ_, passage.at.z + smaller(ahead, behind));
    mostZ_ = larger(mostZ_, passage.at.z + larger(ahead, behind));
  }

  float leastZ_ = INFINITY;
  float mostZ_ = -INFINITY;
  Passage passages_[mostTrackHits]{};
  std::uint32_t layers_[mostTrackHits]{};  // one of them fills the rest
  std::uint32_t length_;
  float curvature_;
  float pt_;
};

// In pixels.
struct ClusterModel {
  static constexpr float leastPixels = 0.7F;
  static constexpr float surplus = 0.55F;
  static constexpr float spread = 0.8F;  // squared
  static constexpr float spreadGrowth = 0.015F;
};

// Compares a cluster's size along one axis with the path of the track's charge, which the Lorentz drift tilts. It is
// never positive.
PENSTOCK_HOST_DEVICE inline float clusterTerm(std::int16_t size, float slope, const ModuleGeometry::Axis& axis,
                                              float thickness, const ScoreWeights& weights) {
  const float pixels = gpu::divide(fabsf(thickness * slope - axis.lorentzWidth), axis.pitch);
  const float excess = static_cast<float>(size) / 8 - larger(pixels, ClusterModel::leastPixels) - ClusterModel::surplus;
  const float misfit =
      gpu::divide(excess * excess, ClusterModel::spread + ClusterModel::spreadGrowth * pixels * pixels);
  // A track that runs within the module's plane gives NaN, which counts as the worst.
  const float term = (excess < 0 ? weights.shortClusters : weights.longClusters) * quickLog(1 + smaller(misfit, 1e30F));
  return size > 0 ? term : 0;
}

// Minus the logarithm of the chance that the track leaves no hit on a layer: 0 in a gap or a dead module, and 4.6 in
// the midst of a live one.
PENSTOCK_HOST_DEVICE inline float holeTerm(float clearance, float variance) {
  constexpr float sensorInefficiency = 0.01F;
  if (clearance == farOutside) return 0;
  const float tail =
      0.5F * squared(1 - gpu::divide(fabsf(clearance), gpu::squareRoot(clearance * clearance + 2 * variance)));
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

PENSTOCK_HOST_DEVICE inline FitSummary summaryOf(const FittedTrackView& track, bool isExtended) {
  const Tracks::Columns<false>& tracks = track.tracks;
  return {track.length,
          tracks.pt[track.row],
          tracks.tip[track.row],
          tracks.covariance[track.row][varianceIndex(1)],
          tracks.chi2[track.row],
          track.hits.packed[track.hitRows.at[0]].layer > 0,
          isExtended};
}

PENSTOCK_HOST_DEVICE inline float scoreOfFit(const ScoreCuts& cuts, const ScoreWeights& weights,
                                             const FitSummary& fit) {
  constexpr float highestPt = 20;
  const float logPt = quickLog(clamped(fit.pt, 0.3F, highestPt));
  const float tipVariance = fit.tipVariance + cuts.beamVariance;
  float score =
      weights.base + weights.chi2 * fit.chi2 * (fit.length == 3 ? 1.F : 3.F) +
      weights.tip * smaller(quickLog(1 + gpu::divide(squared(fit.tip), 4 * tipVariance)), weights.mostTipTerm) +
      weights.logPt * logPt + weights.logHighPt * larger(logPt - 1, 0);
  if (fit.startsLate) score += weights.lateStart;
  if (fit.isExtended) score += weights.extended;
  return score;
}

PENSTOCK_HOST_DEVICE inline float withClusters(float score, const TrackCuts& cuts, const Sensors& sensors,
                                               const FittedTrackView& track, float qOverPt, float cotTheta) {
  const ScoreWeights weights = weightsFor(track.length);
  const float curvature = qOverPt * static_cast<float>(cuts.fit.ptPerRadius);
  TrackHit hits[mostTrackHits];
  track.fetchHits(hits);
  ModuleGeometry modules[mostTrackHits];
  PENSTOCK_TRACKING_UNROLL_ON_GPU
  for (std::uint32_t point = 0; point < mostTrackHits; ++point)
    modules[point] = gpu::readOnly(sensors.modules[hits[point].module]);
  PENSTOCK_TRACKING_UNROLL_ON_GPU
  for (std::uint32_t point = 0; point < mostTrackHits; ++point) {
    if (point == track.length) break;
    const TrackHit& own = hits[point];
    const ModuleGeometry& module = modules[point];
    const Incidence incidence({own.at, track.heading(hits, point, curvature, cotTheta)}, module);
    score += clusterTerm(own.xSize, incidence.xSlope, module.x, module.thickness, weights) +
             clusterTerm(own.ySize, incidence.ySlope, module.y, module.thickness, weights);
  }
  return score;
}

// For a track that is not extended.
inline float withHoles(float score, const TrackCuts& cuts, const Sensors& sensors, const FittedTrackView& track) {
  const float least = leastOwnScore(cuts.score, track.length);
  const float weight = weightsFor(track.length).holes;
  const TrackPath path(track, static_cast<float>(cuts.fit.ptPerRadius), sensors);
  for (std::uint32_t first = 0; first < sensors.patchedLayers; first += TrackPath::layersAtOnce) {
    for (std::uint32_t open = path.openLayers(first, sensors); open != 0 && score >= least; open &= open - 1) {
      const LayerPatches& layer = sensors.patches[first + std::countr_zero(open)];
      if (LayerCrossing crossing{}; path.crosses(layer, crossing))
        score += weight * holeTerm(greatestClearanceOn(layer, crossing.passage, sensors), crossing.variance);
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
