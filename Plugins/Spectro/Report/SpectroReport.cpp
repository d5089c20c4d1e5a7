#include "Framework/Encoding.h"
#include "Framework/Merge.h"
#include "Framework/ReportFile.h"
#include "Plugins/Spectro/Report/FramePage.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock {
namespace spectro {

// The page of the first frame, whichever rank or shard had it.
struct FirstPage {
  std::uint64_t event = Source::endless;
  std::string html = Report(std::string(pageKind) + "no frame").toHtml();
};

}  // namespace spectro
PENSTOCK_MEMBERS(spectro::FirstPage, it.event, it.html);
}  // namespace penstock

namespace penstock::spectro {

class SpectroReport : public Sink {
 public:
  void prepare(Setup& setup) override {
    if (setup.job().rank != 0) return;
    file_.emplace(*path_, pageKind);
    if (const auto& events = setup.job().events; !events.empty())
      unneeded_ = {{events.front().first + framesToTry, Source::endless}};
  }

  void consume(const Event& event) override {
    if (event.number() > page_.event) return;
    page_ = {event.number(),
             drawFrame(spots_.get(event), event.get(header_), event.get(pixels_), event.get(bins_), event.get(model_))};
  }

  void finish(Results& results) override {
    file_->commit(page_.html, exportPart());
    results.add("report", file_->path().string());
  }

  std::vector<EventRange> stored() const override { return unneeded_; }
  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return encode(page_); }
  void mergePart(std::string_view part) override {
    if (auto other = decode<FirstPage>(part); other.event < page_.event) page_ = std::move(other);
  }

 private:
  // A resumed job extracts no more than these again for the page's sake. The first may be bad.
  static constexpr std::uint64_t framesToTry = 4;

  Input<Pixels> pixels_{this, "image", "What the spectra were extracted from"};
  Input<ImageHeader> header_{this, "image", "Its name and size"};
  Input<SpectrumBins> bins_{this, "spectra", "The extracted spectra"};
  Input<ModelPixels> model_{this, "model", "The image that they would make"};
  SpotsInput spots_{this};
  Parameter<std::filesystem::path> path_{this, "path", required, "The HTML page"};

  std::optional<ReportFile> file_;
  std::vector<EventRange> unneeded_;
  FirstPage page_;
};
PENSTOCK_REGISTER(SpectroReport,
                  "Draws the first frame: a few spectra, and the image beside the model and the residual");

namespace {

std::optional<Provenance> provenanceOfPage(const std::filesystem::path& path) {
  const std::optional<ReportFile::Stored> stored = ReportFile::read(path, pageKind);
  return stored ? std::optional(stored->provenance) : std::nullopt;
}

std::string joinPages(const MergeTask& task) {
  FirstPage first;
  for (const std::vector<std::filesystem::path>& shards : task.jobs) {
    for (const std::filesystem::path& path : shards) {
      if (first.event == Source::endless) first = decode<FirstPage>(ReportFile::read(path, pageKind).value().state);
    }
  }
  ReportFile file(task.output, pageKind);
  file.commit(first.html, encode(first));
  return "The page of the first frame is in " + file.path().string();
}
PENSTOCK_MERGED_FORMAT("SpectroReport", provenanceOfPage, joinPages);

}  // namespace
}  // namespace penstock::spectro
