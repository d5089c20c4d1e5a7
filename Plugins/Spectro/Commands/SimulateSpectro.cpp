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
  const Psf psf = psfPath ? readPsf(*psfPath) : invented.psf();
  const ImageSize size = psfPath ? desiCcd : invented.ccd();
  const int bundleSize = std::gcd(invented.fibres, Patching{}.bundleSize);
  const SpotTables spots =
      locateSpots(psf, invented.range, {.fibres = invented.fibres, .bundleSize = bundleSize, .subbundles = 1});
  checkOnImage(spots.view(), size.width, size.height);

  const std::filesystem::path directory = *line.text("DIR");
  create_directories(directory);
  const std::array paths{directory / "psf-sim.fits", directory / "preproc-sim.fits"};
  for (const std::filesystem::path& path : paths) {
    if (exists(path) && !line.has("overwrite"))
      throw UsageError(fmt::format("'{}' exists; --overwrite replaces it", path.string()));
  }
  OutputFile psfFile(paths[0]);
  OutputFile imageFile(paths[1]);
  const Exposure exposure = simulate(spots.view(), size, line.integer("seed").value_or(1));
  psfFile.write(encodePsf(psf).bytes());
  imageFile.write(encodeImage(exposure.header, exposure.pixels).bytes());
  psfFile.commit();
  imageFile.commit();
  fmt::print("Wrote {} and {}\n", paths[0].string(), paths[1].string());
  return 0;
}

PENSTOCK_COMMAND("simulate-spectro", "Write a simulated DESI image and its PSF, for spex", simulateSpectro);

}  // namespace
}  // namespace penstock::spectro
