#include <fmt/format.h>

#include <numeric>

#include "Framework/Command.h"
#include "Framework/OutputFile.h"
#include "Plugins/Spectro/Simulation/Simulate.h"
#include "Plugins/Spectro/Spots/PsfFile.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {
namespace {

constexpr ImageSize desiCcd{4114, 4128};
constexpr std::int64_t mostSimulatedFibres = 2000;
constexpr const char* simulatedPsf = "psf-sim.fits";
constexpr const char* simulatedImage = "preproc-sim.fits";

int simulateSpectro(CommandLine& line) {
  line.positional("DIR", "Where to write preproc-sim.fits and psf-sim.fits")
      .option("psf,p", "FILE", "Use this PSF, on a CCD of 4114 by 4128 pixels, in place of an invented one")
      .option("wavelength,w", "MIN,MAX,STEP", "The range that has light, in Angstrom (5760,7620,0.8)")
      .option("nspec,n", "N", "Number of fibres (500)")
      .option("seed", "N", "Another seed gives other spectra and noise (1)")
      .flag("overwrite", "Replace existing files");
  if (!line.parse()) return 0;
  const std::int64_t fibres = line.integer("nspec", 1, mostSimulatedFibres).value_or(Patching{}.fibres);
  const Spectrograph invented{static_cast<int>(fibres), line.has("wavelength") ? rangeOf(line.reals("wavelength", 3))
                                                                               : WavelengthRange{5760, 7620, 0.8}};
  const std::optional<std::string> psfPath = line.text("psf");
  if (psfPath) noteInput(*psfPath);
  const Psf psf = psfPath ? readPsf(*psfPath) : invented.psf();
  const ImageSize size = psfPath ? desiCcd : invented.ccd();
  const int bundleSize = std::gcd(invented.fibres, Patching{}.bundleSize);
  const SpotTables spots =
      locateSpots(psf, invented.range, {.fibres = invented.fibres, .bundleSize = bundleSize, .subbundles = 1});
  checkOnImage(spots.view(), size.width, size.height);

  const auto isOwn = [](const std::string& name) { return name == simulatedPsf || name == simulatedImage; };
  OutputFolder folder(line.neededText("DIR"), {"simulate-spectro", isOwn});
  OutputFile psfFile(folder.partialPath() / simulatedPsf);
  OutputFile imageFile(folder.partialPath() / simulatedImage);
  const Exposure exposure = simulate(spots.view(), size, line.integer("seed").value_or(1));
  psfFile.write(encodePsf(psf).bytes());
  imageFile.write(encodeImage(exposure.header, exposure.pixels).bytes());
  folder.commit();
  fmt::print("Wrote {} and {}\n", psfFile.path().string(), imageFile.path().string());
  return 0;
}

PENSTOCK_COMMAND("simulate-spectro", "Write a simulated DESI image and its PSF, for spex", simulateSpectro);

}  // namespace
}  // namespace penstock::spectro
