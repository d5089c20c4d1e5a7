#include "Plugins/Tracking/Ntuplets/TrackParameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "DataFormats/Detector.h"
#include "Framework/Error.h"

namespace penstock::tracking::ntuplets {
namespace {

enum PairColumn : std::uint8_t { Inner, Outer, MaxDeltaPhi, LeastZ, MostZ, MaxDeltaR, Starts, PairColumns };

bool isWholeUpTo(float value, float most) { return value >= 0 && value <= most && value == std::trunc(value); }

void checkPairRow(const std::vector<float>& row, std::size_t number, std::size_t layers) {
  const auto lastLayer = static_cast<float>(layers) - 1;
  const auto require = [&](bool holds, std::string_view need) {
    if (!holds) throw UsageError(fmt::format("row {} of layer_pairs, counting from 0, needs {}", number, need));
  };
  require(row.size() == PairColumns, "7 numbers: inner, outer, iphi window, least z, most z, most dr, start");
  require(isWholeUpTo(row[Inner], lastLayer) && isWholeUpTo(row[Outer], lastLayer) && row[Inner] < row[Outer],
          fmt::format("two layers from 0 to {}, the lower one first", lastLayer));
  require(isWholeUpTo(row[MaxDeltaPhi], LayerPair::widestWindow), "a whole iphi window from 0 to 16384");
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

std::vector<std::uint32_t> TrackParameters::defaultLayerModules() {
  std::vector<std::uint32_t> counts;
  for (std::uint32_t layer = 0; layer < pixel::layerCount; ++layer)
    counts.push_back(pixel::firstModuleOf(layer + 1) - pixel::firstModuleOf(layer));
  return counts;
}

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
  checkPairRow(row, number, layerModules_->size());
  const auto barrels = static_cast<float>(*barrelLayers_);
  LayerPair pair{.leastZ = row[LeastZ],
                 .mostZ = row[MostZ],
                 .maxDeltaR = row[MaxDeltaR],
                 .leastSize = 0,
                 .sizeTolerance = std::numeric_limits<float>::infinity(),
                 .maxDeltaPhi = static_cast<std::int32_t>(row[MaxDeltaPhi]),
                 .maxBeamDistance = row[Inner] == 0 ? *maxBeamDistanceFromFirstLayer_ : *maxBeamDistance_,
                 .barrelToDisk = row[Inner] < barrels && row[Outer] >= barrels,
                 .starts = row[Starts] != 0,
                 .inner = static_cast<std::uint16_t>(row[Inner]),
                 .outer = static_cast<std::uint16_t>(row[Outer]),
                 .number = number};
  if (pair.barrelToDisk) {
    pair.leastSize = (*minSizeToDisk_)[pair.inner];
    pair.sizeTolerance = *maxSizeResidual_;
  } else if (pair.inner < *barrelLayers_) {
    pair.sizeTolerance = (*maxSizeDifference_)[pair.inner];
  }
  return pair;
}

LayerTables TrackParameters::tables() const {
  checkLength(maxSizeDifference_, *barrelLayers_);
  checkLength(minSizeToDisk_, *barrelLayers_);
  if (layerModules_->size() > mostLayers || layerPairs_->size() > mostLayerPairs) {
    throw UsageError(fmt::format("the limits are {} layers in layer_modules and {} rows in layer_pairs", mostLayers,
                                 mostLayerPairs));
  }
  if (layerRadiationLengths_->empty())
    throw UsageError("layer_radiation_lengths needs a number for the first layer at least");
  LayerTables tables;
  std::vector<float> maxKinks;
  tables.layers.push_back({0, 0, 0});
  for (const std::uint32_t modules : *layerModules_) {
    tables.layers.back().radiationLengths =
        (*layerRadiationLengths_)[std::min(maxKinks.size(), layerRadiationLengths_->size() - 1)];
    tables.layers.push_back({tables.layers.back().firstModule + modules, 0, 0});
    maxKinks.push_back(maxKinks.size() < *barrelLayers_ ? *maxKinkInBarrel_ : *maxKinkOnDisk_);
  }

  std::vector<LayerPair> pairs;
  std::set<std::pair<int, int>> listed;
  for (std::uint32_t number = 0; number < layerPairs_->size(); ++number) {
    const LayerPair& pair = pairs.emplace_back(layerPair(number));
    if (!listed.emplace(pair.inner, pair.outer).second) {
      throw UsageError(fmt::format("row {} of layer_pairs repeats layers {} and {}", number, pair.inner, pair.outer));
    }
    const std::uint32_t column = pair.starts ? tables.layers[pair.inner].startingPairs++ : 0;
    tables.origins.push_back({pair.inner, pair.starts, static_cast<std::uint8_t>(column), pair.maxDeltaPhi});
  }
  tables.add(pairs, maxKinks);
  if (std::ranges::none_of(pairs, &LayerPair::starts) || tables.middles.empty()) {
    throw UsageError("layer_pairs can give no track: it needs a pair that starts one, and two pairs that join");
  }
  return tables;
}

TrackCuts TrackParameters::cuts() const {
  TrackCuts cuts{};
  checkLength(chi2Coefficients_, std::size(cuts.quality.chi2Coefficients));

  // The doublet cut and the fit each have their own rounding of the nominal field.
  const double fieldScale = *field_ / nominalField;
  const float leastRadius = *doubletMinPt_ * static_cast<float>(87.78 / fieldScale);
  cuts.automaton = {*doubletMaxZ0_, 4 * leastRadius * leastRadius,
                    *sizePerSlope_, *kinkPt_,
                    *maxCurvature_, *maxConnections_,
                    *maxPerHit_,    *maxCombinations_};
  cuts.fit = {static_cast<float>(0.0114256972711507 * fieldScale), *radiationLengthsPerCm_,
              *alignmentError_ * *alignmentError_, *patatrackErrors_ ? 1. : -1.};
  cuts.fishboneCosineSquared = *fishboneCosineSquared_;
  cuts.minHits = *minHits_;
  cuts.quality = {*chi2Scale_,        *chi2MaxPt_,      {}, *maxZip_, *tripletMaxTip_, *tripletMinPt_,
                  *quadrupletMaxTip_, *quadrupletMinPt_};
  std::ranges::copy(*chi2Coefficients_, cuts.quality.chi2Coefficients);
  const bool usesScore = *selection_ == "score";
  cuts.score = {usesScore, usesScore && !*keepHopeless_, *minScore_, *beamWidth_ * *beamWidth_};
  cuts.maxTracks = *maxTracks_;
  return cuts;
}

}  // namespace penstock::tracking::ntuplets
