#pragma once

// Most triplets are coincidences that the score rejects. The short fit tells most of those at a fifth of the cost, with
// every doubt in the triplet's favour.

#include "Plugins/Tracking/Ntuplets/Fit/ShortFit.h"
#include "Plugins/Tracking/Ntuplets/Score/RoughModule.h"
#include "Plugins/Tracking/Ntuplets/Score/Score.h"

namespace penstock::tracking::ntuplets {

// The sum of some clusterTerms. It multiplies their fractions, so that it takes only two logarithms.
class ClusterOdds {
 public:
  // `ahead` and `depth` are how far the track goes along that axis and along the module's normal, in any one step.
  PENSTOCK_HOST_DEVICE void add(std::int16_t size, float ahead, float depth, const RoughModule::Axis& axis) {
    const float unit = fabsf(depth);
    const float pixels = fabsf(fmaf(axis.pixelsPerSlope, ahead, -(axis.drift * depth)));
    const float surplus = fmaf(static_cast<float>(size), 1.F / 8, -ClusterModel::surplus);
    const float excess = fmaf(surplus, unit, -larger(pixels, ClusterModel::leastPixels * unit));
    const float spread = fmaf(ClusterModel::spread * unit, unit, ClusterModel::spreadGrowth * pixels * pixels);
    if ((size > 0) & (excess < 0)) short_.multiply(fmaf(excess, excess, spread), spread);
    if ((size > 0) & (excess >= 0)) long_.multiply(fmaf(excess, excess, spread), spread);
  }

  PENSTOCK_HOST_DEVICE float sum(const ScoreWeights& weights) const {
    return weights.shortClusters * short_.log() + weights.longClusters * long_.log();
  }

 private:
  struct Fraction {
    float above = 1;
    float below = 1;

    PENSTOCK_HOST_DEVICE void multiply(float more, float less) { above *= more, below *= less; }
    // It errs low where the products have left their range.
    PENSTOCK_HOST_DEVICE float log() const {
      const bool isInRange = (below > 1e-30F) & (above < 1e30F);
      return isInRange ? quickLog(above * quickInverse(below)) : 0;
    }
  };

  Fraction short_;
  Fraction long_;
};

// True only for a triplet that the cuts or its own score would reject, so that it could not even compete.
// `materialAt(point)` is radiationLengthsAt for one of its first two hits.
template <class MaterialAt>
PENSTOCK_HOST_DEVICE bool isHopeless(const TrackCuts& cuts, const MaterialAt& materialAt, const TrackHit (&hits)[3],
                                     const RoughModule (&modules)[3]) {
  constexpr float ptMargin = 1.01F;
  constexpr float highestKnownPt = 100;  // single precision loses the curvature of straighter tracks
  constexpr float varianceMargin = 1.15F;
  constexpr float scoreMargin = 0.1F;
  const TripletHelix helix({hits[0].at, hits[1].at, hits[2].at});
  TripletErrors errors[3];
  bool isRegular = true;
  PENSTOCK_TRACKING_UNROLL
  for (int point = 0; point < 3; ++point) {
    const TrackHit& hit = hits[point];
    isRegular &= (hit.xVariance >= 0) & (hit.yVariance >= 0) & modules[point].x.isRegular & modules[point].y.isRegular;
    errors[point] = TripletErrors::ofAlignment(static_cast<float>(cuts.fit.alignmentVariance), helix.slope);
    errors[point].add(hit.xVariance, modules[point].x.direction(), helix.headings[point], helix.slope);
    errors[point].add(hit.yVariance, modules[point].y.direction(), helix.headings[point], helix.slope);
  }
  const ShortFit fit(cuts.fit, helix, errors,
                     {{materialAt(0), modules[0].normal()}, {materialAt(1), modules[1].normal()}});

  ClusterOdds clusters;
  PENSTOCK_TRACKING_UNROLL
  for (int point = 0; point < 3; ++point) {
    const RoughModule& module = modules[point];
    const auto along = [&](Vector axis) { return fmaf(fit.cotTheta, axis.z, planarDot(helix.headings[point], axis)); };
    clusters.add(hits[point].xSize, along(module.x.direction()), along(module.normal()), module.x);
    clusters.add(hits[point].ySize, along(module.y.direction()), along(module.normal()), module.y);
  }

  const ScoreWeights weights = weightsFor(3);
  // Whether a longer track shares a doublet with it is not known yet, and counts in its favour.
  const FitSummary summary{
      3, fit.pt, helix.tip, varianceMargin * fit.tipVariance, fit.chi2 * (1 / varianceMargin), hits[0].layer > 0, true};
  const float mostScore = scoreOfFit(cuts.score, weights, summary) + clusters.sum(weights) + scoreMargin;
  const bool isTooSoft = ptMargin * fit.pt < smaller(cuts.quality.tripletMinPt, highestKnownPt);
  const bool scoresTooLow = mostScore < leastOwnScore(cuts.score, 3);
  return helix.isGentle & isRegular & (isTooSoft | scoresTooLow);
}

}  // namespace penstock::tracking::ntuplets
