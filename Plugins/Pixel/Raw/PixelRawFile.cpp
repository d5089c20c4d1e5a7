#include <fmt/format.h>

#include <optional>

#include "Framework/Digest.h"
#include "Framework/FileList.h"
#include "Framework/Module.h"
#include "Framework/Parallel.h"
#include "Plugins/Pixel/Conditions/DetectorConditions.h"
#include "Plugins/Pixel/Raw/HeldWords.h"
#include "Plugins/Pixel/Raw/RawFile.h"

namespace penstock::pixel {
namespace {

class PixelRawFile : public Source {
 public:
  void check() const override { charge_.scales(); }

  void prepare(Setup& setup) override {
    folders_ = matchFiles(*directories_);
    files_.resize(folders_.size());
    parallelFor(files_.size(), [&](std::size_t file) { files_[file].emplace(folders_[file] / "raw.bin"); });
    for (const std::optional<RawFile>& file : files_) events_.addFile(file->events());
    conditions_.publish(setup, readConditions(folders_.front(), charge_.scales()));
    requireSameConditions();
    if (!*preload_) return;
    loadedWords_.create(setup, words_, events_.size(), [&](std::size_t event) { return wordsOf(event); });
    loadedFragments_.resize(events_.size());
    parallelFor(events_.size(), [&](std::size_t event) { read(event, loadedWords_[event], loadedFragments_[event]); });
  }

  Paths inputFiles() const override {
    Paths files;
    for (const std::filesystem::path& folder : folders_) {
      std::ranges::copy_if(conditionsFiles(folder), std::back_inserter(files), isThere);
      files.push_back(folder / "raw.bin");
    }
    return files;
  }

  std::vector<std::string> incidentalKeys() const override { return {"preload"}; }
  std::uint64_t size() const override { return *cycle_ ? endless : events_.size(); }
  EventId id(std::uint64_t number) const override { return {1, number % events_.size()}; }
  bool blocks() const override { return !*preload_; }

  void produce(Event& event) const override {
    const std::uint64_t position = id(event.number()).event;
    writePlainHeader(position, event.create(header_, 1));
    if (*preload_) {
      event.lend(words_, loadedWords_[position]);
      event.lend(fragments_, loadedFragments_[position]);
    } else {
      read(position, event.createPinned(words_, wordsOf(position)), event.create(fragments_));
    }
  }

 private:
  static bool isThere(const std::filesystem::path& file) {
    std::error_code unknown;
    return std::filesystem::exists(file, unknown);
  }

  std::size_t wordsOf(std::uint64_t position) const {
    const auto [file, event] = events_.find(position);
    return files_[file]->wordsOf(event);
  }

  void read(std::uint64_t position, const View<RawWords>& words, Buffer<Fragments>& fragments) const {
    const auto [file, event] = events_.find(position);
    files_[file]->read(event, words, fragments);
  }

  void requireSameConditions() const {
    if (folders_.size() == 1) return;
    for (const std::filesystem::path& first : conditionsFiles(folders_.front())) {
      const std::string expected = fingerprintOf(first);
      for (const std::filesystem::path& folder : folders_) {
        const std::filesystem::path own = folder / first.filename();
        if (!isThere(own) || std::filesystem::equivalent(own, first) || fingerprintOf(own) == expected) continue;
        throw Error(
            fmt::format("{} differs from {}, and the first folder's conditions hold for all; run a job for each set",
                        own.string(), first.string()));
      }
    }
  }

  Parameter<Paths> directories_{
      this, "directory", required,
      "Patatrack data folders: one, a list or a pattern. All have the conditions of the first"};
  Parameter<bool> preload_{this, "preload", false,
                           "Hold all of raw.bin in memory, for benchmarks; otherwise stream it"};
  Parameter<bool> cycle_{this, "cycle", false, "Start again after the last event, without end"};
  Output<RawWords> words_{this, "words", "The event's raw data"};
  Output<Fragments> fragments_{this, "fragments", "Where each FED's data lie in it"};
  Output<RawHeader> header_{this, "header", "Run 1, luminosity block 1, and the event's place from 1"};
  ChargeScaleKeys charge_{this};
  ConditionsOutputs conditions_{this};

  Paths folders_;
  std::vector<std::optional<RawFile>> files_;
  EventsOfFiles events_;
  HeldWords loadedWords_;
  std::vector<Buffer<Fragments>> loadedFragments_;
};
PENSTOCK_REGISTER(PixelRawFile, "Raw events and conditions from Patatrack data folders");

}  // namespace
}  // namespace penstock::pixel
