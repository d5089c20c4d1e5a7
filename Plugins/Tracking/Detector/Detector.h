#pragma once

#include <span>

#include "Plugins/Tracking/Detector/Description.h"
#include "Plugins/Tracking/Detector/ModuleColumns.h"

namespace penstock::tracking {

// The chosen volumes of a description, as the tables that reconstruction reads.
class Detector {
 public:
  static constexpr std::uint32_t leftOut = ~0U;

  // With no `volumes`, it takes all. Until `complete`, it has a shape and no more.
  Detector(Description description, const std::vector<std::uint32_t>& volumes);

  // Fills in the field, the material and the rest: as stated, else as in `learnt`, else as the modules' thickness and
  // pitch suggest. Throws Error if something is still not known.
  void complete(const Properties& learnt);

  const Description& description() const { return description_; }
  // Of all the description's modules: their names, and their rows in `modules` or `leftOut`.
  std::span<const ModuleName> moduleNames() const { return names_; }
  std::uint32_t rowOf(std::size_t described) const { return rows_[described]; }
  std::optional<std::uint32_t> findLayer(LayerName name) const;
  // The usual pitches of a layer, or zero.
  std::array<float, 2> pitchesOf(std::uint32_t layer) const { return pitches_[layer]; }
  float mostR() const { return mostR_; }
  float mostZ() const { return mostZ_; }

  std::vector<DetectorLayer> layers;
  std::vector<DetectorModule> modules;
  std::vector<ModulePlacement> placements;
  std::vector<LayerCoverage> coverage;
  DetectorSetting setting{};
  std::vector<FieldMap> field;  // one

 private:
  void completeLayer(std::uint32_t layer, const LayerProperties& known);

  Description description_;
  std::vector<ModuleName> names_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::vector<std::uint32_t>> describedByLayer_;
  std::vector<std::array<float, 2>> pitches_;
  float mostR_ = 0;
  float mostZ_ = 0;
};

// Where the live modules cover each layer.
std::vector<LayerCoverage> coverageOf(std::span<const DetectorLayer> layers, std::span<const DetectorModule> modules,
                                      std::span<const ModulePlacement> placements);

}  // namespace penstock::tracking
