#include "Plugins/Spectro/Extraction/DeviceExtract.h"
#include "Plugins/Spectro/Extraction/Extract.h"
#include "Plugins/Spectro/Frames/ImageFile.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

class SpectroExtractor : public Module {
 public:
  void produce(Event& event) const {
    const Spots spots = checkedSpots(event);
    const std::size_t bins = binRow(spots.layout, spots.layout.fibres, 0);
    extract(spots, {event.get(header_).size, event.get(pixels_), event.get(remainders_)}, optionsFor(spots.layout),
            {event.create(bins_, bins), event.create(resolution_, bins * spots.layout.diagonals()),
             event.create(outcomes_, spots.patches.size())});
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const Spots spots = spots_.get(batch.event(0));
    const std::size_t bins = batch.size() * binRow(spots.layout, spots.layout.fibres, 0);
    DeviceFrame frame{.event = 0,
                      .size = {},
                      .pixels = batch.get(pixels_),
                      .remainders = batch.get(remainders_),
                      .bins = batch.create(bins_, bins),
                      .resolution = batch.create(resolution_, bins * spots.layout.diagonals()),
                      .outcomes = batch.create(outcomes_, batch.size() * spots.patches.size())};
    std::vector<DeviceFrame> frames;
    for (; frame.event < batch.size(); ++frame.event) {
      checkedSpots(batch.event(frame.event));
      frame.size = batch.event(frame.event).get(header_).size;
      frames.push_back(frame);
    }
    extract(batch, spots_.get(batch), spots.patches, frames, optionsFor(spots.layout));
  }
#endif

 private:
  Spots checkedSpots(const Event& event) const {
    const Spots spots = spots_.get(event);
    const ImageHeader& header = event.get(header_);
    if (const std::string camera = spots.layout.psf.camera;
        !camera.empty() && !header.camera.empty() && camera != header.camera) {
      throw Error("'" + header.name + "' is from camera " + header.camera + ", but its PSF is for " + camera +
                  "; give the PSF of its own camera");
    }
    try {
      checkOnImage(spots, header.size.width, header.size.height);
    } catch (const Error& error) {
      throw Error("'" + header.name + "': " + error.what());
    }
    return spots;
  }

  FitOptions optionsFor(const Layout& layout) const {
    return {*regularisation_, *psfError_ < 0 ? layout.psf.error : *psfError_};
  }

  static constexpr Range bounded{-1e9, 1e9};  // so that no square overflows

  Input<Pixels> pixels_{this, "image", "What the spectra are extracted from"};
  Input<PixelRemainders> remainders_{this, "image", "What single precision leaves out of it"};
  HostInput<ImageHeader> header_{this, "image", "Its size"};
  SpotsInput spots_{this};
  Parameter<double> regularisation_{this, "regularize", 0, "Pulls every deconvolved flux towards 0, in 1/electron",
                                    bounded};
  Parameter<double> psfError_{this, "psferr", -1,
                              "The PSF's fractional error, for CHI2PIX; if negative, the PSF file's", bounded};
  Output<SpectrumBins> bins_{this, "bins", "Flux, error and quality"};
  Output<ResolutionBands> resolution_{this, "resolution", "The band of each fibre's resolution matrix"};
  Output<PatchOutcomes> outcomes_{this, "outcomes", "Which patches had singular equations"};
};
PENSTOCK_REGISTER(SpectroExtractor, "Extracts a spectrum with independent errors for each fibre, patch by patch");

}  // namespace penstock::spectro
