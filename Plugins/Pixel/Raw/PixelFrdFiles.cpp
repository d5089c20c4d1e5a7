#include <optional>

#include "Framework/FileList.h"
#include "Framework/Module.h"
#include "Framework/Parallel.h"
#include "Plugins/Pixel/Raw/FrdFile.h"

namespace penstock::pixel {
namespace {

class PixelFrdFiles : public Source {
 public:
  void prepare(Setup& /*setup*/) override {
    paths_ = matchFiles(*entries_);
    files_.resize(paths_.size());
    parallelFor(files_.size(), [&](std::size_t file) { files_[file].emplace(paths_[file]); });
    for (const std::optional<FrdFile>& file : files_) events_.addFile(file->events());
  }

  Paths inputFiles() const override { return paths_; }
  std::uint64_t size() const override { return events_.size(); }
  EventId id(std::uint64_t number) const override { return {headerOf(number).run, headerOf(number).event}; }
  bool blocks() const override { return true; }

  void produce(Event& event) const override {
    const auto [file, position] = events_.find(event.number());
    Buffer<Fragments>& fragments = event.create(fragments_);
    files_[file]->read(position, event.create(words_), fragments);
    if (fragments.size == 0) event.warn("the event has no fragment of the pixel detector, whose FEDs are 1200 to 1349");

    const FrdEventHeader& stated = headerOf(event.number());
    const View<RawHeader> header = event.create(header_, 1);
    header.run[0] = stated.run;
    header.luminosity_block[0] = stated.luminosityBlock;
    header.event_number[0] = stated.event;
    header.flags[0] = stated.flags;
  }

 private:
  const FrdEventHeader& headerOf(std::uint64_t number) const {
    const auto [file, position] = events_.find(number);
    return files_[file]->header(position);
  }

  Parameter<Paths> entries_{this, "path", required, "FRD files: one, a list or a pattern"};
  Output<RawWords> words_{this, "words", "The event's raw data of the pixel detector"};
  Output<Fragments> fragments_{this, "fragments", "Where each FED's data lie in it"};
  Output<RawHeader> header_{this, "header", "Its run, luminosity block and event number"};

  Paths paths_;
  std::vector<std::optional<FrdFile>> files_;
  EventsOfFiles events_;
};
PENSTOCK_REGISTER(PixelFrdFiles, "The pixel fragments of CMS's raw files (FRD), checked by their checksums");

}  // namespace
}  // namespace penstock::pixel
