#pragma once

// What `penstock tune` learns, and its file. Lengths are in cm.

#include "Plugins/Tracking/Detector/Detector.h"
#include "Plugins/Tracking/Finder/Pass.h"

namespace penstock::tracking {

struct PairWindow {
  LayerName inner;
  LayerName outer;
  float maxDeltaPhi;
  float leastZ;  // of the inner hit, from the beam spot
  float mostZ;
  float maxDeltaR;
  float maxTip;  // of three hits that begin with this pair
};

struct PassSettings {
  float minPt = 0;
  bool isPrompt = true;  // doublets must then bend like tracks from the beam line
  float maxZ0 = 0;
  std::uint32_t seedsPerHit = 1;
  float minSeedScore = 0;
  float minScore = 0;
  std::vector<PairWindow> pairs;
  std::map<LayerName, float> maxKinks;
};

struct Tuning {
  Properties learnt;
  std::map<LayerName, float> positions;  // of the layers that it was made for
  float centralField = 0;                // that it was made in
  Spectrum spectrum{};
  std::vector<PassSettings> passes;

  // Throws UsageError if it is malformed, or was made for another detector.
  static Tuning read(const std::filesystem::path& path, const Detector& detector);
  std::string toToml() const;
  // For a complete detector. Pairs with a layer that it leaves out are left out too.
  PassTables tablesFor(const Detector& detector) const;
};

}  // namespace penstock::tracking
