#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "Framework/BackgroundWork.h"
#include "Framework/Encoding.h"
#include "Framework/OutputFile.h"
#include "Plugins/Spectro/Frames/ImagePorts.h"

namespace penstock {
namespace spectro {

struct FileTally {
  std::uint64_t written = 0;
  std::vector<std::string> skipped;
  std::string cause;  // of one of those
};

}  // namespace spectro
PENSTOCK_MEMBERS(spectro::FileTally, it.written, it.skipped, it.cause);
}  // namespace penstock

namespace penstock::spectro {

// Each file is committed as soon as it is written, so one that exists is finished.
class SpectroFileOutput : public Sink {
 public:
  void check() const override {
    if (path_->empty() == directory_->empty()) throw UsageError("give either path or directory");
  }

  void prepare(Setup& setup) override {
    std::set<FileIdentity> inputs;
    for (const ImageName& name : setup.get(names_)) inputs.insert({name.image, name.psf});
    inputs.erase(FileIdentity{});
    std::map<std::filesystem::path, std::size_t> eventOf;
    for (const ImageName& name : setup.get(names_)) {
      paths_.push_back(path_->empty() ? *directory_ / fmt::format("{}{}.fits", *prefix_, name.text) : *path_);
      if (const auto [earlier, isNew] = eventOf.try_emplace(paths_.back(), paths_.size() - 1); !isNew) {
        throw UsageError(
            fmt::format("images {} and {} would both be written to '{}'; give a directory, and images "
                        "with different names",
                        earlier->second, paths_.size() - 1, paths_.back().string()));
      }
      if (inputs.contains(FileIdentity::of(paths_.back()))) {
        throw UsageError(
            fmt::format("'{}' is an input of this job; choose another directory or prefix", paths_.back().string()));
      }
      // Rank 0 may be writing by the time that the others get here.
      if (setup.job().rank == 0 && !setup.job().resume && is_regular_file(paths_.back()))
        setup.job().refuseToReplace(paths_.back());
    }
    if (!directory_->empty()) create_directories(*directory_);
    if (!exists(paths_.front()) || is_regular_file(paths_.front())) trial_.emplace(paths_.front());
    writers_.emplace(filesAtOnce, filesAtOnce);
  }

  std::vector<EventRange> stored() const override {
    std::vector<EventRange> finished;
    for (std::uint64_t number = 0; number < paths_.size(); ++number) {
      if (isFinished(paths_[number])) finished.push_back({number, number + 1});
    }
    return finished;
  }

  void consume(const Event& event) override {
    trial_.reset();
    writers_->submit([path = paths_.at(event.number()), file = event.get(file_)] {
      OutputFile output(path);
      output.write(file.bytes());
      output.commit();
    });
    ++tally_.written;
  }

  void skip(const SkippedEvent& event) override {
    tally_.skipped.push_back(paths_.at(event.number));
    tally_.cause = event.cause;
  }

  void suspend() override { writers_->wait(); }
  void finish(Results& results) override {
    writers_->wait();
    if (!tally_.skipped.empty() && tally_.written == 0 && std::ranges::none_of(paths_, isFinished))
      throw Error("every frame was skipped, one of them because " + tally_.cause);
    results.add("files written", std::to_string(tally_.written));
    std::string missing;
    for (const std::string& path : tally_.skipped) missing += (missing.empty() ? "" : ", ") + path;
    if (!missing.empty()) results.add("not written", missing);
  }
  bool blocks() const override { return true; }
  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return encode(tally_); }
  void mergePart(std::string_view part) override {
    const auto other = decode<FileTally>(part);
    tally_.written += other.written;
    tally_.skipped.insert(tally_.skipped.end(), other.skipped.begin(), other.skipped.end());
    if (tally_.cause.empty()) tally_.cause = other.cause;
  }

 private:
  // Penstock leaves no partial file, but a failed copy may have.
  static bool isFinished(const std::filesystem::path& path) {
    constexpr std::size_t fitsBlock = 2880;
    return is_regular_file(path) && file_size(path) > 0 && file_size(path) % fitsBlock == 0;
  }

  // One file reaches the disk while the next are handed to the system.
  static constexpr unsigned filesAtOnce = 3;

  Input<FitsFile> file_{this, "contents", "A frame's or a model's"};
  Conditions<ImageName> names_{this, "names", "Of the images"};
  Parameter<std::filesystem::path> path_{this, "path", {}, "Where to write it, in a job of one image"};
  Parameter<std::filesystem::path> directory_{this, "directory", {}, "Or a folder: preproc-X.fits gives frame-X.fits"};
  Parameter<std::string> prefix_{this, "prefix", "frame-", "What the names in the folder start with"};

  std::vector<std::filesystem::path> paths_;
  FileTally tally_;
  // Finds, before any frame is extracted, a folder that cannot be written or another output with the same files.
  std::optional<OutputFile> trial_;
  std::optional<BackgroundWork> writers_;
};
PENSTOCK_REGISTER(SpectroFileOutput, "Writes a FITS file for each image");

}  // namespace penstock::spectro
