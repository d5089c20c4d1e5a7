#include "Plugins/Pixel/Tracks/TrackParameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "Framework/Error.h"

namespace penstock::pixel::tracking {
namespace {

enum PairColumn : std::uint8_t { Inner, Outer, MaxDeltaPhi, LeastZ, MostZ, MaxDeltaR, Starts, PairColumns };

// A quarter turn, so that a window never meets itself.
constexpr float widestWindow = 16384;

bool isWholeUpTo(float value, float most) { return value >= 0 && value <= most && value == std::trunc(value); }

void checkPairRow(const std::vector<float>& row, std::size_t number) {
  const auto require = [&](bool holds, std::string_view need) {
    if (!holds) throw UsageError(fmt::format("row {} of layer_pairs, counting from 0, needs {}", number, need));
  };
  require(row.size() == PairColumns, "7 numbers: inner, outer, iphi window, least z, most z, most dr, start");
  require(isWholeUpTo(row[Inner], layerCount - 1) && isWholeUpTo(row[Outer], layerCount - 1) && row[Inner] < row[Outer],
          "two layers from 0 to 9, the lower one first");
  require(isWholeUpTo(row[MaxDeltaPhi], widestWindow), "a whole iphi window from 0 to 16384");
  require(row[LeastZ] <= row[MostZ], "its least z before its most z");
  require(row[MaxDeltaR] >= 0, "a difference in r that is not negative");
  require(isWholeUpTo(row[Starts], 1), "0 or 1 at its end");
}

template <class T>
void checkLength(const Parameter<std::vector<T>>& list, std::size_t length) {
  if (list->size() == length) return;
  throw UsageError(fmt::format("{} needs {} numbers, but has {}", list.spec().name, length, list->size()));
}

}  // namespace

std::vector<std::vector<float>> TrackParameters::defaultLayerPairs() {
  return {{0, 1, 522, -20, 20, 20, 1}, {0, 4, 730, 0, 30, 9, 1},    {0, 7, 730, -30, 0, 9, 1},
          {1, 2, 522, -22, 22, 20, 1}, {1, 4, 626, 10, 30, 7, 1},   {1, 7, 626, -30, -10, 7, 1},
          {4, 5, 522, -70, 70, 5, 1},  {7, 8, 522, -70, 70, 5, 1},  {2, 3, 626, -22, 22, 20, 0},
          {2, 4, 626, 15, 30, 6, 0},   {2, 7, 626, -30, -15, 6, 0}, {5, 6, 522, -70, 70, 5, 0},
          {8, 9, 522, -70, 70, 5, 0},  {0, 2, 522, -20, 20, 20, 1}, {1, 3, 522, -22, 22, 20, 1},
          {0, 5, 522, 0, 30, 9, 1},    {0, 8, 522, -30, 0, 9, 1},   {4, 6, 522, -70, 70, 9, 1},
          {7, 9, 522, -70, 70, 9, 1}};
}

LayerPair TrackParameters::layerPair(std::uint32_t number) const {
  const std::vector<float>& row = (*layerPairs_)[number];
  checkPairRow(row, number);
  LayerPair pair{.leastZ = row[LeastZ],
                 .mostZ = row[MostZ],
                 .maxDeltaR = row[MaxDeltaR],
                 .leastSize = 0,
                 .sizeTolerance = std::numeric_limits<float>::infinity(),
                 .maxDeltaPhi = static_cast<std::int32_t>(row[MaxDeltaPhi]),
                 .inner = static_cast<std::uint8_t>(row[Inner]),
                 .outer = static_cast<std::uint8_t>(row[Outer]),
                 .barrelToDisk = row[Inner] < barrelLayerCount && row[Outer] >= barrelLayerCount,
                 .starts = row[Starts] != 0,
                 .number = number};
  if (pair.barrelToDisk) {
    pair.leastSize = (*minSizeToDisk_)[pair.inner];
    pair.sizeTolerance = *maxSizeResidual_;
  } else if (pair.inner < barrelLayerCount) {
    pair.sizeTolerance = (*maxSizeDifference_)[pair.inner];
  }
  return pair;
}

TrackCuts TrackParameters::cuts() const {
  TrackCuts cuts{};
  checkLength(maxSizeDifference_, barrelLayerCount);
  checkLength(minSizeToDisk_, barrelLayerCount);
  checkLength(chi2Coefficients_, std::size(cuts.quality.chi2Coefficients));

  std::uint32_t innerLayers = 0;
  std::uint32_t outerLayers = 0;
  bool anyStarts = false;
  bool listed[layerCount][layerCount] = {};
  for (std::uint32_t number = 0; number < layerPairs_->size(); ++number) {
    const LayerPair pair = layerPair(number);
    if (std::exchange(listed[pair.inner][pair.outer], true)) {
      throw UsageError(fmt::format("row {} of layer_pairs repeats layers {} and {}", number, pair.inner, pair.outer));
    }
    cuts.pairs[cuts.pairCount++] = pair;
    innerLayers |= 1U << pair.inner;
    outerLayers |= 1U << pair.outer;
    anyStarts = anyStarts || pair.starts;
  }
  cuts.middleLayers = innerLayers & outerLayers;
  if (!anyStarts || cuts.middleLayers == 0) {
    throw UsageError("layer_pairs can give no track: it needs a pair that starts one, and two pairs that join");
  }

  // The doublet cut and the fit each have their own rounding of the nominal field.
  const double fieldScale = *field_ / nominalField;
  const float leastRadius = *doubletMinPt_ * static_cast<float>(87.78 / fieldScale);
  cuts.doublets = {*doubletMaxZ0_, 4 * leastRadius * leastRadius, *sizePerSlope_};
  cuts.fit = {static_cast<float>(0.0114256972711507 * fieldScale), *radiationLengthsPerCm_};

  cuts.connections = {
      *kinkPt_, *maxKinkInBarrel_, *maxKinkOnDisk_, *maxCurvature_, *maxBeamDistanceFromFirstLayer_, *maxBeamDistance_};
  cuts.fishboneCosineSquared = *fishboneCosineSquared_;
  cuts.minHits = *minHits_;
  cuts.quality = {*chi2Scale_,        *chi2MaxPt_,      {}, *maxZip_, *tripletMaxTip_, *tripletMinPt_,
                  *quadrupletMaxTip_, *quadrupletMinPt_};
  std::ranges::copy(*chi2Coefficients_, cuts.quality.chi2Coefficients);
  cuts.limits = {*maxCombinations_, *maxConnections_, *maxTracks_, *maxPerHit_};
  return cuts;
}

}  // namespace penstock::pixel::tracking
