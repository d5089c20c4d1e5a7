#pragma once

#include <vector>

#include "DataFormats/PixelDetector.h"
#include "Framework/Parameter.h"
#include "Plugins/Tracking/Ntuplets/Cuts.h"

namespace penstock::tracking::ntuplets {

// The keys by which a job file tunes the n-tuplet finder. The defaults describe the CMS Phase-1 detector.
class TrackParameters {
 public:
  explicit TrackParameters(Component* owner) : owner_(owner) {}

  // These throw UsageError if a list is malformed.
  TrackCuts cuts() const;
  LayerTables tables() const;

 private:
  static constexpr double nominalField = 3.8;
  static std::vector<std::uint32_t> defaultLayerModules();
  static std::vector<std::vector<float>> defaultLayerPairs();
  LayerPair layerPair(std::uint32_t number) const;

  Component* owner_;

  Parameter<double> field_{owner_, "field", nominalField, "Magnetic field along z, T", Range{0.01, 100}};
  Parameter<std::uint32_t> minHits_{owner_, "min_hits", 3, "Fewest hits of a track", Range{3, 5}};

  Parameter<std::vector<std::uint32_t>> layerModules_{owner_, "layer_modules", defaultLayerModules(),
                                                      "How many modules each layer has, in the order of their numbers",
                                                      Range{0, 0xFFFF}};
  Parameter<std::uint32_t> barrelLayers_{owner_, "barrel_layers", pixel::barrelLayerCount,
                                         "The first so many layers are barrels, and the rest disks"};
  Parameter<std::vector<std::vector<float>>> layerPairs_{
      owner_, "layer_pairs", defaultLayerPairs(),
      "Rows of [inner layer, outer layer, most difference in iphi, least z and most z of the inner hit in cm, most "
      "difference in r in cm, 1 if a track may start here or else 0]"};
  Parameter<float> doubletMaxZ0_{owner_, "doublet_max_z0", 12, "Most |z| at which a doublet meets the beam, cm",
                                 Range{0, 1000}};
  Parameter<float> doubletMinPt_{owner_, "doublet_min_pt", 0.5F, "Least pT of a doublet that comes from the beam, GeV",
                                 Range{0, 1000}};
  Parameter<std::vector<std::uint16_t>> maxSizeDifference_{
      owner_,
      "max_size_difference",
      {28, 20, 20, 20},
      "For each inner barrel layer: most difference in size_y within the barrel"};
  Parameter<std::vector<std::uint16_t>> minSizeToDisk_{
      owner_,
      "min_size_to_disk",
      {36, 28, 0, 0},
      "For each barrel layer: least size_y of a hit that pairs with a disk"};
  Parameter<std::uint16_t> maxSizeResidual_{owner_, "max_size_residual", 20,
                                            "Barrel to disk: most difference between size_y and that expected"};
  Parameter<float> sizePerSlope_{owner_, "size_per_slope", 15.2F, "The size_y expected for each unit of |dz/dr|",
                                 Range{0, 1000}};

  Parameter<float> kinkPt_{owner_, "kink_pt", 0.9F, "The pT by which a kink in r-z is multiplied before its cut, GeV",
                           Range{0.001, 1000}};
  Parameter<float> maxKinkInBarrel_{owner_, "max_kink_barrel", 0.002F, "Most kink in r-z at a barrel hit, rad GeV",
                                    Range{0, 10}};
  Parameter<float> maxKinkOnDisk_{owner_, "max_kink_disk", 0.003F, "Most kink in r-z at a disk hit, rad GeV",
                                  Range{0, 10}};
  Parameter<float> maxCurvature_{owner_, "max_curvature", 0.0328407225F, "Most curvature of three hits, 1/cm",
                                 Range{0, 1000}};
  Parameter<float> maxBeamDistanceFromFirstLayer_{
      owner_, "max_beam_distance_first_layer", 0.15F,
      "Most distance from the beam of the circle through three hits that start on layer 0, cm", Range{0, 1000}};
  Parameter<float> maxBeamDistance_{owner_, "max_beam_distance", 0.25F,
                                    "The same for three hits that start on any other layer, cm", Range{0, 1000}};
  Parameter<float> fishboneCosineSquared_{owner_, "fishbone_cos2", 0.99999F,
                                          "Least squared cosine between two doublets that count as one", Range{0, 1}};

