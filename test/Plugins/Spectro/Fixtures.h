#pragma once

#include <fmt/format.h>

#include <random>

#include "Framework/Testing.h"
#include "Plugins/Spectro/Simulation/Simulate.h"
#include "Plugins/Spectro/Spots/PsfFile.h"
#include "test/Support/Environment.h"

namespace penstock::spectro {

inline void writeFits(const test::TempDirectory& folder, const std::string& name, const FitsFile& file) {
  folder.write(name, {reinterpret_cast<const char*>(file.start.get()), file.size});
}

inline std::vector<double> readHdu(const std::filesystem::path& path, const char* name) {
  FitsReader file(path);
  file.select(name);
  std::size_t count = 1;
  for (const long long length : file.shape()) count *= length;
  std::vector<double> values(count);
  file.readPixels(0, std::span(values));
  return values;
}

// A small simulated image and its PSF, which a test may change before it saves them.
struct Scene {
  Scene(const Spectrograph& made, const Patching& chosen, std::uint64_t seed = 1)
      : spectrograph(made),
        patching(chosen),
        psf(made.psf()),
        spots(locateSpots(psf, made.range, chosen)),
        exposure(simulate(spots.view(), made.ccd(), seed)) {}
  // One subbundle of two patches.
  Scene() : Scene({3, {6000, 6030, 0.8}}, {.fibres = 3, .bundleSize = 3, .subbundles = 1, .coreBins = 20}) {}

  std::string path(const std::string& name) const { return folder.path() / name; }

  void mask(const Box& box) {
    const ImageSize size = exposure.header.size;
    for (int y = std::max(0, box.bottom); y < std::min(size.height, box.top); ++y)
      std::fill(exposure.pixels.weight + size.at(box.left, y), exposure.pixels.weight + size.at(box.right, y), 0.0F);
  }

  void save() const {
    writeFits(folder, "preproc-a.fits", encodeImage(exposure.header, exposure.pixels));
    writeFits(folder, "psf.fits", encodePsf(psf));
  }

  // Saves the files, and gives the keys of a source that reads them.
  std::string sourceKeys() const {
    save();
    const WavelengthRange& range = spectrograph.range;
    return fmt::format(
        "images = ['{}']\npsfs = ['{}']\nwavelengths = [[{}, {}, {}]]\nspecmin = {}\nnspec = {}\nbundlesize = {}\n"
        "nsubbundles = {}\nnwavestep = {}\nwavepad = {}\nwavepad_frac = 0\npixpad_frac = {}\n",
        path("preproc-a.fits"), path("psf.fits"), range.least, range.most, range.step, patching.firstFibre,
        patching.fibres, patching.bundleSize, patching.subbundles, patching.coreBins, patching.padding,
        patching.pixelPadding);
  }

  JobFile job() const {
    return JobFile::parse("[source]\ntype = 'SpectroImages'\n" + sourceKeys() + R"([modules]
spectra = { type = "SpectroExtractor", image = "source" }
model = { type = "SpectroModel", image = "source", spectra = "spectra" }
)",
                          "scene.toml");
  }

  Spectrograph spectrograph;
  Patching patching;
  Psf psf;
  SpotTables spots;
  Exposure exposure;
  test::TempDirectory folder;
};

// Runs each test on the CPU, and on the GPU if there is one.
class OnEachBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }

  static test::Collected extracted(JobFile job, std::vector<std::string> overrides = {}) {
    overrides.insert(overrides.begin(),
                     {"process.backend=" + GetParam(), "process.memory_debug=poison", "process.streams=1"});
    return test::collect(std::move(job), {"spectra", "model"}, overrides);
  }
};

}  // namespace penstock::spectro
