#pragma once

// Looks on one layer for a track's hits.

#include "Plugins/Tracking/Finder/Odds.h"
#include "Plugins/Tracking/Kalman/Filter.h"

namespace penstock::tracking {

inline constexpr std::uint32_t noHit = ~0U;

// The patch of a layer in which a track that is near it, give or take these variances, could have left a hit.
class Window {
 public:
  static constexpr float mostChi2 = 25;

  PENSTOCK_HOST_DEVICE Window(const Scene& scene, std::uint32_t layer, const Helix& helix, float leftVariance,
                              float upVariance)
      : scene_(scene),
        index_(layer),
        layer_(scene.geometry.layers[layer]),
        helix_(helix),
        r_(helix.radius()),
        turns_(turnsOf(helix.at.x, helix.at.y)),
        along_(layer_.isBarrel ? helix.at.z : r_) {
    const float cosine = larger(helix.forwardPart(helix.at) / r_, 0.1F);
    const float sine = fabsf(helix.leftPart(helix.at)) / r_;
    const float slope = fabsf(helix.cotTheta);
    const float depth = layer_.halfDepth + fabsf((layer_.isBarrel ? r_ : helix.at.z) - layer_.position);
    const float aroundVariance = squared(layer_.errorAround);
    const float alongVariance = squared(layer_.errorAlong);
    const float depthVariance = squared(layer_.errorInDepth);
    if (layer_.isBarrel) {
      left_ = sqrtf(mostChi2 * (leftVariance + aroundVariance + depthVariance * sine * sine));
      up_ = sqrtf(mostChi2 *
                  (upVariance + alongVariance + (aroundVariance * sine * sine + depthVariance) * slope * slope));
      const float ahead = (left_ * sine + depth) / cosine;
      reachAround_ = ahead * sine + left_ * cosine;
      reachAlong_ = up_ + slope * ahead;
    } else {
      left_ = sqrtf(mostChi2 * (leftVariance + aroundVariance + alongVariance * sine * sine));
      up_ = sqrtf(mostChi2 *
                  (upVariance + depthVariance + (alongVariance + aroundVariance * sine * sine) * slope * slope));
      const float ahead = (up_ + depth) / larger(slope, 0.1F);
      reachAround_ = ahead * sine + left_ * cosine;
      reachAlong_ = ahead * cosine + left_ * sine;
    }
    alongError_ = reachAlong_ / sqrtf(mostChi2);
  }

  PENSTOCK_HOST_DEVICE float radius() const { return r_; }

  // Visits the rows of the free hits there.
  template <class Visit>
  PENSTOCK_HOST_DEVICE void forEachHit(const Visit& visit) const {
    const float halfCurvature = helix_.curvature() / 2;
    scene_.grid.forEachNear(
        layer_, index_, turns_, along_, reachAround_ / (fullTurn * r_), reachAlong_, [&](const Spot& spot) {
          const Vector apart = spot.at - helix_.at;
          const float ahead = helix_.forwardPart(apart);
          const bool isNear = (fabsf(helix_.leftPart(apart) - halfCurvature * ahead * ahead) <= left_) &
                              (fabsf(apart.z - helix_.cotTheta * ahead) <= up_);
          if (isNear && scene_.grid.taken[spot.row] == 0) visit(spot.row);
        });
  }

  // Whether the track surely crosses a live module, so that it should have left a hit.
  PENSTOCK_HOST_DEVICE bool isCovered() const {
    const auto column = static_cast<std::uint32_t>(turns_ * LayerCoverage::columns);
    const auto isLiveAt = [&](float along) {
      const std::uint32_t word =
          scene_.geometry.coverage[index_].words[bandOf(layer_, along, LayerCoverage::rows)][column / 32];
      return along > layer_.least && along < layer_.most && (word >> column % 32 & 1U) != 0;
    };
    return isLiveAt(along_ - 2 * alongError_) && isLiveAt(along_) && isLiveAt(along_ + 2 * alongError_);
  }

