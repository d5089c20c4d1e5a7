#include "Framework/OutputFile.h"
#include "Plugins/Spectro/Report/FramePage.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

class SpectroReport : public Sink {
 public:
  void prepare(Setup& setup) override {
    if (setup.job().rank == 0) file_.emplace(*path_);
  }

  void consume(const Event& event) override {
    if (!page_.empty()) return;
    page_ = drawFrame(spots_.get(event), event.get(header_), event.get(pixels_), event.get(bins_), event.get(model_));
  }

  void finish(Results& results) override {
    results.add("report", page_.empty() ? "none, since no frame was extracted" : path_->string());
    if (page_.empty()) return;
    file_->write(page_);
    file_->commit();
  }

  // A finished page is no reason to extract a frame again.
  std::vector<EventRange> stored() const override {
    return std::filesystem::exists(*path_) ? std::vector<EventRange>{{0, Source::endless}} : std::vector<EventRange>{};
  }
  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return page_; }
  void mergePart(std::string_view part) override {
    if (page_.empty()) page_ = part;
  }

 private:
  Input<Pixels> pixels_{this, "image", "What the spectra were extracted from"};
  Input<ImageHeader> header_{this, "image", "Its name and size"};
  Input<SpectrumBins> bins_{this, "spectra", "The extracted spectra"};
  Input<ModelPixels> model_{this, "model", "The image that they would make"};
  SpotsInput spots_{this};
  Parameter<std::filesystem::path> path_{this, "path", required, "The HTML page"};

  std::optional<OutputFile> file_;
  std::string page_;
};
PENSTOCK_REGISTER(SpectroReport,
                  "Draws the first frame: a few spectra, and the image beside the model and the residual");

}  // namespace penstock::spectro
