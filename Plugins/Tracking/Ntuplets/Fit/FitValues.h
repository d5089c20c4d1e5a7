#pragma once

// What goes into a fit and what comes out, as numbered values, so that each back end can lay them out as suits it.

#include <limits>

#include "DataFormats/PixelConditions.h"
#include "Plugins/Tracking/Ntuplets/Criteria.h"
#include "Plugins/Tracking/Ntuplets/TrackHit.h"

// The CPU vectorises across tracks, which it can do only if no loop is left within one.
#ifdef __CUDACC__
#define PENSTOCK_TRACKING_UNROLL  // nvcc unrolls unasked
#else
#define PENSTOCK_TRACKING_UNROLL _Pragma("GCC unroll 4")
#endif

namespace penstock::tracking::ntuplets {

inline constexpr std::uint32_t mostFittedHits = 4;

// Of one hit. Each of its module's two axes has a variance, and then the three components of its direction.
// The last hit needs no material.
struct FitInput {
  enum : std::uint8_t { X, Y, Z, RadiationLengths, FirstAxis, SecondAxis = FirstAxis + 4, Count = SecondAxis + 4 };
};

// A track without a hit on the first layer has still crossed the beam pipe, and may have crossed a dead module.
PENSTOCK_HOST_DEVICE inline float radiationLengthsAt(const LayerModules* layers, std::uint32_t layer, bool isFirstHit) {
  const float innermost = gpu::readOnly(layers[0].radiationLengths);
  return gpu::readOnly(layers[layer].radiationLengths) + ((isFirstHit & (layer > 0)) ? 0.5F * innermost : 0);
}

// Assigns to `input(point, which)` each FitInput of a track's first hits.
template <int points, class Row, class Input>
PENSTOCK_HOST_DEVICE void gatherFitInputs(const ModuleGeometry* geometry, const LayerModules* layers,
                                          const TrackHit* hits, const Row* rows, const Input& input) {
  for (int point = 0; point < points; ++point) {
    const TrackHit& hit = gpu::readOnly(hits[rows[point]]);
    input(point, FitInput::X) = hit.at.x;
    input(point, FitInput::Y) = hit.at.y;
    input(point, FitInput::Z) = hit.at.z;
    input(point, FitInput::FirstAxis) = hit.xVariance;
    input(point, FitInput::SecondAxis) = hit.yVariance;
    const ModuleGeometry& module = gpu::readOnly(geometry[hit.module]);
    for (int part = 0; part < 3; ++part) {
      input(point, FitInput::FirstAxis + 1 + part) = module.x.direction[part];
      input(point, FitInput::SecondAxis + 1 + part) = module.y.direction[part];
    }
    if (point + 1 < points)
      input(point, FitInput::RadiationLengths) = radiationLengthsAt(layers, hit.layer, point == 0);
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

// These take `value(output)` for each FitOutput. A fit that is not all finite leaves zeros, since the back ends' NaNs
// have different bits.
template <class Value>
PENSTOCK_HOST_DEVICE bool isFiniteFit(const Value& value) {
  bool isFinite = true;
  for (int output = 0; output < FitOutput::Count; ++output)
    isFinite &= fabsf(value(output)) <= std::numeric_limits<float>::max();
  return isFinite;
}

// It leaves out the entries of `covariance` that are always zero.
template <class Value>
PENSTOCK_HOST_DEVICE void storeFit(const Value& value, const Tracks::Columns<false>& tracks, std::size_t row,
                                   float* covariance) {
  using Out = FitOutput;
  tracks.phi[row] = value(Out::Phi);
  tracks.tip[row] = value(Out::Tip);
  tracks.q_over_pt[row] = value(Out::QOverPt);
  tracks.cot_theta[row] = value(Out::CotTheta);
  tracks.zip[row] = value(Out::Zip);
  tracks.pt[row] = value(Out::Pt);
  tracks.eta[row] = value(Out::Eta);
  tracks.chi2[row] = value(Out::Chi2);
  for (int column = 0; column < 3; ++column) covariance[varianceIndex(0) + column] = value(Out::PhiVariance + column);
  for (int column = 0; column < 2; ++column) {
    covariance[varianceIndex(1) + column] = value(Out::TipVariance + column);
    covariance[varianceIndex(3) + column] = value(Out::CotThetaVariance + column);
  }
  covariance[varianceIndex(2)] = value(Out::QOverPtVariance);
  covariance[varianceIndex(4)] = value(Out::ZipVariance);
}

template <class Value>
PENSTOCK_HOST_DEVICE bool fitPassesCuts(const QualityCuts& cuts, std::uint32_t hits, const Value& value) {
  using Out = FitOutput;
  return passesCuts(cuts, hits, value(Out::Pt), value(Out::Tip), value(Out::Zip), value(Out::Chi2));
}

}  // namespace penstock::tracking::ntuplets
