#include <fmt/core.h>

#include <map>

#include "Framework/BackgroundWork.h"
#include "Framework/OutputFile.h"
#include "Plugins/Spectro/Frames/ImagePorts.h"

namespace penstock::spectro {

// Each file is committed as soon as it is written, so one that exists is finished.
class SpectroFileOutput : public Sink {
 public:
  void check() const override {
    if (path_->empty() == directory_->empty()) throw UsageError("give either path or directory");
  }

  void prepare(Setup& setup) override {
    std::map<std::filesystem::path, std::size_t> eventOf;
    for (const ImageName& name : setup.get(names_)) {
      paths_.push_back(path_->empty() ? *directory_ / fmt::format("{}{}.fits", *prefix_, name.text) : *path_);
      if (const auto [earlier, isNew] = eventOf.try_emplace(paths_.back(), paths_.size() - 1); !isNew) {
        throw UsageError(
            fmt::format("images {} and {} would both be written to '{}'; give a directory, and images "
                        "with different names",
                        earlier->second, paths_.size() - 1, paths_.back().string()));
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
      if (std::filesystem::is_regular_file(paths_[number])) finished.push_back({number, number + 1});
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
    ++written_;
  }

  void suspend() override { writers_->wait(); }
  void finish(Results& results) override {
    writers_->wait();
    results.add("files written", std::to_string(written_));
  }
  bool blocks() const override { return true; }
  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return std::to_string(written_); }
  void mergePart(std::string_view part) override { written_ += std::stoull(std::string(part)); }

 private:
  // One file reaches the disk while the next are handed to the system.
  static constexpr unsigned filesAtOnce = 3;

  Input<FitsFile> file_{this, "file", "A frame's or a model's"};
  Conditions<ImageName> names_{this, "names", "Of the images"};
  Parameter<std::filesystem::path> path_{this, "path", {}, "Where to write it, in a job of one image"};
  Parameter<std::filesystem::path> directory_{this, "directory", {}, "Or a folder: preproc-X.fits gives frame-X.fits"};
  Parameter<std::string> prefix_{this, "prefix", "frame-", "What the names in the folder start with"};

  std::vector<std::filesystem::path> paths_;
  std::uint64_t written_ = 0;
  // Finds, before any frame is extracted, a folder that cannot be written or another output with the same files.
  std::optional<OutputFile> trial_;
  std::optional<BackgroundWork> writers_;
};
PENSTOCK_REGISTER(SpectroFileOutput, "Writes a FITS file for each image");

}  // namespace penstock::spectro
