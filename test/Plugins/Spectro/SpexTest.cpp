#include "test/Plugins/Spectro/SpexFixture.h"

namespace penstock::spectro {
namespace {

constexpr const char* python = "/usr/bin/python3";

class SpexAndAstropy : public Spex {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(python) || runPython({"-c", "import astropy"}).status != 0)
      GTEST_SKIP() << "needs astropy for " << python;
    const auto run = runPython({script("Rewrite.py"), folder.path()});
    ASSERT_EQ(run.status, 0) << run.err;
  }

  static std::string script(const char* name) { return test::sourceDirectory() / "test/Plugins/Spectro" / name; }
  static test::ProgramRun runPython(Words arguments) {
    arguments.insert(arguments.begin(), python);
    return test::runProgram(arguments);
  }
};

TEST_F(SpexAndAstropy, ReadsOtherFormsAlikeAndWritesValidFiles) {
  const std::string plain = frameOf({"-i", path("plain.fits"), "-m", path("model.fits")});
  for (const char* name : {"double.fits", "integers.fits", "members.fits.gz", "tiled.fits"})
    EXPECT_TRUE(dataOf(frameOf({"-i", path(name)})) == dataOf(plain)) << name;
  const auto run = runPython({"-W", "error::UserWarning", script("Verify.py"), path("frame.fits"), path("model.fits")});
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(run.out,
            "FLUX:float32[3, 38] IVAR:float32[3, 38] MASK:int64[3, 38] WAVELENGTH:float64[38] "
            "RESOLUTION:float32[3, 11, 38] FIBERMAP:table[3] CHI2PIX:float32[3, 38]\n"
            "BUNIT=17 LONGTEXT=150 A LONG KEY=1 made\n"
            "MODEL:float64[222, 74]\n"
            "BUNIT=8 LONGTEXT=150 A LONG KEY=1 made\n");

  EXPECT_THAT(test::runProgram(spexCommand({"-i", path("blank.fits")})).err, HasSubstr("1 of its pixels"));

  ImageFile precise(path("precise.fits"));
  Buffer<Pixels> pixels(exposure.pixels.size);
  Buffer<PixelRemainders> remainders(pixels.size);
  ASSERT_TRUE(precise.isWide());
  precise.read(pixels, remainders);
  const Image image{exposure.header.size, pixels, remainders};
  EXPECT_NEAR(image.value(30, 70), readHdu(path("precise.fits"), "IMAGE").at(image.size.at(30, 70)), 1e-10);
}

TEST_F(SpexAndAstropy, NeedsNoMask) {
  EXPECT_THAT(test::runProgram(spexCommand({"-i", path("no-mask.fits")})).err, HasSubstr("has no MASK"));
  const std::vector<double> flux = readHdu(path("frame.fits"), "FLUX");
  frameOf({"-i", path("plain.fits")});
  EXPECT_EQ(flux, readHdu(path("frame.fits"), "FLUX"));
}

TEST_F(SpexAndAstropy, CutsEveryFormOfFibermapToItsFibres) {
  constexpr const char* printFibermap = R"(import sys; from astropy.io import fits
table = fits.open(sys.argv[1], checksum=True)['FIBERMAP'].data
print(*(cell.tolist() for row in table for cell in row)))";
  for (const auto& [name, rows] : {std::pair("heap.fits", "8 [2, 3] 9 [4, 5, 6]\n"),
                                   {"gap.fits", "8 [2, 3] 9 [4, 5, 6]\n"},
                                   {"ascii.fits", "8 2 9 4\n"}}) {
    frameOf({"-i", path(name), "--bundlesize", "1", "-s", "1", "-n", "2"});
    const auto run = runPython({"-W", "error::UserWarning", "-c", printFibermap, path("frame.fits")});
    EXPECT_EQ(run.out + run.err, rows) << name;
  }
}

