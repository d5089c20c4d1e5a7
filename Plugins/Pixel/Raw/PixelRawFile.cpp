#include <optional>

#include "Framework/Module.h"
#include "Framework/Parallel.h"
#include "Plugins/Pixel/Conditions/DetectorConditions.h"
#include "Plugins/Pixel/Raw/RawFile.h"

namespace penstock::pixel {
namespace {

class PixelRawFile : public Source {
 public:
  void prepare(Setup& setup) override {
    file_.emplace(*directory_ / "raw.bin");
    conditions_.publish(setup, readConditions(*directory_));
    if (!*preload_) return;
    loaded_.resize(file_->events());
    parallelFor(loaded_.size(),
                [&](std::size_t event) { file_->read(event, loaded_[event].words, loaded_[event].fragments); });
  }

  std::vector<std::filesystem::path> inputFiles() const override {
    std::vector<std::filesystem::path> files = conditionsFiles(*directory_);
    files.push_back(*directory_ / "raw.bin");
    return files;
  }

  std::vector<std::string> incidentalKeys() const override { return {"preload"}; }
  std::uint64_t size() const override { return *cycle_ ? endless : file_->events(); }
  EventId id(std::uint64_t number) const override { return {1, number % file_->events()}; }
  bool blocks() const override { return !*preload_; }

  void produce(Event& event) const override {
    const std::uint64_t position = id(event.number()).event;
    if (*preload_) {
      event.lend(words_, loaded_[position].words);
      event.lend(fragments_, loaded_[position].fragments);
    } else {
      file_->read(position, event.create(words_), event.create(fragments_));
    }
  }

 private:
  struct LoadedEvent {
    Buffer<RawWords> words;
    Buffer<Fragments> fragments;
  };

  Parameter<std::filesystem::path> directory_{this, "directory", required, "A Patatrack data folder"};
  Parameter<bool> preload_{this, "preload", false,
                           "Hold all of raw.bin in memory, for benchmarks; otherwise stream it"};
  Parameter<bool> cycle_{this, "cycle", false, "Start again after the last event, without end"};
  Output<RawWords> words_{this, "words", "The event's raw data"};
  Output<Fragments> fragments_{this, "fragments", "Where each FED's data lie in it"};
  ConditionsOutputs conditions_{this};

  std::optional<RawFile> file_;
  std::vector<LoadedEvent> loaded_;
};
PENSTOCK_REGISTER(PixelRawFile, "Raw events and conditions from a Patatrack data folder");

}  // namespace
}  // namespace penstock::pixel
