#include <algorithm>

#include "Framework/FileList.h"
#include "Framework/Parallel.h"
#include "Plugins/Pixel/Raw/FrdStream.h"

namespace penstock::pixel {
namespace {

class PixelFrdFiles : public StreamingSource {
 public:
  void check() const override {
    if (*follows_ && entries_->size() != 1) throw UsageError("with follow = true, `path` is one folder or one pattern");
  }

  bool isStream() const override {
    std::error_code unknown;
    return *follows_ || (entries_->size() == 1 && std::filesystem::is_fifo(entries_->front(), unknown));
  }

  // What a stream held is on record with the outputs that roll over.
  std::vector<std::string> incidentalKeys() const override {
    std::vector<std::string> keys{"end_marker"};
    if (isStream()) keys.emplace_back("path");
    return keys;
  }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    if (*follows_) {
      const std::filesystem::path path = std::filesystem::absolute(entries_->front());
      std::error_code unknown;
      const bool isPattern = path.filename().native().find_first_of("*?[") != std::string::npos;
      if (isPattern || std::filesystem::is_regular_file(path, unknown)) {
        folder_.emplace(path.parent_path(), path.filename(), *endMarkers_);
      } else {
        folder_.emplace(path, "*.raw", *endMarkers_);
      }
    }
    isStream_ = isStream();
    if (isStream_) return;
    paths_ = matchFiles(*entries_);
    indices_.resize(paths_.size());
    parallelFor(paths_.size(),
                [&](std::size_t file) { indices_[file] = indexFrdFile(InputFile(paths_[file], frdKind)); });
    for (const std::vector<FrdEvent>& index : indices_) events_.addFile(index.size());
  }

  void stream(Inlet& inlet) override {
    folder_ ? followFrdFolder(*folder_, inlet, *job_) : readFrdPipe(entries_->front(), inlet);
  }

  Paths inputFiles() const override { return paths_; }
  std::uint64_t size() const override { return isStream_ ? endless : events_.size(); }
  EventId id(std::uint64_t number) const override {
    return isStream_ ? StreamingSource::id(number) : EventId{eventOf(number).header.run, eventOf(number).header.event};
  }
  std::uint64_t blockOf(std::uint64_t number) const override {
    return isStream_ ? StreamingSource::blockOf(number) : eventOf(number).header.luminosityBlock;
  }
  bool blocks() const override { return true; }

  void produce(Event& event) const override {
    Buffer<Fragments>& fragments = event.create(fragments_);
    const FrdEventHeader& stated = read(event, event.create(words_), fragments);
    if (fragments.size == 0) event.warn("the event has no fragment of the pixel detector, whose FEDs are 1200 to 1349");

    const View<RawHeader> header = event.create(header_, 1);
    header.run[0] = stated.run;
    header.luminosity_block[0] = stated.luminosityBlock;
    header.event_number[0] = stated.event;
    header.flags[0] = stated.flags;
  }

 private:
  const FrdEvent& eventOf(std::uint64_t number) const {
    const auto [file, position] = events_.find(number);
    return indices_[file][position];
  }

  const FrdEventHeader& read(const Event& event, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const {
    if (!isStream_) {
      const FrdEvent& indexed = eventOf(event.number());
      indexed.read(InputFile(paths_[events_.find(event.number()).file], frdKind), words, fragments);
      return indexed.header;
    }
    const auto& arrived = inputOf<ArrivedFrdEvent>(event);
    if (!arrived.damage.empty()) throw Error(arrived.damage);
    if (arrived.file) {
      arrived.event.read(*arrived.file, words, fragments);
    } else {
      words.resize(arrived.payload.size());
      std::ranges::copy(arrived.payload, words.word);
      arrived.event.unpack(entries_->front(), words, fragments);
    }
    return arrived.event.header;
  }

  Parameter<Paths> entries_{this, "path", required,
                            "FRD files: one, a list or a pattern; or a pipe, such as /dev/stdin"};
  Parameter<bool> follows_{this, "follow", false,
                           "Take files as they appear. `path` is then their folder, for its *.raw, or a pattern in it"};
  Parameter<std::vector<std::string>> endMarkers_{
      this, "end_marker", {"END"}, "With follow: a file with one of these names in that folder ends the input"};
  Output<RawWords> words_{this, "words", "The event's raw data of the pixel detector"};
  Output<Fragments> fragments_{this, "fragments", "Where each FED's data lie in it"};
  Output<RawHeader> header_{this, "header", "Its run, luminosity block and event number"};

  const JobInfo* job_ = nullptr;
  bool isStream_ = false;
  std::optional<FollowedFolder> folder_;
  Paths paths_;
  std::vector<std::vector<FrdEvent>> indices_;  // by file
  EventsOfFiles events_;
};
PENSTOCK_REGISTER(PixelFrdFiles, "The pixel fragments of CMS's raw files (FRD), checked by their checksums");

}  // namespace
}  // namespace penstock::pixel