TEST_F(SpexAndAstropy, NamesWhatIsWrongWithAFile) {
  expectRefusal({"-i", path("no-ivar.fits")}, 1, "no-ivar.fits': it has no HDU named IVAR");
  expectRefusal({"-p", path("psf-version.fits")}, 1, "its PSFVER is 2");
  expectRefusal({"-i", path("short-mask.fits")}, 1, "HDU MASK: its shape is [221, 74], but that of IMAGE is [222, 74]");
  expectRefusal({"-i", path("table-image.fits")}, 1, "HDU IMAGE: it is not an image");
  expectRefusal({"-p", path("psf-type.fits")}, 1, "PSFTYPE is 'SPOTGRID'");
  expectRefusal({"-p", path("psf-degree.fits")}, 1, "COEFF has 9 numbers in a row");
  expectRefusal({"-p", path("psf-keyword.fits")}, 1, "HSIZEX is missing");
  expectRefusal({"-p", path("psf-traces.fits")}, 1, "it has 2 fibres, but XTRACE has 3");
  expectRefusal({"-p", path("psf-sigma.fits")}, 1, "no row GHSIGX");
  const std::string packed = test::readFile(path("members.fits.gz"));
  expectRefusal({"-i", folder.write("cut.fits.gz", packed.substr(0, packed.size() - 100))}, 1, "truncated");

  // A missing amplitude is zero.
  const Psf gaussian = readPsf(path("psf-short.fits"));
  EXPECT_EQ(gaussian.coefficients[gaussian.format.firstCoefficient(2, firstAmplitude)], 1);
  EXPECT_EQ(gaussian.coefficients[gaussian.format.firstCoefficient(2, firstAmplitude + 1)], 0);
}

TEST_F(Spex, RefusesWhatCannotBeExtracted) {
  expectRefusal({"-w", "9000,9030,0.8"}, 1, "is off the CCD");
  expectRefusal({"-w", "6000,6030"}, 2, "3 numbers");
  expectRefusal({"-w", "6030,6000,0.8"}, 2, "wavelength range");
  expectRefusal({"-w", "6000,6030,1e-9"}, 1, "take a wider step");
  expectRefusal({"-w", "6000,6030,1e-5"}, 1, "more than 4 GiB");
  expectRefusal({"-w", "6000,6001,0.001", "--nwavestep", "4000"}, 1, "more than 1 GiB");
  expectRefusal({"-n", "4"}, 2, "nspec (4) must be a multiple of bundlesize (3)");
  expectRefusal({"-s", "1"}, 2, "specmin (1)");
  expectRefusal({"-s", "3"}, 1, "the PSF has 3");
  expectRefusal({"--nsubbundles", "2"}, 2, "nsubbundles (2)");
  expectRefusal({"--pixpad-frac", "2"}, 2, "--pixpad-frac");
  expectRefusal({"-i", path("absent.fits")}, 1, "absent.fits");
  expectRefusal({"-i", folder.write("text.fits", "text")}, 1, "not a FITS file");
  for (const char* size : {"ZTILE2", "ZVAL1"}) {
    std::string damaged = test::readFile(path("preproc-a.fits"));
    damaged.replace(damaged.find(size) + 28, 2, " 0");
    expectRefusal({"-i", folder.write("tiles.fits", damaged)}, 1, "HDU 2 is damaged");
  }
  psf.coefficients[psf.format.firstCoefficient(0, centreX)] = 3;
  save();
  expectRefusal({}, 1, "but the image has 74");
  psf.coefficients[psf.format.firstCoefficient(2, centreY) + 1] = NAN;
  save();
  expectRefusal({}, 1, "YTRACE has a coefficient for fibre 2");
}

TEST_F(Spex, RefusesAnotherCamerasPsf) {
  exposure.header.cards.emplace_back("CAMERA  = 'R3      '");
  std::ranges::copy("'r0 '", psf.format.camera);
  save();
  expectRefusal({}, 1, "camera r3, but its PSF is for r0");
  psf.format.camera[2] = '3';
  save();
  frameOf({});
}

