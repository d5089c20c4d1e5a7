#include "Plugins/Spectro/Frames/FrameFile.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

class SpectroFrameAssembler : public Module {
 public:
  void prepare(Setup& setup) override { maker_ = {&setup.job(), setup.job().methodOf(file_)}; }

  void produce(Event& event) const {
    const Spots spots = spots_.get(event);
    const ImageHeader& header = event.get(header_);
    if (const std::string camera = spots.layout.psf.camera;
        !camera.empty() && !header.camera.empty() && camera != header.camera)
      event.warn("'" + header.name + "' is from camera " + header.camera + ", but its PSF is for " + camera);
    warnOfGaps(event, spots, header);
    event.put(file_,
              encodeFrame(maker_, spots.layout, header, event.get(bins_), event.get(resolution_), *withPixmask_));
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

  Input<SpectrumBins> bins_{this, "spectra", "The extracted spectra"};
  Input<ResolutionBands> resolution_{this, "spectra", "Their resolution"};
  Input<PatchOutcomes> outcomes_{this, "spectra", "How their patches fared"};
  Input<ImageHeader> header_{this, "image", "Gives the keywords and the fibre map"};
  SpotsInput spots_{this};
  Parameter<bool> withPixmask_{this, "pixmask_fraction", false, "Add the HDU PIXMASK_FRACTION"};
  Output<FitsFile> file_{this, "contents", "The bytes of the frame's file"};

  FileMaker maker_;
};
PENSTOCK_REGISTER(SpectroFrameAssembler, "Makes DESI's frame file of the spectra, in memory");

}  // namespace penstock::spectro
