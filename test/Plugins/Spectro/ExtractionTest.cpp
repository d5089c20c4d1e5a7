#include "Plugins/Spectro/Frames/Barycentre.h"
#include "test/Plugins/Spectro/Definition.h"
#include "test/Plugins/Spectro/Fixtures.h"

namespace penstock::spectro {
namespace {

class Extraction : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(Spectro, Extraction, testing::Values("cpu", "cuda"), [](auto one) { return one.param; });

void expectSpectra(const test::StoredEvent& event, const DefinedSpectra& expected, const Exposure& exposure) {
  const ConstView<SpectrumBins> bins = event.get<SpectrumBins>();
  ASSERT_EQ(bins.size, expected.bins.size);
  for (std::size_t row = 0; row < bins.size; ++row) {
    ASSERT_NEAR(bins.significance[row], expected.bins.significance[row], 1e-6) << row;
    ASSERT_NEAR(bins.inverse_error[row], expected.bins.inverse_error[row], 1e-6 * std::fabs(bins.inverse_error[row]))
        << row;
    ASSERT_NEAR(bins.chi2pix[row], expected.bins.chi2pix[row], 1e-6 * (1 + bins.chi2pix[row])) << row;
    ASSERT_NEAR(bins.pixmask_fraction[row], expected.bins.pixmask_fraction[row], 1e-9) << row;
  }
  const ConstView<ResolutionBands> resolution = event.get<ResolutionBands>();
  ASSERT_EQ(resolution.size, expected.resolution.size());
  for (std::size_t row = 0; row < resolution.size; ++row)
    ASSERT_NEAR(resolution.value[row], expected.resolution[row], 1e-6 * (1 + std::fabs(resolution.value[row]))) << row;
  const ConstView<ModelPixels> model = event.get<ModelPixels>();
  ASSERT_EQ(model.size, expected.model.size());
  for (std::size_t pixel = 0; pixel < model.size; ++pixel)
    ASSERT_LE(std::fabs(model.value[pixel] - expected.model[pixel]) * std::sqrt(exposure.pixels.weight[pixel]), 1e-6);
}

TEST_P(Extraction, FollowsTheDefinitionForRandomSettings) {
  std::mt19937 random(7);
  const auto between = [&](int least, int most) { return least + static_cast<int>(random() % (most - least + 1)); };
  for (int trial = 0; trial < 10; ++trial) {
    SCOPED_TRACE(trial);
    Patching patching{.subbundles = between(1, 3), .coreBins = between(3, 12), .padding = between(0, 6)};
    patching.pixelPadding = between(0, 5) / 5.0;
    patching.bundleSize = patching.subbundles * between(1, 2);
    patching.firstFibre = patching.bundleSize * between(0, 1);
    patching.fibres = patching.bundleSize * between(1, 2);
    const WavelengthRange range{6000, 6000.0 + between(0, 12), between(7, 14) / 10.0};
    Scene scene({patching.firstFibre + patching.fibres, range, between(2, 12), between(2, 8), between(0, 8)}, patching,
                trial);
    const Corner corner = scene.spots.corners[patching.padding];
    scene.mask({corner.x, corner.x + between(1, 18), corner.y, corner.y + between(1, 12)});
    const FitOptions options{trial % 2 * 0.02, trial * 0.01};
    const auto result = extracted(scene.job(), {fmt::format("modules.spectra.regularize={}", options.regularisation),
                                                fmt::format("modules.spectra.psferr={}", options.psfError)});
    expectSpectra(result.events.at(0), extractByDefinition(scene.spots.view(), scene.exposure, options),
                  scene.exposure);
  }
}

// On the GPU these patches' dense matrices are too large for a warp's registers, and the last for shared memory.
TEST_P(Extraction, FollowsTheDefinitionForLongPatches) {
  for (const int coreBins : {50, 70, 110}) {
    SCOPED_TRACE(coreBins);
    const Scene scene({1, {6000, 6070, 0.8}}, {.fibres = 1, .bundleSize = 1, .subbundles = 1, .coreBins = coreBins});
    expectSpectra(extracted(scene.job()).events.at(0),
                  extractByDefinition(scene.spots.view(), scene.exposure, {0, 0.01}), scene.exposure);
  }
}

TEST_P(Extraction, FollowsTheDefinitionWhenRowsFallWithTheWavelength) {
  Scene scene({2, {6000, 6010, 0.8}}, {.fibres = 2, .bundleSize = 2, .subbundles = 1, .coreBins = 14});
  for (int fibre = 0; fibre < 2; ++fibre)
    scene.psf.coefficients[scene.psf.format.firstCoefficient(fibre, centreY) + 1] *= -1;
  scene.spots = locateSpots(scene.psf, scene.spectrograph.range, scene.patching);
  scene.exposure = simulate(scene.spots.view(), scene.spectrograph.ccd(), 1);
  expectSpectra(extracted(scene.job()).events.at(0), extractByDefinition(scene.spots.view(), scene.exposure, {0, 0.01}),
                scene.exposure);
}

TEST_P(Extraction, SkipsAPatchThatIsOneRowOffTheTop) {
  for (const int missingRows : {0, 1}) {
    Scene scene;
    scene.exposure.header.size.height = scene.spots.patches[1].box.top - missingRows;
    scene.exposure.pixels.resize(scene.exposure.header.size.pixels());
    const auto result = extracted(scene.job());
    const ConstView<SpectrumBins> bins = result.events.at(0).get<SpectrumBins>();
    EXPECT_GT(bins.inverse_error[19], 0);
    EXPECT_EQ(bins.inverse_error[20] == 0, missingRows == 1);
    EXPECT_EQ(bins.chi2pix[20] == 0, missingRows == 1);
    EXPECT_EQ(result.events[0].get<ResolutionBands>().value[resolutionRow(scene.spots.layout, 0, 5, 20)] == 0,
              missingRows == 1);
  }
}

TEST_P(Extraction, GivesATinyWeightWhereAllPixelsAreMasked) {
  Scene scene;
  scene.mask(scene.spots.patches[0].box);
  const auto result = extracted(scene.job());
  const ConstView<SpectrumBins> bins = result.events.at(0).get<SpectrumBins>();
  for (int bin = 0; bin < 20; ++bin) {
    EXPECT_EQ(bins.significance[bin], 0);
    EXPECT_NEAR(bins.inverse_error[bin] * bins.inverse_error[bin], 1e-15, 1e-24);
    EXPECT_EQ(bins.chi2pix[bin], 0);
    EXPECT_EQ(bins.pixmask_fraction[bin], 1);
    for (int diagonal = 0; diagonal < 11; ++diagonal) {
      EXPECT_EQ(result.events[0].get<ResolutionBands>().value[resolutionRow(scene.spots.layout, 0, diagonal, bin)],
                diagonal == 5);
    }
  }
}

TEST_P(Extraction, AMaskedPixelCountsForNothingWhateverItHolds) {
  Scene scene;
  const Corner corner = scene.spots.corners[20];
  scene.mask({corner.x, corner.x + 17, corner.y, corner.y + 11});
  const auto clean = extracted(scene.job());
  expectSpectra(clean.events.at(0), extractByDefinition(scene.spots.view(), scene.exposure, {0, 0.01}), scene.exposure);
  EXPECT_EQ(clean.events[0].get<SpectrumBins>().pixmask_fraction[8], 1);
  const View<Pixels> pixels = scene.exposure.pixels;
  for (std::size_t pixel = 0; pixel < pixels.size; ++pixel) {
    if (pixels.weight[pixel] == 0) pixels.value[pixel] = std::array{NAN, INFINITY, -INFINITY, 3e38F}[pixel % 4];
  }
  EXPECT_EQ(test::firstDifference(clean, extracted(scene.job())), "");
}

TEST_P(Extraction, FollowsTheDefinitionOnABarycentricGrid) {
  Scene scene({1, {6000, 6010, 0.8}}, {.fibres = 1, .bundleSize = 1, .subbundles = 1, .coreBins = 14});
  scene.exposure.header.cards = {"RA      = 150.3", "DEC     = 2.2", "MJD     = 59198.45"};
  const auto result = extracted(scene.job(), {"source.barycentric_correction=true"});
  const std::string image = scene.path("preproc-a.fits");
  const SpotTables shifted =
      locateSpots(scene.psf, scene.spectrograph.range, scene.patching, barycentricFactorOf(image, image, nullptr));
  expectSpectra(result.events.at(0), extractByDefinition(shifted.view(), scene.exposure, {0, 0.01}), scene.exposure);
}

TEST_P(Extraction, TreatsUnusablePixelsAsMaskedAndWarns) {
  Scene scene;
  const View<Pixels> pixels = scene.exposure.pixels;
  const std::size_t first = scene.exposure.header.size.at(scene.spots.corners[20].x + 7, scene.spots.corners[20].y + 5);
  std::fill_n(pixels.weight + first, 4, 0.0F);
  const auto masked = extracted(scene.job());
  std::ranges::copy(std::array{1.0F, -1.0F, NAN, INFINITY}, pixels.weight + first);
  pixels.value[first] = NAN;
  const auto unusable = extracted(scene.job());
  EXPECT_EQ(test::firstDifference(masked, unusable), "");
  EXPECT_THAT(masked.summary.warnings, testing::IsEmpty());
  EXPECT_THAT(unusable.summary.warnings.at(0).message, testing::HasSubstr("4 of its pixels were treated as masked"));
}

// One column has fewer pixels than there are bins, and large weights swamp the floor of the diagonal.
TEST_P(Extraction, RegularisesASingularPatchOrElseMasksIt) {
  for (const auto& [weight, failures] : {std::pair(1e4F, 1U), {1e14F, 2U}}) {
    Scene scene({1, {6000, 6001, 0.05}}, {.fibres = 1, .bundleSize = 1, .subbundles = 1});
    std::fill_n(scene.exposure.pixels.weight, scene.exposure.pixels.size, weight);
    const auto [width, height] = scene.exposure.header.size;
    scene.mask({0, 31, 0, height});
    scene.mask({32, width, 0, height});
    const auto result = extracted(scene.job());
    const auto regularised = extracted(scene.job(), {"modules.spectra.regularize=1e-4"});
    EXPECT_EQ(result.events.at(0).get<PatchOutcomes>().failures[0], failures);
    const ConstView<SpectrumBins> bins = result.events[0].get<SpectrumBins>();
    EXPECT_EQ(bins.significance[5], regularised.events.at(0).get<SpectrumBins>().significance[5]);
    EXPECT_EQ(bins.inverse_error[5] == 0, failures == 2);
  }
}

TEST_P(Extraction, AnImpossiblePsfLeavesItsFibreUnmeasured) {
  Scene scene;
  std::fill(&scene.psf.coefficients[scene.psf.format.firstCoefficient(1, sigmaX)],
            &scene.psf.coefficients[scene.psf.format.firstCoefficient(2, centreX)], -1.0);
  const auto result = extracted(scene.job());
  const ConstView<SpectrumBins> bins = result.events.at(0).get<SpectrumBins>();
  EXPECT_GT(bins.inverse_error[10], 1e-2);
  EXPECT_LT(bins.inverse_error[50], 1e-4);
  for (int bin = 40; bin < 80; ++bin) {
    EXPECT_EQ(bins.significance[bin], 0);
    EXPECT_EQ(bins.chi2pix[bin], 0);
    EXPECT_EQ(bins.pixmask_fraction[bin], 1);
  }
  EXPECT_LT(bins.pixmask_fraction[10], 0.5);
}

TEST_P(Extraction, IsTheSameForAnyThreadsStreamsAndBatch) {
  const JobFile job = JobFile::read(test::sourceDirectory() / "jobs/spectro.toml");
  std::vector<std::string> keys{"source.frames=3",
                                "source.nspec=4",
                                "source.bundlesize=4",
                                "source.nsubbundles=2",
                                "source.wavelength=[6000, 6050, 0.8]",
                                "process.threads=1"};
  const auto alone = extracted(job, keys);
  keys.insert(keys.end(), {"process.threads=3", "process.streams=2", "process.batch=2"});
  EXPECT_EQ(test::firstDifference(alone, extracted(job, keys)), "");
}

TEST_P(Extraction, TheExampleHasIndependentUnitPulls) {
  JobFile job = JobFile::read(test::sourceDirectory() / "jobs/spectro.toml");
  job.set("process.backend", GetParam(), "the test");
  job.set("process.events", std::int64_t{1}, "the test");
  std::map<std::string, double> results;
  for (const Summary::Module& module : runJob(job).modules) {
    for (const auto& [name, value] : module.results) results[name] = std::stod(value);
  }
  ASSERT_GT(results.at("bins"), 12000);
  const double fourSigma = 4 / std::sqrt(results.at("bins"));
  EXPECT_NEAR(results.at("mean pull"), 0, fourSigma);
  EXPECT_NEAR(results.at("width of the pulls"), 1, fourSigma / std::sqrt(2));
  EXPECT_NEAR(results.at("correlation of neighbours"), 0, fourSigma);
}

// The limits are those within which other float64 implementations agree with gpu_specter.
TEST_P(Extraction, AgreesWithGpuSpecterInEveryBin) {
  SKIP_WITHOUT_SHARED("spectro");
  const std::filesystem::path data = test::sharedDirectory() / "spectro";
  const test::TempDirectory folder;
  const std::string frame = folder.path() / "frame.fits";
  const std::string model = folder.path() / "model.fits";
  const auto run = test::runPenstock({"spex", "-i", data / "preproc-r0-sim.fits.gz", "-p",
                                      data / "psf-r0-00051060.fits", "-w", "6230.0,6399.6,0.8", "-s", "125", "-n", "50",
                                      "-o", frame, "-m", model, "--pixmask-fraction", "--backend", GetParam()});
  ASSERT_EQ(run.status, 0) << run.err;
  const auto expectWithin = [](const char* name, const std::string& ours, const std::string& theirs, auto limitAt) {
    const std::vector<double> values = readHdu(ours, name);
    const std::vector<double> golden = readHdu(theirs, name);
    ASSERT_EQ(values.size(), golden.size()) << name;
    const double rounding = name == std::string_view("WAVELENGTH") ? 0 : 1.2e-7;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (values[row] == golden[row]) continue;
      ASSERT_NEAR(values[row], golden[row], limitAt(row, golden[row]) + rounding * std::fabs(golden[row]))
          << name << row;
    }
  };
  const std::string golden = data / "frame-r0-sim-f64.fits";
  const std::vector<double> ivar = readHdu(golden, "IVAR");
  expectWithin("FLUX", frame, golden, [&](std::size_t row, double) { return 2e-5 / std::sqrt(ivar[row]); });
  expectWithin("IVAR", frame, golden, [](std::size_t, double value) { return 2e-5 * value; });
  expectWithin("RESOLUTION", frame, golden, [](std::size_t, double) { return 2e-5; });
  expectWithin("CHI2PIX", frame, golden, [](std::size_t, double value) { return 1e-6 * (1 + value); });
  expectWithin("PIXMASK_FRACTION", frame, golden, [](std::size_t, double) { return 1e-6; });
  expectWithin("WAVELENGTH", frame, golden, [](std::size_t, double) { return 1e-8; });
  // gpu_specter flags none.
  std::vector<double> isEmpty = readHdu(golden, "PIXMASK_FRACTION");
  for (double& share : isEmpty) share = share > 0.999 ? 1 : 0;
  EXPECT_EQ(std::ranges::count(isEmpty, 1), 12);
  EXPECT_EQ(readHdu(frame, "MASK"), isEmpty);

  ImageFile image(data / "preproc-r0-sim.fits.gz");
  Buffer<Pixels> pixels(image.header().size.pixels());
  image.read(pixels, {});
  expectWithin("MODEL", model, data / "model-r0-sim.fits.gz",
               [&](std::size_t pixel, double) { return 2e-5 / std::sqrt(pixels.weight[pixel]); });
}

}  // namespace
}  // namespace penstock::spectro