TEST_F(Spex, FlagsEachFibreWhosePsfIsImpossible) {
  const Psf good = psf;
  for (const auto& [quantity, term, value] : {std::tuple<int, int, double>(sigmaX, 0, -1),
                                              {sigmaY, 0, 0},
                                              {sigmaX, 0, 50},
                                              {sigmaY, 1, 4},
                                              {firstAmplitude, 0, -1},
                                              {firstAmplitude + 9, 0, 1e3},
                                              {centreY, 1, 0}}) {
    SCOPED_TRACE(quantity);
    psf = good;
    psf.coefficients[psf.format.firstCoefficient(1, quantity) + term] = value;
    save();
    EXPECT_THAT(test::runProgram(spexCommand({})).err,
                HasSubstr("impossible for 1 of its fibres, of which the first is 1"));
    const std::vector<double> flags = readHdu(path("frame.fits"), "MASK");
    for (std::size_t row = 0; row < flags.size(); ++row) ASSERT_EQ(flags[row], row / 38 == 1) << row;
  }
  psf = good;
  std::copy_n(&good.coefficients[psf.format.firstCoefficient(0, centreX)], 3,
              &psf.coefficients[psf.format.firstCoefficient(1, centreX)]);
  save();
  expectRefusal({"--bundlesize", "2", "-n", "2"}, 1, "within a pixel of its neighbour's");
}

TEST_F(Spex, FlagsTracesThatAreOutOfOrderWhicheverWayMostRun) {
  Patching six = patching;
  six.fibres = six.bundleSize = 6;
  Scene wide({6, {6000, 6030, 0.8}, 6, 4, 2}, six, 2);
  writeFits(folder, "preproc-a.fits", encodeImage(wide.exposure.header, wide.exposure.pixels));
  const auto swapTraces = [&](int one, int other) {
    const auto at = [&](int fibre, int quantity) {
      return wide.psf.coefficients.data() + wide.psf.format.firstCoefficient(fibre, quantity);
    };
    std::swap_ranges(at(one, centreX), at(one, centreY), at(other, centreX));
  };
  const auto flaggedFibres = [&] {
    writeFits(folder, "psf.fits", encodePsf(wide.psf));
    frameOf({"-n", "6", "--bundlesize", "6"});
    const std::vector<double> flags = readHdu(path("frame.fits"), "MASK");
    std::string marks;
    for (std::size_t row = 19; row < flags.size(); row += 38) marks += flags[row] == 0 ? '.' : 'x';
    return marks;
  };
  swapTraces(2, 3);
  EXPECT_EQ(flaggedFibres(), "..xx..");
  swapTraces(0, 5);
  swapTraces(1, 4);
  EXPECT_EQ(flaggedFibres(), "......");
  swapTraces(0, 1);
  EXPECT_EQ(flaggedFibres(), "xx....");
}

TEST_F(Spex, FlagsTheBinsWithNoDataAndNoOthers) {
  mask({0, exposure.header.size.width, spots.corners[patching.padding + 20].y, exposure.header.size.height});
  save();
  EXPECT_THAT(test::runProgram(spexCommand({"--pixmask-fraction"})).err, HasSubstr("bins have no data"));
  const std::vector<double> flags = readHdu(path("frame.fits"), "MASK");
  const std::vector<double> masked = readHdu(path("frame.fits"), "PIXMASK_FRACTION");
  for (std::size_t row = 0; row < flags.size(); ++row) EXPECT_EQ(flags[row], masked[row] > 0.999) << row;
  EXPECT_THAT((std::array{flags.at(5), flags.at(30)}), testing::ElementsAre(0, 1));
}

TEST_F(Spex, WritesOnlyFiniteNumbersWhateverThePixelsHold) {
  std::mt19937 random(11);
  const std::array extremes{NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 1e20F, 1e-38F, 0.0F};
  for (int trial = 0; trial < 6; ++trial) {
    for (int count = 0; count < 1 << 2 * trial; ++count) {
      const std::size_t pixel = exposure.header.size.at(25 + random() % 25, 40 + random() % 80);
      exposure.pixels.value[pixel] = extremes[random() % extremes.size()];
      if (trial % 2 == 1) exposure.pixels.weight[pixel] = extremes[random() % extremes.size()];
    }
    save();
    frameOf({"-m", path("model.fits"), "--pixmask-fraction"});
    for (const std::string name : {"FLUX", "IVAR", "RESOLUTION", "CHI2PIX", "PIXMASK_FRACTION", "MODEL"}) {
      const std::vector<double> values = readHdu(path(name == "MODEL" ? "model.fits" : "frame.fits"), name.c_str());
      EXPECT_TRUE(std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) << name << trial;
    }
  }
}

