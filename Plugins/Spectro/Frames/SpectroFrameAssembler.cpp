#include "Plugins/Spectro/Frames/FrameFile.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

class SpectroFrameAssembler : public Module {
 public:
  void produce(Event& event) const {
    const Spots spots = spots_.get(event);
    const ImageHeader& header = event.get(header_);
    warnOfGaps(event, spots, header.size);
    event.put(file_, encodeFrame(spots.layout, header, event.get(bins_), event.get(resolution_), *withPixmask_));
  }

 private:
  void warnOfGaps(const Event& event, const Spots& spots, ImageSize size) const {
    const ConstView<PatchOutcomes> outcomes = event.get(outcomes_);
    bool hasFailed[FitOptions::attempts + 1] = {};
    bool isOff = false;
    for (std::size_t patch = 0; patch < outcomes.size; ++patch) {
      hasFailed[outcomes.failures[patch]] = true;
      isOff = isOff || !spots.patches[patch].fitsRows(size.height);
    }
    if (isOff) event.warn("some patches reach past the top or the bottom of the CCD, so their bins are masked");
    if (hasFailed[1]) event.warn("some patches had singular equations, and were solved with regularize = 1e-4");
    if (hasFailed[2]) event.warn("some patches had singular equations, so their bins are masked; raise regularize");
  }

  Input<SpectrumBins> bins_{this, "spectra", "The extracted spectra"};
  Input<ResolutionBands> resolution_{this, "spectra", "Their resolution"};
  Input<PatchOutcomes> outcomes_{this, "spectra", "How their patches fared"};
  Input<ImageHeader> header_{this, "image", "Gives the keywords and the fibre map"};
  SpotsInput spots_{this};
  Parameter<bool> withPixmask_{this, "pixmask_fraction", false, "Add the HDU PIXMASK_FRACTION"};
  Output<FitsFile> file_{this, "file", "The bytes of the frame's file"};
};
PENSTOCK_REGISTER(SpectroFrameAssembler, "Makes DESI's frame file of the spectra, in memory");

}  // namespace penstock::spectro
