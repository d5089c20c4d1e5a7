#pragma once

// What goes into a fit and what comes out, as numbered values, so that each back end can lay them out as suits it.

#include <limits>

#include "DataFormats/PixelConditions.h"
#include "Plugins/Tracking/Ntuplets/Criteria.h"

namespace penstock::tracking::ntuplets {

inline constexpr std::uint32_t mostFittedHits = 4;

// Of one hit. Each of its module's two axes has a variance, and then the three components of its direction.
struct FitInput {
  enum : std::uint8_t { X, Y, Z, RadiationLengths, FirstAxis, SecondAxis = FirstAxis + 4, Count = SecondAxis + 4 };
  float values[Count];
};

// Calls `take(point, input)` for each of a track's first hits.
template <int points, class Take>
PENSTOCK_HOST_DEVICE void forEachFitInput(const ModuleGeometry* geometry, const LayerModules* layers,
                                          const Hits::Columns<true>& hits, const std::int32_t* rows, const Take& take) {
  std::uint32_t layer = 0;
  for (int point = 0; point < points; ++point) {
    const std::int32_t hit = rows[point];
    const float* alongX = geometry[hits.module[hit]].x.direction;
    const float* alongY = geometry[hits.module[hit]].y.direction;
    layer = layerFrom(layer, layers, hits.module[hit]);
    // A track without a hit on the first layer has still crossed the beam pipe, and may have crossed a dead module.
    const float unseen = point == 0 && layer > 0 ? 0.5F * layers[0].radiationLengths : 0;
    take(point,
         FitInput{{hits.x[hit], hits.y[hit], hits.z[hit], layers[layer].radiationLengths + unseen, hits.x_variance[hit],
                   alongX[0], alongX[1], alongX[2], hits.y_variance[hit], alongY[0], alongY[1], alongY[2]}});
  }
}

struct FitOutput {
  enum : std::uint8_t {
    Phi,
    Tip,
    QOverPt,
    CotTheta,
    Zip,
    Pt,
    Eta,
    Chi2,
    PhiVariance,
    PhiWithTip,
    PhiWithQOverPt,
    TipVariance,
    TipWithQOverPt,
    QOverPtVariance,
    CotThetaVariance,
    CotThetaWithZip,
    ZipVariance,
    Count
  };
};

// Stores `value(output)` for each FitOutput, and returns true if the track passes the cuts. A fit that is not all
// finite leaves the row as it was: the back ends' NaNs have different bits.
template <class Value>
PENSTOCK_HOST_DEVICE bool storeAndCut(const QualityCuts& cuts, std::uint32_t hits, const Value& value,
                                      const Tracks::Columns<false>& tracks, std::size_t row) {
  using Out = FitOutput;
  for (int output = 0; output < Out::Count; ++output) {
    if (!(fabsf(value(output)) <= std::numeric_limits<float>::max())) return false;
  }
  tracks.phi[row] = value(Out::Phi);
  tracks.tip[row] = value(Out::Tip);
  tracks.q_over_pt[row] = value(Out::QOverPt);
  tracks.cot_theta[row] = value(Out::CotTheta);
  tracks.zip[row] = value(Out::Zip);
  tracks.pt[row] = value(Out::Pt);
  tracks.eta[row] = value(Out::Eta);
  tracks.chi2[row] = value(Out::Chi2);
  float* covariance = tracks.covariance[row];
  for (int column = 0; column < 3; ++column) covariance[varianceIndex(0) + column] = value(Out::PhiVariance + column);
  for (int column = 0; column < 2; ++column) {
    covariance[varianceIndex(1) + column] = value(Out::TipVariance + column);
    covariance[varianceIndex(3) + column] = value(Out::CotThetaVariance + column);
  }
  covariance[varianceIndex(2)] = value(Out::QOverPtVariance);
  covariance[varianceIndex(4)] = value(Out::ZipVariance);

  return passesCuts(cuts, hits, value(Out::Pt), value(Out::Tip), value(Out::Zip), value(Out::Chi2));
}

}  // namespace penstock::tracking::ntuplets