 private:
  const Scene& scene_;
  std::uint32_t index_;
  const DetectorLayer& layer_;
  const Helix& helix_;
  float r_;
  float turns_;
  float along_;
  float left_;
  float up_;
  float reachAround_;
  float reachAlong_;
  float alongError_;
};

// The best of the hits that are offered. Ties go to the lower row, so their order does not matter.
struct BestHit {
  std::uint32_t row = noHit;
  Residual residual{0, 0};

  PENSTOCK_HOST_DEVICE void offer(std::uint32_t other, Residual its, float mostChi2) {
    const bool isBetter = row == noHit || its.chi2 < residual.chi2 || (its.chi2 == residual.chi2 && other < row);
    if (its.chi2 >= 0 && its.chi2 < mostChi2 && isBetter) row = other, residual = its;
  }

  // Student's density with six degrees of freedom, with all variances multiplied by `scale`.
  PENSTOCK_HOST_DEVICE float density(float scale) const {
    return 1 / (fullTurn * scale * sqrtf(residual.determinant) * squared(squared(1 + residual.chi2 / (6 * scale))));
  }
};

// The hits of one particle on one layer, in the order of its flight. Modules overlap two by two, so four at a corner.
class LayerHits {
 public:
  static constexpr std::uint32_t most = 4;

  // Adds those that continue from `main` along the helix. They are too close to it to tell the filter much.
  PENSTOCK_HOST_DEVICE LayerHits(const Scene& scene, std::uint32_t main, Helix helix, float angleVariance) {
    constexpr float overlapOdds = 0.3F;
    constexpr float mostGain = 2;  // hits come in such pairs whether or not the track is real
    const Point& anchor = scene.grid.points[main];
    helix.at = anchor.at;
    const Offset own = helix.offsetOf(anchor);
    const float leftSpread = angleVariance * helix.secantSquared();
    const float upSpread = leftSpread * helix.secantSquared();
    const DetectorLayer& layer = scene.geometry.layers[anchor.layer];
    const float farthest = squared(2 * layer.halfDepth / helix.incidenceOn(layer));
    const Window window(scene, anchor.layer, helix, own.leftLeft + leftSpread * farthest,
                        own.upUp + upSpread * farthest);
    add(main, anchor.module, 0);
    for (bool mayBeMore = true; mayBeMore && count < most;) {
      BestHit best;
      std::uint32_t others = 0;
      window.forEachHit([&](std::uint32_t row) {
        if (row == main || hasModule(scene.grid.points[row].module)) return;
        const Offset its = helix.offsetOf(scene.grid.points[row]);
        const float leftLeft = own.leftLeft + its.leftLeft + leftSpread * squared(its.ahead);
        const float leftUp = own.leftUp + its.leftUp;
        const float upUp = own.upUp + its.upUp + upSpread * squared(its.ahead);
        const float determinant = leftLeft * upUp - leftUp * leftUp;
        const float form = its.left * (upUp * its.left - 2 * leftUp * its.up) + leftLeft * its.up * its.up;
        best.offer(row, {form / determinant, determinant}, Window::mostChi2);
        ++others;
      });
      if (best.row == noHit) return;
      const float gain = quickLog(overlapOdds * best.density(1) / scene.densityAcross(anchor.layer, helix, anchor.r));
      if (gain < 0) return;
      score += smaller(gain, mostGain);
      const Point& partner = scene.grid.points[best.row];
      add(best.row, partner.module, helix.forwardPart(partner.at - anchor.at));
      mayBeMore = others > 1;
    }
  }

  std::uint32_t rows[most];
  std::uint32_t count = 0;
  float score = 0;

 private:
  PENSTOCK_HOST_DEVICE bool hasModule(std::uint32_t wanted) const {
    for (std::uint32_t index = 0; index < count; ++index) {
      if (modules_[index] == wanted) return true;
    }
    return false;
  }

  PENSTOCK_HOST_DEVICE void add(std::uint32_t row, std::uint32_t itsModule, float ahead) {
    modules_[count] = itsModule;
    std::uint32_t place = count++;
    for (; place > 0 && aheads_[place - 1] > ahead; --place)
      rows[place] = rows[place - 1], aheads_[place] = aheads_[place - 1];
    rows[place] = row;
    aheads_[place] = ahead;
  }

  std::uint32_t modules_[most];
  float aheads_[most];
};

}  // namespace penstock::tracking
