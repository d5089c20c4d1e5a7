// desi_extract_spectra. The expected numbers are those of desispec 0.70.

#include <numeric>

#include "Plugins/Spectro/Frames/Barycentre.h"
#include "test/Plugins/Spectro/SpexFixture.h"

namespace penstock::spectro {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

class Desi : public Spex {
 protected:
  Desi() { program = {test::binDirectory() / "desi_extract_spectra", "--no-gpu"}; }

  void setKeywords(const std::map<std::string, double>& keywords) {
    exposure.header.cards.clear();
    for (const auto& [name, value] : keywords) exposure.header.cards.push_back(fmt::format("{:8}= {}", name, value));
    save();
  }
  double factor() const { return barycentricFactorOf(path("preproc-a.fits"), path("preproc-a.fits"), nullptr); }

  // Every pixel has weight, and the type and the bits of MASK are as given.
  void saveMasked(int type, long long bits) const {
    const std::vector<long long> shape{exposure.header.size.height, exposure.header.size.width};
    FitsWriter writer;
    writer.beginImage("IMAGE", FLOAT_IMG, shape);
    writer.addPixels<float>({exposure.pixels.value, exposure.pixels.size});
    writer.beginImage("IVAR", FLOAT_IMG, shape);
    writer.addPixels<float>(std::vector(exposure.pixels.size, 0.01F));
    writer.beginImage("MASK", type, shape);
    writer.addPixels<long long>(std::vector(exposure.pixels.size, bits));
    writeFits(folder, "preproc-a.fits", writer.finish());
  }
};

TEST_F(Desi, WritesThePipelinesFrame) {
  exposure.header.cards = {"BUNIT   = 'electron'", "IN_PSF  = 'an older one'"};
  save();
  frameOf({"-v", "--mpi"});
  FitsReader frame(path("frame.fits"));
  EXPECT_THAT(frame.names(),
              ElementsAre("FLUX", "IVAR", "MASK", "WAVELENGTH", "RESOLUTION", "FIBERMAP", "CHI2PIX", "SCORES"));
  EXPECT_TRUE(frame.isIntact());
  frame.select("FLUX");
  EXPECT_EQ(frame.text("BUNIT"), "electron/Angstrom");
  EXPECT_EQ(frame.text("IN_PSF"), path("psf.fits"));
  EXPECT_EQ(frame.text("IN_IMG"), path("preproc-a.fits"));
  EXPECT_FALSE(frame.text("HELIOCOR"));
  EXPECT_THAT(
      (std::array{frame.number("NSPEC"), frame.number("WAVEMIN"), frame.number("WAVEMAX"), frame.number("WAVESTEP")}),
      ElementsAre(3, 6000, 6030, 0.8));
  frame.select("MASK");
  EXPECT_EQ(frame.imageType(), ULONG_IMG);

  frameOf({"--no-scores", "-o", path("bare.fits")});
  EXPECT_FALSE(FitsReader(path("bare.fits")).has("SCORES"));
  expectRefusal({"--use-specter"}, 2, "classic specter");
  expectRefusal({"--decorrelate-fibers"}, 2, "classic specter");
}

TEST_F(Desi, ReadsAndWritesGzippedFilesByTheirNames) {
  const std::string plain = frameOf({});
  frameOf({"-i", path("preproc-a.fits.gz"), "-o", path("new/frame.fits.gz")});
  EXPECT_TRUE(test::runProgram({"gzip", "-dc", path("new/frame.fits.gz")}).out == plain);
  EXPECT_THAT(test::runProgram(spexCommand({"-o", path("new/frame.fits.gz"), "--resume"})).out,
              HasSubstr("files written: 0"));
}

TEST_F(Desi, UsesThePixelsThatThePipelineUses) {
  constexpr long long extractMaskVal = 0x2FF;
  for (const int type : {SHORT_IMG, USHORT_IMG, LONG_IMG}) {
    for (const long long bits : {0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 256 + 16, 256 + 4096}) {
      saveMasked(type, bits);
      Buffer<Pixels> pixels(exposure.pixels.size);
      ImageFile(path("preproc-a.fits")).read(pixels, {}, 0xFD00);
      EXPECT_EQ(pixels.weight[pixels.size - 1] == 0, (bits & extractMaskVal) != 0) << type << ", " << bits;
    }
  }
  saveMasked(SHORT_IMG, 0);
  const std::string clean = dataOf(frameOf({}));
  saveMasked(SHORT_IMG, 256 + 1024);
  EXPECT_TRUE(dataOf(frameOf({})) == clean);
  saveMasked(SHORT_IMG, 512);
  EXPECT_THAT(test::runProgram(spexCommand({})).err, HasSubstr("114 of 114 bins have no data"));
}

TEST_F(Desi, AJobExtractsANoisyAmplifierByDefault) {
  const JobFile plain = job();
  saveMasked(SHORT_IMG, 256 + 1024);
  const auto result = test::collect(plain, {"spectra"}, {"process.backend=cpu"});
  EXPECT_EQ(result.events.at(0).get<SpectrumBins>().pixmask_fraction[10], 0);
}

TEST_F(Desi, SetsTheSpectralMaskBits) {
  const Corner dead = spots.corners[spots.layout.spot(0, patching.padding + 5)];
  mask({dead.x, dead.x + 17, dead.y, dead.y + 11});
  const Corner hit = spots.corners[spots.layout.spot(2, patching.padding + 15)];
  exposure.pixels.value[exposure.header.size.at(hit.x + 9, hit.y + 5)] += 1e5;
  exposure.header.size.height = spots.patches[1].box.top - 1;
  exposure.pixels.resize(exposure.header.size.pixels());
  save();
  frameOf({"--pixmask-fraction"});
  const std::vector<double> flags = readHdu(path("frame.fits"), "MASK");
  const std::vector<double> masked = readHdu(path("frame.fits"), "PIXMASK_FRACTION");
  const std::vector<double> chi2 = readHdu(path("frame.fits"), "CHI2PIX");
  for (std::size_t row = 0; row < flags.size(); ++row) {
    EXPECT_EQ(flags[row], (masked[row] > 0.5) + 2 * (row == 5) + 128 * (chi2[row] > 100) + 256 * (row % 38 >= 20))
        << row;
  }
  EXPECT_THAT(flags, testing::IsSupersetOf({0, 1, 3, 128, 256}));
}

TEST_F(Desi, FindsTheBarycentricFactorOfAstropy) {
  struct Sight {
    double ra, dec, mjd, seconds, factor;
  };
  for (const Sight& sight : {Sight{150.3, 2.2, 59198.45, 900, 1.0000924950053365},
                             {0, 20, 58600.1, 0, 1.0000419387353983},
                             {270, 66.5, 60000.3, 1200, 1.0000005856301868},
                             {330, -15, 61000.2, 600, 0.9998986604055916},
                             {216, -5, 59400.25, 300, 0.9999097069077273}}) {
    setKeywords({{"TARGTRA", sight.ra},
                 {"TARGTDEC", sight.dec},
                 {"MJD-OBS", sight.mjd},
                 {"EXPTIME", sight.seconds},
                 {"SKYRA", 1},
                 {"DEC", 1},
                 {"MJD", 59000}});
    EXPECT_NEAR(factor(), sight.factor, 1e-10) << sight.ra;
  }
  setKeywords({{"RA", 90}, {"SKYRA", 0}, {"TELDEC", 20}, {"DEC", 0}, {"MJD", 58600.1}});
  EXPECT_NEAR(factor(), 1.0000419387353983, 1e-10);

  setKeywords({});
  expectRefusal({"--barycentric-correction"}, 1, "needs the keyword TARGTRA or RA");
  setKeywords({{"RA", 0}, {"DEC", 20}});
  expectRefusal({"--barycentric-correction"}, 1, "MJD-OBS, MJD");
  setKeywords({{"RA", 0}, {"DEC", 120}, {"MJD", 58600.1}});
  expectRefusal({"--barycentric-correction"}, 1, "DEC is 120");
}

TEST_F(Desi, ExtractsOnTheObservedGridAndLabelsItWithTheBarycentricOne) {
  setKeywords({{"RA", 150.3}, {"DEC", 2.2}, {"MJD", 59198.45}});
  const double shift = factor();
  frameOf({"--barycentric-correction"});
  frameOf({"-o", path("observed.fits"), "-w", fmt::format("{},{},{}", 6000 / shift, 6030 / shift, 0.8 / shift)});
  for (const char* name : {"FLUX", "IVAR", "RESOLUTION"})
    EXPECT_EQ(readHdu(path("frame.fits"), name), readHdu(path("observed.fits"), name)) << name;
  EXPECT_EQ(readHdu(path("frame.fits"), "WAVELENGTH").at(10), 6008.000000000002);
  FitsReader frame(path("frame.fits"));
  frame.select("FLUX");
  EXPECT_EQ(frame.number("HELIOCOR"), shift);
}

TEST_F(Desi, TakesTheFibresAndThePointingFromAnotherFile) {
  FitsWriter writer;
  writer.beginTable("FIBERMAP", {{"FIBER", "J"}});
  for (const auto& [name, value] : {std::pair("TARGTRA", 0.0), {"TARGTDEC", 20.0}, {"MJD", 58600.1}})
    writer.addKeyword(name, value);
  for (int row = 0; row < 3; ++row) writer.setCell(0, row, std::array{1500.0 + row});
  writeFits(folder, "fibermap.fits", writer.finish());
  frameOf({"-f", path("fibermap.fits"), "--barycentric-correction", "--bundlesize", "1", "-s", "1", "-n", "2"});
  FitsReader frame(path("frame.fits"));
  frame.select("FLUX");
  EXPECT_NEAR(frame.number("HELIOCOR"), 1.0000419387353983, 1e-10);
  EXPECT_EQ(frame.number("FIBERMIN"), 1501);
  EXPECT_THAT(fibresOfFrame(), ElementsAre(1501, 1502));
  expectRefusal({"-f", path("psf.fits")}, 1, "no HDU named FIBERMAP");
}

TEST_F(Desi, ScoresOnlyTheBandOfEachArm) {
  // The bins that count are those from `first` up to `end`.
  for (const auto& [least, arm, first, end] : {std::tuple(3990, "B", 13, 38),
                                               {5780, "B", 0, 25},
                                               {5790, "R", 13, 38},
                                               {7580, "R", 0, 25},
                                               {7592, "Z", 10, 38},
                                               {9790, "Z", 0, 13}}) {
    const Scene scene({3, {least + 0.0, least + 30.0, 0.8}}, patching);
    scene.save();
    frameOf({"-i", scene.path("preproc-a.fits"), "-p", scene.path("psf.fits"), "-w",
             fmt::format("{},{},0.8", least, least + 29.6)});
    const std::vector<double> all = readHdu(path("frame.fits"), "FLUX");
    std::vector<double> flux(all.begin() + 38 + first, all.begin() + 38 + end);
    std::ranges::sort(flux);
    const double sum = std::accumulate(flux.begin(), flux.end(), 0.0);
    const double median = (flux[flux.size() / 2] + flux[(flux.size() - 1) / 2]) / 2;
    FitsReader frame(path("frame.fits"));
    frame.select("SCORES");
    EXPECT_NEAR(frame.cellNumbers(fmt::format("SUM_RAW_COUNT_{}", arm).c_str(), 1).at(0), sum, 1e-6 * sum) << least;
    EXPECT_NEAR(frame.cellNumbers(fmt::format("MEDIAN_RAW_COUNT_{}", arm).c_str(), 1).at(0), median / 0.8,
                1e-6 * median);
  }
  const Scene violet({3, {3700, 3730, 0.8}}, patching);
  violet.save();
  EXPECT_THAT(test::runProgram(spexCommand({"-i", violet.path("preproc-a.fits"), "-p", violet.path("psf.fits"), "-w",
                                            "3700,3730,0.8"}))
                  .err,
              HasSubstr("the frame has no SCORES"));
}

TEST_F(Desi, GivesTheScoresOfDesispec) {
  SKIP_WITHOUT_SHARED("spectro");
  const std::filesystem::path data = test::sharedDirectory() / "spectro";
  const auto run = test::runPenstock({"desi_extract_spectra", "-i", data / "preproc-r0-sim.fits", "-p",
                                      data / "psf-r0-00051060.fits", "-w", "6230.0,6399.6,0.8", "-s", "125", "-n", "25",
                                      "-o", path("frame.fits"), "--no-gpu"});
  ASSERT_EQ(run.status, 0) << run.err;
  FitsReader frame(path("frame.fits"));
  frame.select("SCORES");
  for (const auto& [column, value] : {std::pair("SUM_RAW_COUNT_R", 3641178.858),
                                      {"MEDIAN_RAW_COUNT_R", 21876.36897},
                                      {"MEDIAN_RAW_SNR_R", 132.1268838}}) {
    EXPECT_THAT(frame.cellNumbers(column, 12), ElementsAre(DoubleNear(value, 1e-6 * value)));
  }
}

}  // namespace
}  // namespace penstock::spectro
