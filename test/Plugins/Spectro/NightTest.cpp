#include "test/Plugins/Spectro/SpexFixture.h"

namespace penstock::spectro {
namespace {

class Night : public Spex {
 protected:
  // Three images, of which the second has another PSF and range.
  Night() {
    const Scene other({3, {4000, 4020, 0.8}, 6, 4, 2}, patching, 2);
    writeFits(folder, "preproc-b.fits", encodeImage(other.exposure.header, other.exposure.pixels));
    writeFits(folder, "psf-b.fits", encodePsf(other.psf));
    writeFits(folder, "c.fits", encodeImage(exposure.header, exposure.pixels));
    folder.write("night.toml", fmt::format(R"(include = ['{}']
[source]
images = ["preproc-a.fits", "preproc-b.fits", "c.fits"]
psfs = ["psf.fits", "psf-b.fits", "psf.fits"]
wavelengths = [[6000, 6030, 0.8], [4000, 4020, 0.8], [6000, 6030, 0.8]]
nspec = 3
bundlesize = 3
nsubbundles = 1
nwavestep = 20
usable_bits = 0  # as for spex
[outputs.frames]
directory = "out"
)",
                                           (test::sourceDirectory() / "jobs/spectro-night.toml").string()));
  }

  Words nightCommand(const Words& more = {}) const {
    Words words{test::binDirectory() / "penstock", "run", path("night.toml"), "--backend", "cpu"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  void expectWritten(int files, const Words& more = {}) const {
    const auto run = test::runProgram(nightCommand(more));
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, HasSubstr(fmt::format("files written: {}", files)));
  }

  void expectNightRefused(const Words& more, const std::string& cause) const {
    const auto run = test::runProgram(nightCommand(more));
    EXPECT_EQ(run.status, 2) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }

  Words report(const std::string& name) const {
    Words words;
    for (const std::string& key :
         Words{"type=SpectroReport", "image=source", "spectra=spectra", "model=model", "path=" + path(name)})
      words.insert(words.end(), {"--set", "outputs.page." + key});
    return words;
  }
};

TEST_F(Night, LeavesABadFrameUndoneAndThenOnlyDoesThatOne) {
  std::filesystem::rename(path("psf-b.fits"), path("aside"));
  const auto first = test::runProgram(nightCommand());
  EXPECT_EQ(first.status, 3) << first.err;
  EXPECT_THAT(first.out,
              testing::AllOf(HasSubstr("psf-b.fits"), HasSubstr("frame-b.fits"), HasSubstr("files written: 2")));
  EXPECT_TRUE(test::readFile(path("out/frame-a.fits")) == frameOf({}));
  EXPECT_TRUE(test::readFile(path("out/frame-c.fits")) == frameOf({}));
  EXPECT_FALSE(std::filesystem::exists(path("out/frame-b.fits")));
  EXPECT_EQ(test::runProgram(nightCommand()).status, 3);

  std::filesystem::rename(path("aside"), path("psf-b.fits"));
  expectWritten(1);
  EXPECT_TRUE(test::readFile(path("out/frame-b.fits")) ==
              frameOf({"-i", path("preproc-b.fits"), "-p", path("psf-b.fits"), "-w", "4000,4020,0.8"}));
  expectWritten(0);
  expectWritten(3, {"--overwrite"});
}

TEST_F(Night, AMissingInputOfAFinishedFrameFailsOnlyThatFrame) {
  expectWritten(3);
  const std::string old = test::readFile(path("out/frame-b.fits"));
  for (const char* input : {"preproc-b.fits", "psf-b.fits"}) {
    std::filesystem::remove(path("out/frame-c.fits"));
    std::filesystem::rename(path(input), path("aside"));
    const auto run = test::runProgram(nightCommand());
    EXPECT_EQ(run.status, 3) << run.err;
    EXPECT_THAT(run.out, testing::AllOf(HasSubstr(input), HasSubstr("files written: 1")));
    EXPECT_TRUE(test::readFile(path("out/frame-b.fits")) == old);
    std::filesystem::rename(path("aside"), path(input));
    expectWritten(0);
  }
}

TEST_F(Night, TakesPatternsAndGivesThePipelinesNames) {
  std::filesystem::copy(path("psf.fits"), path("psf-a.fits"));
  const Words keys{"--set", "source.images=" + path("preproc-*.fits"),
                   "--set", "source.psfs=" + path("psf-*.fits"),
                   "--set", "source.wavelengths=[[6000, 6030, 0.8], [4000, 4020, 0.8]]",
                   "--set", "outputs.frames.suffix=-no-badcolumn-mask.fits.gz"};
  expectWritten(2, keys);
  expectWritten(0, keys);
  expectWritten(3);
  for (const std::string frame : {"out/frame-a", "out/frame-b"}) {
    const std::string packed = path(frame + "-no-badcolumn-mask.fits.gz");
    EXPECT_TRUE(test::readFile(packed).starts_with("\x1f\x8b"));
    EXPECT_EQ(readHdu(packed, "FLUX"), readHdu(path(frame + ".fits"), "FLUX"));
  }
}

TEST_F(Night, KeepsItsFramesWhenImagesOrOutputsAreAddedOrFilesMove) {
  expectWritten(1, {"--set", "source.images=" + path("c.fits"), "--set", "source.psfs=" + path("psf.fits"), "--set",
                    "source.wavelengths=[[6000, 6030, 0.8]]"});
  expectWritten(2);
  std::filesystem::create_directory(path("elsewhere"));
  std::filesystem::copy(path("c.fits"), path("elsewhere/c.fits"));
  expectWritten(0, {"--threads", "1", "--set", "process.on_error=stop", "--set",
                    fmt::format("source.images=['{}', '{}', '{}']", path("elsewhere/c.fits"), path("preproc-b.fits"),
                                path("preproc-a.fits"))});

  Words models;
  for (const std::string& key : Words{"type=SpectroFileOutput", "contents=model_file", "directory=" + path("out")})
    models.insert(models.end(), {"--set", "outputs.models." + key});
  expectNightRefused(models, "two outputs");
  models.insert(models.end(), {"--set", "outputs.models.prefix=model-"});
  expectWritten(0, models);
  EXPECT_EQ(readHdu(path("out/model-c.fits"), "MODEL").size(), exposure.pixels.size);
  EXPECT_THAT(test::runProgram(nightCommand(models)).out, testing::Not(HasSubstr("files written: 3")));
}

TEST_F(Night, NeverKeepsAFrameOfOtherKeysOrFiles) {
  expectWritten(3);
  for (const char* key :
       {"modules.spectra.regularize=0.1", "modules.spectra.psferr=0.04", "source.nwavestep=19",
        "modules.frame.pixmask_fraction=true", "source.wavelengths=[[6000, 6020, 0.8]]", "source.nsubbundles=3",
        "source.wavepad=8", "source.pixpad_frac=0.5", "source.usable_bits=256", "modules.frame.format=desispec"}) {
    expectNightRefused({"--set", key}, "cannot resume");
  }
  exposure.pixels.value[exposure.header.size.at(30, 70)] += 100;
  save();
  expectNightRefused({}, "image = ");
  expectWritten(1, {"--resume", "--overwrite"});
  EXPECT_TRUE(test::readFile(path("out/frame-a.fits")) == frameOf({}));
  psf.coefficients[psf.format.firstCoefficient(0, sigmaX)] += 0.01;
  save();
  expectNightRefused({}, "psf = ");
  expectWritten(2, {"--resume", "--overwrite"});
}

TEST_F(Night, NeverKeepsADamagedFrame) {
  expectWritten(3);
  const std::string whole = test::readFile(path("out/frame-a.fits"));
  std::mt19937 random(5);
  for (std::size_t block = 0; block < whole.size(); block += 2880) {
    std::string flipped = whole;
    flipped[block + random() % 2880] ^= 4;
    for (const std::string& damaged : {flipped, whole.substr(0, block)}) {
      folder.write("out/frame-a.fits", damaged);
      expectNightRefused({}, "cannot resume");
    }
  }
}

TEST_F(Night, FailsAndCommitsNoMoreOnceAnInputIsCutOrChanged) {
  for (const bool isCut : {true, false}) {
    std::filesystem::remove_all(path("out"));
    const std::string whole = test::readFile(path("preproc-a.fits"));
    folder.write("c.fits", whole);
    JobFile file = JobFile::read(path("night.toml"));
    for (const auto& [key, value] : {std::pair("backend", "cpu"), {"streams", "1"}, {"batch", "1"}})
      file.setFromText(std::string("process.") + key, value, "the test");
    Job job(std::move(file), {.batches = {"spectra"}});
    job.start();
    // In one step: a file that is written anew is empty for a moment, and the first frame's writer may look then.
    if (const auto holdsTheSourceBack = job.next())
      std::filesystem::resize_file(path("c.fits"), isCut ? 5000 : whole.size() + fitsBlock);
    EXPECT_THAT(
        [&] {
          while (job.next()) {
          }
          job.wait();
        },
        testing::ThrowsMessage<Error>(testing::AllOf(HasSubstr("c.fits"), HasSubstr(isCut ? "cut short" : "changed"))));
    EXPECT_FALSE(std::filesystem::exists(path("out/frame-c.fits")));
  }
}

TEST_F(Night, GivesEachImageItsOwnBarycentricGrid) {
  for (const auto& [name, ra] : {std::pair("preproc-a.fits", 0), {"c.fits", 180}}) {
    exposure.header.cards = {fmt::format("RA      = {}", ra), "DEC     = 20", "MJD     = 58600.1"};
    writeFits(folder, name, encodeImage(exposure.header, exposure.pixels));
  }
  const auto run = test::runProgram(nightCommand({"--set", "source.barycentric_correction=true"}));
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, HasSubstr("preproc-b.fits', HDU IMAGE: the barycentric correction needs"));
  const std::string alone = frameOf({"-i", path("c.fits"), "--set", "source.barycentric_correction=true"});
  EXPECT_TRUE(test::readFile(path("out/frame-c.fits")) == alone);
  EXPECT_NE(readHdu(path("out/frame-a.fits"), "FLUX"), readHdu(path("out/frame-c.fits"), "FLUX"));
}

TEST_F(Night, ReplacesNothingUnasked) {
  expectNightRefused(
      {"--overwrite", "--set", "outputs.frames.directory=" + path("."), "--set", "outputs.frames.prefix=preproc-"},
      "cannot also write it");
  expectNightRefused({"--set", "source.images=['x/a.fits', 'y/a.fits.gz', 'b.fits']"}, "two images would give");
  expectWritten(3);
  expectNightRefused({"--set", "process.resume=false"}, "--overwrite");
}

TEST_F(Night, ShardsGiveTheSameFramesAndTheirReportsMerge) {
  Words whole = report("whole.html");
  whole.insert(whole.end(), {"--threads", "3", "--set", "outputs.frames.directory=" + path("whole")});
  expectWritten(3, whole);
  Words merge{"merge", "-o", path("page.html")};
  for (const int shard : {3, 1, 0, 2}) {
    Words part = report("page.html");
    part.insert(part.end(), {"--shard", fmt::format("{}/4", shard), "--threads", "1", "--set", "process.resume=false"});
    expectWritten(shard < 3 ? 1 : 0, part);
    merge.push_back(path(fmt::format("page.shard-{}-of-4.html", shard)));
  }
  const auto merged = test::runPenstock(merge);
  ASSERT_EQ(merged.status, 0) << merged.err;
  EXPECT_TRUE(test::readFile(path("page.html")) == test::readFile(path("whole.html")));
  for (const std::string name : {"/frame-a.fits", "/frame-b.fits", "/frame-c.fits"})
    EXPECT_TRUE(test::readFile(path("out" + name)) == test::readFile(path("whole" + name))) << name;
}

TEST_F(Night, WritesEachFrameOnceUnderMpi) {
  if (!test::haveMpi()) GTEST_SKIP() << "needs MPI";
  const std::string alone = frameOf({});
  std::filesystem::remove(path("frame.fits"));
  const auto one = test::runProgram(test::underMpirun(2, spexCommand({"--mpi", "--report", path("page.html")})));
  EXPECT_THAT(one.out, HasSubstr("files written: 1")) << one.err;
  EXPECT_TRUE(test::readFile(path("frame.fits")) == alone);
  EXPECT_THAT(test::readFile(path("page.html")), HasSubstr("Fibre 2"));

  const auto night = test::runProgram(test::underMpirun(2, nightCommand()));
  EXPECT_THAT(night.out, HasSubstr("files written: 3")) << night.err;
  EXPECT_TRUE(test::readFile(path("out/frame-c.fits")) == alone);
  EXPECT_THAT(test::runProgram(test::underMpirun(2, nightCommand())).out, HasSubstr("files written: 0"));
}

}  // namespace
}  // namespace penstock::spectro
