#include <fmt/format.h>

#include <set>

#include "Framework/BackgroundWork.h"
#include "Framework/Encoding.h"
#include "Plugins/Spectro/Frames/FrameFile.h"
#include "Plugins/Spectro/Frames/ImagePorts.h"

namespace penstock {
namespace spectro {

struct FileTally {
  std::uint64_t written = 0;
  std::map<std::uint64_t, std::string> skipped;  // paths, by event
};

}  // namespace spectro
PENSTOCK_MEMBERS(spectro::FileTally, it.written, it.skipped);
}  // namespace penstock

namespace penstock::spectro {

// Each file is an output of its own, and is committed as soon as it is written.
class SpectroFileOutput : public Sink {
 public:
  void check() const override {
    if (path_->empty() == directory_->empty()) throw UsageError("give either path or directory");
  }

  void prepare(Setup& setup) override {
    job_ = &setup.job();
    method_ = job_->methodOf(file_);
    images_ = decodeOrigins(setup.get(origins_));
    std::set<std::filesystem::path> paths;
    for (std::uint64_t number = 0; number < images_.size(); ++number) {
      if (paths.insert(pathOf(number)).second) continue;
      throw UsageError(fmt::format("two images would give '{}'; give a directory, and images with different names",
                                   pathOf(number).string()));
    }
    for (const EventRange range : job_->events) {
      for (std::uint64_t number = range.first; number < range.end; ++number) {
        OutputRules rules = rulesOf(number);
        // Its event will fail alone, so whatever is there stays, and is no reason to refuse the job.
        if (!images_[number].isReadable())
          rules.isOfItsKind = [](const std::filesystem::path& /*file*/) { return true; };
        if (OutputClaim::check(pathOf(number), rules)) finished_.push_back({number, number + 1});
      }
    }
    writers_.emplace(filesAtOnce, filesAtOnce);
  }

  std::vector<EventRange> stored() const override { return finished_; }

  void consume(const Event& event) override {
    writers_->submit([this, number = event.number(), file = event.get(file_)] {
      OutputFile output(pathOf(number), rulesOf(number));
      if (pathOf(number).extension() == ".gz") {
        writeGzipped(output, file.bytes(), job_);
      } else {
        output.write(file.bytes());
      }
      output.commit();
    });
    ++tally_.written;
  }

  void skip(const SkippedEvent& event) override { tally_.skipped[event.number] = pathOf(event.number); }

  void suspend() override { writers_->wait(); }
  void finish(Results& results) override {
    writers_->wait();
    results.add("files written", std::to_string(tally_.written));
    if (tally_.skipped.empty()) return;
    std::string paths;
    for (const auto& [number, path] : tally_.skipped) paths += (paths.empty() ? "" : ", ") + path;
    results.add("not written", paths);
    results.leaveUndone(fmt::format(
        "{} of its files could not be made; mend the causes, and run it again with --resume", tally_.skipped.size()));
  }
  bool blocks() const override { return true; }
  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return encode(tally_); }
  void mergePart(std::string_view part) override {
    auto other = decode<FileTally>(part);
    tally_.written += other.written;
    tally_.skipped.merge(other.skipped);
  }

 private:
  // One file reaches the disk while the next are handed to the system.
  static constexpr unsigned filesAtOnce = 3;

  std::filesystem::path pathOf(std::uint64_t number) const {
    return path_->empty() ? *directory_ / (*prefix_ + images_.at(number).name + *suffix_) : *path_;
  }

  OutputRules rulesOf(std::uint64_t number) const {
    OutputRules rules{.isOfOneGroup = true};
    if (*replaces_ != "nothing") rules.isOfItsKind = *replaces_ == "frame" ? isFrameFile : isModelFile;
    rules.whyNotFinished = [this, number](const std::filesystem::path& path) {
      std::optional<std::string> why = whyNotMadeFrom(path, images_[number], method_, *job_);
      if (why) *why += "\n  With both --resume and --overwrite, only such files are made again.";
      return why;
    };
    return rules;
  }

  Input<FitsFile> file_{this, "contents", "A frame's or a model's"};
  Conditions<char> origins_{this, "origins", "Of the images"};
  Parameter<std::filesystem::path> path_{
      this, "path", {}, "Where to write it, in a job of one image; .gz compresses it"};
  Parameter<std::filesystem::path> directory_{this, "directory", {}, "Or a folder: preproc-X.fits gives frame-X.fits"};
  Parameter<std::string> prefix_{this, "prefix", "frame-", "What the names in the folder start with"};
  Parameter<std::string> suffix_{this, "suffix", ".fits", "What they end with; .gz compresses them"};
  Parameter<std::string> replaces_{this, "replaces", "nothing", "The kind of file that it replaces without --overwrite",
                                   Choices{"nothing", "frame", "model"}};

  const JobInfo* job_ = nullptr;
  std::string method_;
  std::vector<ImageOrigin> images_;
  std::vector<EventRange> finished_;
  FileTally tally_;
  std::optional<BackgroundWork> writers_;  // last, since its tasks use the others
};
PENSTOCK_REGISTER(SpectroFileOutput, "Writes a FITS file for each image");

}  // namespace penstock::spectro
