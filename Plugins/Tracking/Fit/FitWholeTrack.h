#pragma once

// A Kalman fit of all a track's hits. A first pass outwards learns the momentum, on which scattering depends; the pass
// back to the beam gives the result.

#include <limits>

#include "Plugins/Tracking/Elementary.h"
#include "Plugins/Tracking/Kalman/Filter.h"
#include "Plugins/Tracking/Kalman/Navigator.h"
#include "Plugins/Tracking/Lockstep.h"

namespace penstock::tracking {

class WholeTrackFit {
 public:
  // `rows` are of `hits`, from the inside out.
  PENSTOCK_HOST_DEVICE WholeTrackFit(const Geometry& geometry, const ConstView<LocalHits>& hits,
                                     const std::int32_t* rows)
      : geometry_(geometry), hits_(hits), rows_(rows) {
    while (count_ < static_cast<int>(mostWholeTrackHits) && rows[count_] != noRow) ++count_;
  }

  // Whether the track's hits exist, and are of this detector.
  PENSTOCK_HOST_DEVICE bool hasUsableHits() const {
    for (int index = 0; index < count_; ++index) {
      if (static_cast<std::size_t>(rows_[index]) >= hits_.size || !isUsableHit(geometry_, hits_, rows_[index]))
        return false;
    }
    return true;
  }

  // What is not finite is stored as zeros: the back ends' NaNs have different bits.
  PENSTOCK_HOST_DEVICE void store(const TrackFits::Columns<false>& fits, std::size_t row, Lockstep lanes = {}) const {
    float values[Values] = {};
    bool isSound = fit(values, lanes);
    for (const float value : values) isSound = isSound && fabsf(value) <= std::numeric_limits<float>::max();
    for (float& value : values) value = isSound ? value : 0;
    fits.phi[row] = values[Phi];
    fits.tip[row] = values[Tip];
    fits.q_over_pt[row] = values[QOverPt];
    fits.cot_theta[row] = values[CotTheta];
    fits.zip[row] = values[Zip];
    fits.pt[row] = values[Pt];
    fits.eta[row] = values[Eta];
    fits.chi2[row] = values[Chi2];
    fits.ndof[row] = isSound ? 2 * count_ - 5 : 0;
    for (int entry = 0; entry < Values - Covariance; ++entry) fits.covariance[row][entry] = values[Covariance + entry];
  }

 private:
  using Kalman = Filter<double>;
  enum Value : std::uint8_t { Phi, Tip, QOverPt, CotTheta, Zip, Pt, Eta, Chi2, Covariance, Values = Covariance + 15 };
  static constexpr float looseness = 0.1F;

  PENSTOCK_HOST_DEVICE Point point(int index) const { return pointOf(geometry_, hits_, rows_[index]); }
  PENSTOCK_HOST_DEVICE std::uint32_t layerOf(int index) const {
    return geometry_.modules[hits_.module[rows_[index]]].layer;
  }

  PENSTOCK_HOST_DEVICE int nextLayerFrom(int index) const {
    const std::uint32_t layer = index < count_ ? layerOf(index) : 0;
    while (index < count_ && layerOf(index) == layer) ++index;
    return index;
  }

  PENSTOCK_HOST_DEVICE bool fit(float (&values)[Values], Lockstep lanes) const {
    const int second = nextLayerFrom(0);
    const int third = nextLayerFrom(second);
    if (!lanes.keeps(third < count_)) return false;
    Helix helix = ThreePointHelix(*geometry_.field, point(0).at, point(second), point(third).at).helix;
    helix.glide(helix.stepTowards(point(0).at));

    for (int sense = 1;; sense = -1) {
      const int start = sense > 0 ? 0 : count_ - 1;
      Kalman filter(helix, point(start), looseness);
      filter.holdMomentum();
      Navigator navigator(geometry_, filter.helix, layerOf(start), sense);
      values[Chi2] = 0;
      Lockstep loop = lanes;
      for (int index = start; loop.keeps(index >= 0 && index < count_);) {
        const Point hit = point(index);
        const auto direction = static_cast<float>(sense);
        if (index != start) {
          if (approach(geometry_, navigator, filter, hit.at, hit.layer, direction) != Navigator::noLayer) continue;
          const Offset offset = filter.helix.offsetOf(hit);
          values[Chi2] += filter.compare(offset).chi2;
          filter.include(offset);
        }
        // A layer's material is taken to be at the first of its modules that the particle meets.
        if (index == 0 || layerOf(index - 1) != hit.layer) filter.cross(geometry_, hit.layer, direction);
        index += sense;
      }
      lanes.join();
      helix = filter.helix;
      if (sense > 0) continue;
      travel(geometry_, navigator, filter, geometry_.setting->beam.centre, Navigator::noLayer, -1,
             [](std::uint32_t /*layer*/) {});
      lanes.join();
      describe(filter, values);
      return true;
    }
  }

  PENSTOCK_HOST_DEVICE void describe(const Kalman& filter, float (&values)[Values]) const {
    Helix helix = filter.helix;
    helix.glide(helix.stepTowards(geometry_.setting->beam.centre));
    values[Phi] = static_cast<float>(portableAtan2(helix.sinPhi, helix.cosPhi));
    values[Tip] = helix.leftPart(geometry_.setting->beam.centre - helix.at);
    values[QOverPt] = helix.qOverPt;
    values[CotTheta] = helix.cotTheta;
    values[Zip] = helix.at.z;
    values[Pt] = 1 / fabsf(helix.qOverPt);
    values[Eta] = static_cast<float>(portableAsinh(helix.cotTheta));
    // The result's five parameters in the filter's. A turn moves the closest point along the track, and so in z.
    const double derivatives[5][Kalman::Parameters] = {{0, 1, 0, 0, 0},
                                                       {-1, 0, 0, 0, 0},
                                                       {0, 0, 1, 0, 0},
                                                       {0, 0, 0, 0, 1},
                                                       {0, helix.cotTheta * values[Tip], 0, 1, 0}};
    float* entry = values + Covariance;
    for (int row = 0; row < 5; ++row) {
      for (int column = row; column < 5; ++column) {
        double sum = 0;
        for (int left = 0; left < Kalman::Parameters; ++left) {
          for (int right = 0; right < Kalman::Parameters; ++right) {
            const double factor = derivatives[row][left] * derivatives[column][right];
            if (factor != 0) sum += factor * filter.covariance(left, right);
          }
        }
        *entry++ = static_cast<float>(sum);
      }
    }
  }

  const Geometry& geometry_;
  const ConstView<LocalHits>& hits_;
  const std::int32_t* rows_;
  int count_ = 0;
};

}  // namespace penstock::tracking
