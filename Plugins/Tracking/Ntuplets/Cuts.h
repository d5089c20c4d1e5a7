#pragma once

// The n-tuplet finder's parameters, as plain data. Lengths are in cm, momenta in GeV.

#include "Plugins/Tracking/Automaton/Cuts.h"

namespace penstock::tracking::ntuplets {

// A DoubletKey has eight bits for its pair.
inline constexpr std::uint32_t mostLayerPairs = 256;

struct FitConstants {
  double ptPerRadius;
  double radiationLengthsPerCm;
  double alignmentVariance;           // of a module's place, along any axis
  double senseOfNegativeTracks = -1;  // in their hits' errors; Patatrack has 1
};

struct QualityCuts {
  float chi2Scale;
  float chi2MaxPt;
  float chi2Coefficients[4];
  float maxZip;
  float tripletMaxTip;
  float tripletMinPt;
  float quadrupletMaxTip;
  float quadrupletMinPt;
};

struct ScoreCuts {
  bool isUsed;
  bool dropsHopeless;
  float minScore;
  float beamVariance;
};

// A kernel takes these by value.
struct TrackCuts {
  AutomatonCuts automaton;
  std::uint32_t maxTracks;
  float fishboneCosineSquared;
  std::uint32_t minHits;
  FitConstants fit;
  QualityCuts quality;
  ScoreCuts score;
};

// One for each layer, and one more whose first module is one past the last.
struct LayerModules {
  std::uint32_t firstModule;
  std::uint32_t startingPairs;  // that have it as their inner layer and may begin an n-tuplet
  float radiationLengths;       // along its modules' normals
};

// One for each layer pair, in the order of the list.
struct alignas(8) PairOrigin {
  std::uint16_t inner;
  bool starts;
  std::uint8_t startColumn;  // counts the starting pairs of its inner layer
  std::int32_t maxDeltaPhi;
};

// The detector's layers, and how they pair.
struct LayerTables : PairTables {
  std::vector<LayerModules> layers;
  std::vector<PairOrigin> origins;

  std::uint32_t layerCount() const { return static_cast<std::uint32_t>(layers.size() - 1); }
};

}  // namespace penstock::tracking::ntuplets
