#include <fmt/format.h>

#include "Plugins/Spectro/Frames/ImagePorts.h"
#include "Plugins/Spectro/Simulation/Simulate.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

class SpectroSimulation : public Source {
 public:
  void check() const override { spectrograph().ccd(); }

  void prepare(Setup& setup) override {
    tables_ = locateSpots(spectrograph().psf(), spectrograph().range, spots_.patching());
    spots_.publish(setup, tables_);
    std::vector<ImageOrigin> origins;
    for (std::uint64_t number = 0; number < size(); ++number) origins.push_back(originOf(number));
    setup.publish(image_.origins, encodeOrigins(origins));
  }

  std::uint64_t size() const override { return *frames_; }

  void produce(Event& event) const override {
    Exposure exposure = simulate(tables_.view(), spectrograph().ccd(), *seed_ + event.number());
    event.create(image_.pixels) = std::move(exposure.pixels);
    event.create(image_.remainders);
    exposure.header.fibermap = numberedFibres(tables_.layout.firstFibre, tables_.layout.fibres);
    exposure.header.origin = originOf(event.number()).text();
    event.put(image_.header, std::move(exposure.header));
    event.create(truth_) = std::move(exposure.truth);
  }

 private:
  ImageOrigin originOf(std::uint64_t number) const {
    return {fmt::format("sim-{}", number), fmt::format("{}seed = {}\n", spots_.keys(*wavelength_), *seed_ + number)};
  }

  Spectrograph spectrograph() const {
    const Patching patching = spots_.patching();
    return {patching.firstFibre + patching.fibres, rangeOf(*wavelength_)};
  }

  Parameter<unsigned> frames_{this, "frames", 1, "Number of images", Range{1, 100000}};
  Parameter<unsigned> seed_{this, "seed", 1, "Of the first image; the others count on from it"};
  Parameter<std::vector<double>> wavelength_{
      this, "wavelength", {5760, 7620, 0.8}, "Least, most and step, in Angstrom"};
  SpotsOutput spots_{this};
  ImageOutput image_{this};
  Output<TrueFluxes> truth_{this, "truth", "The spectra that were put in"};

  SpotTables tables_;
};
PENSTOCK_REGISTER(SpectroSimulation,
                  "Simulates CCD images of an invented spectrograph, and brings its spots as conditions");

}  // namespace penstock::spectro