TEST_F(Spex, SaysWhichFibresItsFrameHolds) {
  const Words lastTwo{"--bundlesize", "1", "-s", "1", "-n", "2"};
  frameOf(lastTwo);
  EXPECT_THAT(fibresOfFrame(), testing::ElementsAre(1, 2));

  exposure.header.cards.emplace_back("CAMERA  = 'z3'");
  exposure.header.fibermap = numberedFibres(1500, 2);
  save();
  expectRefusal(lastTwo, 1, "it has 2 rows, but fibres 1 to 2 are extracted");
  const std::string whole = test::readFile(path("preproc-a.fits"));
  folder.write("preproc-a.fits", whole.substr(0, whole.size() - exposure.header.fibermap.hdu.size()));
  frameOf(lastTwo);
  EXPECT_THAT(fibresOfFrame(), testing::ElementsAre(1501, 1502));
  FitsReader frame(path("frame.fits"));
  frame.select("FLUX");
  EXPECT_THAT((std::array{frame.number("FIBERMIN"), frame.number("SPECMIN")}), testing::ElementsAre(1501, 1));
}

TEST_F(Spex, LeavesTheFrameToTheFirstTaskOfSrun) {
  for (const std::string task : {"1", "0"}) {
    Words command = spexCommand({"--mpi"});
    command.insert(command.begin(), {"env", "SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=" + task});
    EXPECT_EQ(test::runProgram(command).status, 0);
    EXPECT_EQ(std::filesystem::exists(path("frame.fits")), task == "0");
  }
}

TEST_F(Spex, LeavesTheFrameToTheFirstTaskOfMpichThatIsAloneOnItsMachine) {
  for (const std::string task : {"1", "0"}) {
    Words command = spexCommand({"--mpi"});
    command.insert(command.begin(), {"env", "PMI_PORT=unused:0", "MPI_LOCALNRANKS=1", "PMI_ID=" + task});
    EXPECT_EQ(test::runProgram(command).status, 0);
    EXPECT_EQ(std::filesystem::exists(path("frame.fits")), task == "0");
  }
}

TEST_F(Spex, ReplacesOnlyAFileOfTheSameKindAndNeverAnInput) {
  const Words all{"-m", path("model.fits"), "--report", path("page.html")};
  frameOf(all);
  frameOf(all);
  const std::string notes = folder.write("notes.txt", "notes");
  for (const Words& other : {Words{"-o", notes},
                             {"-m", notes},
                             {"--report", notes},
                             {"-o", path("model.fits")},
                             {"-o", path("new.fits"), "-m", path("frame.fits")}}) {
    expectRefusal(other, 2, "holds something else");
  }
  EXPECT_EQ(test::readFile(notes), "notes");
  for (const char* flag : {"-o", "-m", "--report", "--summary"})
    expectRefusal({flag, path("psf.fits"), "--overwrite"}, 2, "cannot also write it");
  expectRefusal({"-m", path("frame.fits"), "--overwrite"}, 2, "two outputs");
  expectRefusal({"-m", notes + "/model.fits"}, 1, "Not a directory");
  const std::string frame = frameOf({"-o", notes, "--overwrite"});
  EXPECT_TRUE(test::readFile(notes) == frame);
}

TEST_F(Spex, CountsItsFilesAgainstTheMemoryBudget) {
  expectRefusal({"--memory", "1MiB"}, 1, "for a FITS file");
  folder.write("padded.fits", test::readFile(path("preproc-a.fits")) + std::string(2880 * 4000, '\0'));
  ASSERT_EQ(test::runProgram({"gzip", path("padded.fits")}).status, 0);
  expectRefusal({"-i", path("padded.fits.gz"), "--memory", "8MiB"}, 1, "for a gzipped file");
  frameOf({"-i", path("padded.fits.gz"), "--memory", "16MiB"});
}