  Parameter<double> radiationLengthsPerCm_{owner_, "radiation_lengths_per_cm", 3.3e-5,
                                           "Material between the layers, for multiple scattering; the default is air",
                                           Range{1e-9, 1}};
  Parameter<std::vector<float>> layerRadiationLengths_{
      owner_,
      "layer_radiation_lengths",
      {0.0105F, 0.021F, 0.021F, 0.021F, 0.026F},
      "Material of each layer along its modules' normals; the last number holds for the rest",
      Range{0, 1}};

  Parameter<double> alignmentError_{owner_, "alignment_error", 0.002,
                                    "Error of each module's place along any axis, which the fit adds to its hits', cm",
                                    Range{0, 1}};
  Parameter<bool> patatrackErrors_{owner_, "patatrack_errors", false,
                                   "Only for comparing with Patatrack, which gives negative tracks wrong errors in z"};

  Parameter<std::string> selection_{owner_, "selection", "score",
                                    "What makes a track loose: the cuts below and then its score, or the cuts alone",
                                    Choices{"score", "cuts"}};
  Parameter<float> minScore_{owner_, "min_score", 0, "Least score of a loose track; higher is purer and less efficient",
                             Range{-1000, 1000}};
  Parameter<bool> keepHopeless_{owner_, "keep_hopeless", true,
                                "False leaves out triplets that cannot pass the score, which is quicker and changes no "
                                "loose track"};
  Parameter<float> beamWidth_{
      owner_, "beam_width", 0.0015F,
      "Standard deviation of the collisions' x and y about the beam spot, with the error of that spot, cm",
      Range{0, 100}};

  Parameter<float> chi2Scale_{owner_, "chi2_scale", 30,
                              "A loose track has 3 chi2 below this times the polynomial in pT", Range{0, 1e30}};
  Parameter<std::vector<float>> chi2Coefficients_{owner_,
                                                  "chi2_coefficients",
                                                  {0.68177776F, 0.74609577F, -0.08035491F, 0.00315399F},
                                                  "That polynomial's four coefficients, the constant first"};
  Parameter<float> chi2MaxPt_{owner_, "chi2_max_pt", 10, "The pT above which that polynomial stays level, GeV",
                              Range{0, 1000}};
  Parameter<float> maxZip_{owner_, "max_zip", 12, "Most |zip| of a loose track, cm", Range{0, 1000}};
  Parameter<float> tripletMaxTip_{owner_, "triplet_max_tip", 0.3F, "Most |tip| of a loose track of 3 hits, cm",
                                  Range{0, 1000}};
  Parameter<float> tripletMinPt_{owner_, "triplet_min_pt", 0.5F, "Least pT of a loose track of 3 hits, GeV",
                                 Range{0, 1000}};
  Parameter<float> quadrupletMaxTip_{owner_, "quadruplet_max_tip", 0.5F,
                                     "Most |tip| of a loose track of 4 or 5 hits, cm", Range{0, 1000}};
  Parameter<float> quadrupletMinPt_{owner_, "quadruplet_min_pt", 0.3F, "Least pT of a loose track of 4 or 5 hits, GeV",
                                    Range{0, 1000}};

  Parameter<std::uint64_t> maxCombinations_{
      owner_, "max_combinations", 2'000'000'000,
      "An event fails if it has more pairs of hits and pairs of doublets than this to test", Range{0, 1e15}};
  Parameter<std::uint32_t> maxConnections_{owner_, "max_connections", 4'000'000,
                                           "An event fails if it has more connections than this", Range{0, 1e9}};
  Parameter<std::uint32_t> maxTracks_{owner_, "max_tracks", 4'000'000, "An event fails if it has more tracks than this",
                                      Range{0, 1e9}};
  Parameter<std::uint32_t> maxPerHit_{
      owner_, "max_per_hit", 2048,
      "An event fails if one hit has more doublets on a side, connections, or tracks on a first layer pair than this",
      Range{0, 1e9}};
};

}  // namespace penstock::tracking::ntuplets
