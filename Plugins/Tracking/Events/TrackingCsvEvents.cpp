#include <fmt/format.h>

#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Events/EventFiles.h"

namespace penstock::tracking {
namespace {

class TrackingCsvEvents : public HitSource {
 public:
  void prepare(Setup& setup) override {
    Paths passedOver;
    events_ = listEvents(*path_, *truth_, &passedOver);
    if (!passedOver.empty()) {
      setup.job().log(fmt::format("warning: files passed over: {}, the first {}; an event needs NAME-hits.csv{}",
                                  passedOver.size(), passedOver.front().string(),
                                  *truth_ ? ", NAME-truth.csv and NAME-particles.csv" : ""));
    }
    detector_.emplace(keys_.read());
    if (*shapeOnly_) {
      conditions_.publishShape(setup, *detector_);
    } else {
      conditions_.publish(setup, *detector_);
    }
    fillPool(events_.size());
  }

  std::vector<std::filesystem::path> inputFiles() const override {
    std::vector<std::filesystem::path> files = filesOf(detector_);
    for (const EventFiles& event : events_) {
      files.push_back(event.hits);
      if (*truth_) files.insert(files.end(), {event.truth, event.particles});
    }
    return files;
  }

  std::uint64_t size() const override { return isPooled() ? endless : events_.size(); }
  EventId id(std::uint64_t number) const override { return {1, isPooled() ? number : events_[number].id}; }
  bool blocks() const override { return !isPooled(); }

 private:
  EventData make(std::uint64_t number) const override {
    EventData event = readHits(events_[number].hits, *detector_);
    if (*truth_) readTruth(events_[number], *detector_, event);
    return event;
  }

  Parameter<Paths> path_{this, "path", required,
                         "NAME-hits.csv files, plain or .gz, or folders of them: one, a list or a pattern"};
  Parameter<bool> truth_{this, "truth", false,
                         "Take only the events with NAME-truth.csv and NAME-particles.csv, and read those too"};
  Parameter<bool> shapeOnly_{this, "shape_only", false,
                             "Bring only the detector's shape along, as for TrackingTuner, which learns the rest"};
  DetectorKeys keys_{this};
  DetectorOutputs conditions_{this};
  std::vector<EventFiles> events_;
  std::optional<Detector> detector_;
};

PENSTOCK_REGISTER(TrackingCsvEvents, "Hits of any detector from CSV tables, with that detector's conditions");

}  // namespace
}  // namespace penstock::tracking
