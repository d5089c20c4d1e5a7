#include <fmt/format.h>

#include "Plugins/Spectro/Frames/FrameBin.h"
#include "Plugins/Spectro/Frames/FrameFile.h"
#include "Plugins/Spectro/Frames/Scores.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

class SpectroFrameAssembler : public Module {
 public:
  void prepare(Setup& setup) override { maker_ = {&setup.job(), setup.job().methodOf(file_)}; }

  void produce(Event& event) const {
    const Spots spots = spots_.get(event);
    const ImageHeader& header = event.get(header_);
    warnOfGaps(event, spots, header);
    warnOfEmptyBins(event, spots.layout, header);
    const bool isDesispec = *format_ == "desispec";
    const bool hasScores = isDesispec && *withScores_ && canBeScored(spots.layout);
    if (isDesispec && *withScores_ && !hasScores)
      event.warn("'" + header.name + "': no wavelength lies in the band that is scored, so the frame has no SCORES");
    event.put(file_, encodeFrame(maker_, spots.layout, header, event.get(bins_), event.get(resolution_),
                                 {isDesispec, hasScores, *withPixmask_}));
  }

 private:
  void warnOfGaps(const Event& event, const Spots& spots, const ImageHeader& header) const {
    const ConstView<PatchOutcomes> outcomes = event.get(outcomes_);
    bool hasFailed[FitOptions::attempts + 1] = {};
    bool isOff = false;
    for (std::size_t patch = 0; patch < outcomes.size; ++patch) {
      hasFailed[outcomes.failures[patch]] = true;
      isOff = isOff || !spots.patches[patch].fitsRows(header.size.height);
    }
    if (isOff) event.warn("some patches reach past the top or the bottom of the CCD, so their bins are masked");
    const std::string singular = "'" + header.name + "': some patches had singular equations, ";
    if (hasFailed[1]) event.warn(singular + "and were solved with regularize = 1e-4");
    if (hasFailed[2]) event.warn(singular + "so their bins are masked; try another regularize");
  }

  // Cosmic rays and bad columns empty a few bins of every frame.
  void warnOfEmptyBins(const Event& event, const Layout& layout, const ImageHeader& header) const {
    if (layout.impossibleFibres > 0) {
      event.warn(fmt::format(
          "'{}': the PSF is impossible for {} of its fibres, of which the first is {}; their bins are masked",
          header.name, layout.impossibleFibres, layout.firstImpossibleFibre));
    }
    const ConstView<SpectrumBins> bins = event.get(bins_);
    const int all = layout.fibres * layout.bins;
    int empty = 0;
    for (int fibre = 0; fibre < layout.fibres; ++fibre) {
      for (int bin = 0; bin < layout.bins; ++bin)
        empty += FrameBin(layout, bins, binRow(layout, fibre, bin)).hasData() ? 0 : 1;
    }
    if (empty > all / 100)
      event.warn(fmt::format("'{}': {} of {} bins have no data, and are masked", header.name, empty, all));
  }

  Input<SpectrumBins> bins_{this, "spectra", "The extracted spectra"};
  Input<ResolutionBands> resolution_{this, "spectra", "Their resolution"};
  Input<PatchOutcomes> outcomes_{this, "spectra", "How their patches fared"};
  Input<ImageHeader> header_{this, "image", "Gives the keywords and the fibre map"};
  SpotsInput spots_{this};
  Parameter<std::string> format_{this, "format", "spex", "Whose frame it is: the two differ in MASK and SCORES",
                                 Choices{"spex", "desispec"}};
  Parameter<bool> withScores_{this, "scores", true, "Add the HDU SCORES to desispec's frame"};
  Parameter<bool> withPixmask_{this, "pixmask_fraction", false, "Add the HDU PIXMASK_FRACTION"};
  Output<FitsFile> file_{this, "contents", "The bytes of the frame's file"};

  FileMaker maker_;
};
PENSTOCK_REGISTER(SpectroFrameAssembler, "Makes DESI's frame file of the spectra, in memory");

}  // namespace penstock::spectro
