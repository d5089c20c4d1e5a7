#include "Plugins/Tracking/Detector/Alignment.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Tuning/Tuning.h"

namespace penstock::tracking {

void DetectorOutputs::publish(Setup& setup, Detector& detector) const {
  const Tuning tuning = tuning_->empty() ? Tuning{} : Tuning::read(*tuning_, detector);
  detector.complete(tuning.learnt);
  PassTables tables = tuning.tablesFor(detector);
  publishShape(setup, detector);
  setup.publish(field_, detector.field);
  setup.publish(setting_, {detector.setting});
  setup.publish(passes_, std::move(tables.passes));
  setup.publish(middles_, std::move(tables.middles));
  setup.publish(pairs_, std::move(tables.pairs));
}

void DetectorOutputs::publishShape(Setup& setup, const Detector& detector) const {
  setup.publish(layers_, detector.layers);
  setup.publish(modules_, detector.modules);
  setup.publish(names_, namedModulesOf(detector));
  setup.publish(unit_, {FileUnit{detector.description().unit}});
  setup.publish(placements_, detector.placements);
  setup.publish(coverage_, detector.coverage);
}

namespace {

class TrackingDetector : public ConditionsSource {
 public:
  void prepare(Setup& setup) override {
    Detector detector = keys_.read();
    outputs_.publish(setup, detector);
    files_ = detector.description().files;
  }
  std::vector<std::filesystem::path> inputFiles() const override { return files_; }

 private:
  DetectorKeys keys_{this};
  DetectorOutputs outputs_{this};
  std::vector<std::filesystem::path> files_;
};
PENSTOCK_REGISTER(TrackingDetector, "A detector and its tuning, for a source that brings none along");

class TrackingAlignment : public ConditionsSource {
 public:
  void prepare(Setup& setup) override {
    const auto layers = setup.get(layers_);
    const auto modules = setup.get(modules_);
    std::vector<ModulePlacement> placements = placementsOf(modules, setup.get(names_), *path_, setup.get(unit_)[0]);
    setup.publish(coverage_, coverageOf(layers, modules, placements));
    setup.publish(placements_, std::move(placements));
  }

 private:
  Conditions<DetectorLayer> layers_{this, "geometry", "The detector's layers"};
  Conditions<DetectorModule> modules_{this, "geometry", "Its modules as designed"};
  Conditions<NamedModule> names_{this, "geometry", "Their names"};
  Conditions<FileUnit> unit_{this, "geometry", "Its unit of length, which is that of dx, dy and dz"};
  Parameter<std::filesystem::path> path_{
      this, "path", {}, "A CSV table of modules with any of dx, dy, dz, rx, ry, rz (rad) and live; none moves nothing"};
  ConditionsOutput<ModulePlacement> placements_{this, "placements", "Where each module is, and whether it is live"};
  ConditionsOutput<LayerCoverage> coverage_{this, "coverage", "Where the live ones cover each layer"};
};
PENSTOCK_REGISTER(TrackingAlignment, "Moves a detector's modules from their designed places, and marks dead ones");

}  // namespace
}  // namespace penstock::tracking
