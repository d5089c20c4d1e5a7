#pragma once

// The members by which components offer a detector to the job, and read it.

#include "Framework/Module.h"
#include "Plugins/Tracking/Detector/Alignment.h"
#include "Plugins/Tracking/Detector/Detector.h"
#include "Plugins/Tracking/Detector/Geometry.h"
#include "Plugins/Tracking/Finder/Pass.h"

namespace penstock::tracking {

// The keys that name a detector.
class DetectorKeys {
 public:
  explicit DetectorKeys(Component* owner) : owner_(owner) {}

  const std::filesystem::path& path() const { return *path_; }
  // With its shape only.
  Detector read() const { return {readDescription(*path_), *volumes_}; }

 private:
  Component* owner_;
  Parameter<std::filesystem::path> path_{owner_, "detector", required,
                                         "A detector file (.toml), or a CSV table of modules"};
  Parameter<std::vector<std::uint32_t>> volumes_{owner_, "volumes", {}, "The volumes to use; none means all"};
};

// For `inputFiles`, which is also asked before the detector is read.
inline std::vector<std::filesystem::path> filesOf(const std::optional<Detector>& detector) {
  return detector ? detector->description().files : std::vector<std::filesystem::path>{};
}

class DetectorOutputs {
 public:
  explicit DetectorOutputs(Component* owner) : owner_(owner) {}

  // Completes the detector with the tuning, if there is one, and publishes both.
  void publish(Setup& setup, Detector& detector) const;
  // Only what an alignment reads and replaces.
  void publishShape(Setup& setup, const Detector& detector) const;

 private:
  Component* owner_;
  Parameter<std::filesystem::path> tuning_{owner_, "tuning", {}, "What `penstock tune` has learnt for this detector"};
  ConditionsOutput<DetectorLayer> layers_{owner_, "layers", "Each layer's surface and material"};
  ConditionsOutput<DetectorModule> modules_{owner_, "modules", "Each module as designed"};
  ConditionsOutput<NamedModule> names_{owner_, "module_names", "The modules of all volumes, as its files name them"};
  ConditionsOutput<FileUnit> unit_{owner_, "file_unit", "The unit of length of its files"};
  ConditionsOutput<ModulePlacement> placements_{owner_, "placements", "Each module in its designed place, and live"};
  ConditionsOutput<LayerCoverage> coverage_{owner_, "coverage", "Where they cover each layer"};
  ConditionsOutput<FieldMap> field_{owner_, "field", "The magnetic field"};
  ConditionsOutput<DetectorSetting> setting_{owner_, "setting", "The beam, and what else holds for all layers"};
  ConditionsOutput<Pass> passes_{owner_, "passes", "The tuning's passes"};
  ConditionsOutput<MiddleLayer> middles_{owner_, "middle_layers", "The layers that each pass seeds around"};
  ConditionsOutput<LayerPair> pairs_{owner_, "layer_pairs", "Their pairs and windows"};
};

// For kernels, which look the tables up when they run.
struct DeviceGeometry {
  DeviceTable<DetectorLayer> layers;
  DeviceTable<DetectorModule> modules;
  DeviceTable<ModulePlacement> placements;
  DeviceTable<LayerCoverage> coverage;
  DeviceTable<FieldMap> field;
  DeviceTable<DetectorSetting> setting;

  PENSTOCK_HOST_DEVICE Geometry operator*() const {
    const bool match = placements.size() == modules.size() && coverage.size() == layers.size();
    return {layers.data(),
            modules.data(),
            placements.data(),
            coverage.data(),
            field.data(),
            setting.data(),
            match ? static_cast<std::uint32_t>(modules.size()) : 0};
  }
};

// With an alignment for another detector, the geometry has no modules, and so no hit is usable.
class DetectorInputs {
 public:
  explicit DetectorInputs(Component* owner) : owner_(owner) {}

  Geometry get(const Event& event) const {
    const auto modules = event.get(modules_);
    const bool match =
        event.get(placements_).size() == modules.size() && event.get(coverage_).size() == event.get(layers_).size();
    return {event.get(layers_).data(),
            modules.data(),
            event.get(placements_).data(),
            event.get(coverage_).data(),
            event.get(field_).data(),
            event.get(setting_).data(),
            match ? static_cast<std::uint32_t>(modules.size()) : 0};
  }

  DeviceGeometry get(const Batch& batch) const {
    return {batch.get(layers_),   batch.get(modules_), batch.get(placements_),
            batch.get(coverage_), batch.get(field_),   batch.get(setting_)};
  }

  std::uint32_t layerCount(const Setup& setup) const { return static_cast<std::uint32_t>(setup.get(layers_).size()); }

 private:
  Component* owner_;
  Conditions<DetectorLayer> layers_{owner_, "geometry", "The detector's layers"};
  Conditions<DetectorModule> modules_{owner_, "geometry", "Its modules"};
  Conditions<FieldMap> field_{owner_, "geometry", "Its field"};
  Conditions<DetectorSetting> setting_{owner_, "geometry", "Its beam"};
  Conditions<ModulePlacement> placements_{owner_, "alignment", "Where the modules really are"};
  Conditions<LayerCoverage> coverage_{owner_, "alignment", "Where the live ones cover each layer"};
};

inline Geometry geometryOf(const Detector& detector) {
  return {detector.layers.data(),
          detector.modules.data(),
          detector.placements.data(),
          detector.coverage.data(),
          detector.field.data(),
          &detector.setting,
          static_cast<std::uint32_t>(detector.modules.size())};
}

}  // namespace penstock::tracking
