#include <fmt/format.h>

#include "Framework/OutputFile.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Tuning/Calibration.h"
#include "Plugins/Tracking/Tuning/Passes.h"

namespace penstock::tracking {
namespace {

template <class T>
Buffer<T> copyOf(ConstView<T> rows) {
  Buffer<T> copy(rows.size);
  for (std::size_t row = 0; row < rows.size; ++row) copyRow(copy, row, rows, row);
  return copy;
}

class TrackingTuner : public Sink {
 public:
  bool allowsShards() const override { return false; }
  std::vector<std::filesystem::path> inputFiles() const override {
    return detector_ ? filesOf(detector_) : std::vector{keys_.path()};
  }

  void prepare(Setup& setup) override {
    detector_.emplace(keys_.read());
    if (placements_) {
      const auto placements = setup.get(placements_);
      if (placements.size() != detector_->modules.size()) throw Error(otherDetector);
      detector_->placements.assign(placements.begin(), placements.end());
      detector_->coverage = coverageOf(detector_->layers, detector_->modules, placements);
    }
    file_.emplace(*path_);
  }

  void consume(const Event& event) override {
    constexpr std::size_t mostHits = 20'000'000;
    EventData& data = sample_.events.emplace_back();
    data.hits = copyOf<LocalHits>(event.get(hits_));
    data.particles = copyOf<TrueParticles>(event.get(particles_));
    data.origins = copyOf<HitOrigins>(event.get(origins_));
    const auto isForeign = [&](std::uint32_t module) { return module >= detector_->modules.size(); };
    if (data.origins.size != data.hits.size ||
        std::any_of(data.hits.module, data.hits.module + data.hits.size, isForeign)) {
      throw Error(otherDetector);
    }
    hitCount_ += data.hits.size;
    if (hitCount_ > mostHits) throw Error(fmt::format("tuning takes at most {} hits; give fewer --events", mostHits));
  }

  void finish(Results& results) override {
    Tuning tuning;
    for (const DetectorLayer& layer : detector_->layers) tuning.positions[nameOf(layer)] = layer.position;
    tuning.learnt = calibrate(sample_, *detector_);
    tuning.centralField = fieldAt(detector_->field[0], 0, 0).z;
    const TuningOutcome outcome = learnPasses(sample_, *detector_, tuning);
    if (outcome.found == 0) throw Error("no pass finds a true particle; check that the truth is of these hits");
    file_->write(tuning.toToml());
    file_->commit();
    results.add("central_field", fmt::format("{:.3f} T", tuning.centralField));
    results.add("passes", std::to_string(tuning.passes.size()));
    results.add("found_in_these_events",
                fmt::format("{} of {} particles with known hits on three layers", outcome.found, outcome.particles));
    results.add("fakes_in_these_events", fmt::format("{} of {} tracks", outcome.fakes, outcome.tracks));
    results.add("wrote", file_->path().string());
  }

 private:
  static constexpr const char* otherDetector =
      "the hits are not of this detector and these volumes; give the tuner the same ones as the source";

  Parameter<std::filesystem::path> path_{this, "path", required, "The tuning file to write"};
  DetectorKeys keys_{this};
  Input<LocalHits> hits_{this, "events", "The hits to learn from"};
  Input<TrueParticles> particles_{this, "events", "Their particles"};
  Input<HitOrigins> origins_{this, "events", "The particle behind each hit"};
  Optional<Conditions<ModulePlacement>> placements_{this, "alignment", "Where the modules really are"};
  std::optional<Detector> detector_;
  std::optional<OutputFile> file_;
  Sample sample_;
  std::size_t hitCount_ = 0;
};

PENSTOCK_REGISTER(TrackingTuner,
                  "Learns a detector's field, material, layer pairs, windows and cuts from events with truth");

}  // namespace
}  // namespace penstock::tracking
