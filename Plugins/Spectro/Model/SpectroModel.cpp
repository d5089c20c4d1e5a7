#include "Plugins/Spectro/Frames/FrameFile.h"
#include "Plugins/Spectro/Model/DeviceProject.h"
#include "Plugins/Spectro/Model/Project.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

struct SpectroModel : Module {
  Input<SpectrumBins> bins{this, "spectra", "The extracted spectra"};
  HostInput<ImageHeader> header{this, "image", "What they were extracted from"};
  SpotsInput spots{this};
  Output<ModelPixels> model{this, "model", "The image that they would make"};

  void produce(Event& event) const {
    const ConstView<SpectrumBins> spectra = event.get(bins);
    std::vector<double> fluxes(spectra.size);
    for (std::size_t row = 0; row < spectra.size; ++row) fluxes[row] = fluxOf(spectra, row);
    const ImageSize size = event.get(header).size;
    project(spots.get(event), fluxes, size, {event.create(model, size.pixels()).value, size.pixels()});
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    std::vector<ImageSize> sizes;
    std::size_t pixels = 0;
    for (std::uint32_t position = 0; position < batch.size(); ++position) {
      sizes.push_back(batch.event(position).get(header).size);
      pixels += sizes.back().pixels();
    }
    project(batch, spots.get(batch), batch.get(bins), sizes, batch.create(model, pixels));
  }
#endif
};
PENSTOCK_REGISTER(SpectroModel, "Projects extracted spectra back onto the CCD");

struct SpectroModelAssembler : Module {
  Input<ModelPixels> model{this, "model", "The model image"};
  Input<ImageHeader> header{this, "image", "Gives its keywords"};
  Output<FitsFile> file{this, "contents", "The bytes of the model's file"};
  FileMaker maker;

  void prepare(Setup& setup) override { maker = {&setup.job(), setup.job().methodOf(file)}; }
  void produce(Event& event) const { event.put(file, encodeModel(maker, event.get(header), event.get(model))); }
};
PENSTOCK_REGISTER(SpectroModelAssembler, "Makes a FITS file of a model image, in memory");

}  // namespace penstock::spectro