TEST_F(Spex, NoticesATruncationAnywhere) {
  for (const bool isPsf : {false, true}) {
    const std::string whole = test::readFile(path(isPsf ? "psf.fits" : "preproc-a.fits"));
    for (std::size_t size = whole.size() - 1; size > 1000; size -= 997) {
      const auto cut = folder.write("cut.fits", whole.substr(0, size));
      EXPECT_THAT([&] { isPsf ? void(readPsf(cut)) : void(ImageFile(cut).fibermap(0, 3)); },
                  testing::ThrowsMessage<Error>(HasSubstr(size % 2880 == 0 ? "cut.fits" : "truncated")))
          << size;
    }
  }
}

TEST_F(Spex, EveryOptionOfTheMethodChangesTheFrameAndNoOtherDoes) {
  const std::string standard = dataOf(frameOf({}));
  for (const Words& option : {Words{"--nsubbundles", "3"},
                              {"--bundlesize", "1"},
                              {"--nwavestep", "19"},
                              {"--wavepad", "8"},
                              {"--wavepad-frac", "0"},
                              {"--pixpad-frac", "0.5"},
                              {"-r", "0.01"},
                              {"--psferr", "0.1"},
                              {"--pixmask-fraction"},
                              {"-w", "6000,6000,0.8"}}) {
    EXPECT_FALSE(dataOf(frameOf(option)) == standard) << option[0];
  }
  EXPECT_TRUE(dataOf(frameOf({"--use-gpu", "--mpi", "--async-io", "--ranks-per-bundle", "2", "--loglevel", "ERROR",
                              "--wavepad", "8", "--wavepad-frac", "0.6", "--psferr", "0.01", "--threads", "1"})) ==
              standard);
}

TEST_F(Spex, TakesThePsfsRangeByDefaultAndWorksThroughALink) {
  std::filesystem::create_symlink(test::binDirectory() / "penstock", path("spex"));
  const auto run =
      test::runProgram({path("spex"), "--input=" + path("preproc-a.fits"), "--psf", path("psf.fits"), "-o",
                        path("frame.fits"), "-n3", "--bundlesize", "3", "--nsubbundles", "1", "--backend", "cpu"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("past the top or the bottom"));
  const std::vector<double> wavelengths = readHdu(path("frame.fits"), "WAVELENGTH");
  EXPECT_EQ(wavelengths.front(), psf.format.shape.least);
  EXPECT_NEAR(wavelengths.back(), psf.format.shape.most, 0.4);
  const std::vector<double> mask = readHdu(path("frame.fits"), "MASK");
  EXPECT_THAT((std::array{mask.at(49), mask.at(50), mask.at(99), mask.at(100)}), testing::ElementsAre(1, 0, 0, 1));
}

TEST_F(Spex, DrawsAReport) {
  std::filesystem::copy(path("preproc-a.fits"), path("<b>.fits"));
  frameOf({"-i", path("<b>.fits"), "--report", path("page.html")});
  const std::string page = test::readFile(path("page.html"));
  EXPECT_THAT(page,
              testing::AllOf(HasSubstr("Fibre 2"), HasSubstr("alt=\"Residual"), HasSubstr("image/png;base64,iVBOR")));
  EXPECT_THAT(page, testing::Not(HasSubstr("<b>")));
}

TEST_F(Spex, ExtractsWhatSimulateSpectroWrites) {
  Words simulate{"simulate-spectro", path("made"), "-n", "3", "-w", "6000,6030,0.8"};
  ASSERT_EQ(test::runPenstock(simulate).status, 0);
  EXPECT_THAT(test::runPenstock(simulate).err, HasSubstr("--overwrite"));
  simulate.emplace_back("--overwrite");
  EXPECT_EQ(test::runPenstock(simulate).status, 0);
  simulate.insert(simulate.end(), {"-p", path("made/psf-sim.fits")});
  EXPECT_THAT(test::runPenstock(simulate).err, HasSubstr("cannot also write it"));
  frameOf({"-i", path("made/preproc-sim.fits"), "-p", path("made/psf-sim.fits")});
  EXPECT_THAT(readHdu(path("frame.fits"), "FLUX"), testing::Each(testing::Gt(10)));
}

}  // namespace
}  // namespace penstock::spectro
