// From tables of hits and truth to a tuning, an answer and a report, by the commands that a user types.

#include <fmt/format.h>

#include "Plugins/Tracking/Events/EventFiles.h"
#include "Plugins/Tracking/Kalman/Helix.h"
#include "Plugins/Tracking/Tuning/Tuning.h"
#include "test/Plugins/Tracking/TrackingJobs.h"

namespace penstock::tracking {
namespace {

// Two events of the example detector, with a table of its modules that tells nothing of the field or the material.
class EventTables : public testing::Test {
 protected:
  void SetUp() override {
    expectSuccess({"simulate-hits", events_, "--detector", exampleDetector(), "--events=2", "--pileup=25"});
  }

  void tune(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"tune", events_, "--detector", modules_, "-o", tuning_, "--events=1"});
    expectSuccess(flags);
  }

  test::ProgramRun answer(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"trackml", events_, "--detector", modules_, "--tuning", tuning_, "-o", answer_});
    return test::runPenstock(flags);
  }

  void expectGoodTracksInSecondEvent() const {
    const auto figures =
        performanceOf("tracking-files.toml", {"source.path=" + events_ + "/event000000001-hits.csv",
                                              "source.detector=" + modules_, "source.tuning=" + tuning_});
    EXPECT_GT(figures.at("efficiency"), 0.98);
    EXPECT_LT(figures.at("fake_rate"), 0.01);
    EXPECT_NEAR(figures.at("pull_width_q_over_pt"), 1, 0.2);
  }

  test::TempDirectory folder_;
  std::string events_ = folder_.path() / "events";
  std::string modules_ = events_ + "/detectors.csv";
  std::string tuning_ = folder_.path() / "tuning.toml";
  std::string answer_ = folder_.path() / "answer.csv";
};

TEST_F(EventTables, TuningLearnsTheDetectorEvenIfOnlyThePixelsHaveTruth) {
  Detector detector(readDescription(modules_), {});
  const EventFiles files = listEvents({events_}, true).front();
  EventData event = readHits(files.hits, detector);
  readTruth(files, detector, event);
  std::string truth = "hit_id,particle_id\n";
  for (std::size_t hit = 0; hit < event.hits.size; ++hit) {
    const std::int32_t particle = event.origins.particle[hit];
    if (detector.layers[detector.modules[event.hits.module[hit]].layer].volume > 2) continue;
    truth += fmt::format("{},{}\n", event.hits.id[hit], particle == noRow ? 0 : event.particles.id[particle]);
  }
  folder_.write("events/event000000000-truth.csv", truth);
  tune();

  detector.complete(Tuning::read(tuning_, detector).learnt);
  EXPECT_NEAR(fieldAt(detector.field[0], 0, 0).z, 2, 0.02);
  EXPECT_NEAR(fieldAt(detector.field[0], 20, 100).z, 1.826, 0.04);
  EXPECT_NEAR(detector.layers[detector.findLayer({3, 1}).value()].radiationLengths, 0.02, 0.006);
  EXPECT_NEAR(detector.setting.beam.length, 5, 2);
  expectGoodTracksInSecondEvent();
}

TEST_F(EventTables, TheAnswerListsEveryHitOnceAndOnlyChosenVolumesHaveTracks) {
  tune({"--volumes=1,2"});
  const test::ProgramRun whole = answer();
  EXPECT_NE(whole.status, 0);
  EXPECT_THAT(whole.err, testing::HasSubstr("give the same volumes as then"));
  EXPECT_FALSE(std::filesystem::exists(answer_));
  const test::ProgramRun chosen = answer({"--volumes=1,2"});
  ASSERT_EQ(chosen.status, 0);

  ASSERT_THAT(test::readFile(answer_), testing::StartsWith("event_id,hit_id,track_id\n"));
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> trackOf;
  CsvTable(answer_, {"hit_id"}).forEachRow([&](const CsvTable::Row& row) {
    EXPECT_TRUE(trackOf.insert({{row.whole(0), row.whole(1)}, row.whole(2)}).second);
  });
  std::size_t listed = 0;
  for (const EventFiles& files : listEvents({events_}, false)) {
    const EventData event = readHits(files.hits, Detector(readDescription(modules_), {1, 2}));
    const auto isOnTrack = [&](std::uint64_t id) { return trackOf.at({files.id, id}) > 0; };
    EXPECT_GT(std::count_if(event.hits.id, event.hits.id + event.hits.size, isOnTrack), event.hits.size * 9 / 10);
    EXPECT_EQ(std::count_if(event.ignored.id, event.ignored.id + event.ignored.size, isOnTrack), 0);
    listed += event.hits.size + event.ignored.size;
  }
  EXPECT_EQ(trackOf.size(), listed);
  EXPECT_THAT(chosen.out, testing::HasSubstr(fmt::format("hits: {} hits", listed)));
}

TEST_F(EventTables, TheClosingLineCountsOnlyParticlesThatTheTruthCanJudge) {
  std::string half = "hit_id,particle_id\n";
  CsvTable(events_ + "/event000000000-truth.csv", {"hit_id"}).forEachRow([&](const CsvTable::Row& row) {
    if (row.whole(0) % 2 == 0) half += fmt::format("{},{}\n", row.whole(0), row.whole(1));
  });
  folder_.write("events/event000000000-truth.csv", half);
  const std::string out =
      test::runPenstock({"tune", events_, "--detector", exampleDetector(), "-o", tuning_, "--events=1"}).out;
  const std::string label = "found_in_these_events: ";
  const std::string counts = out.substr(out.find(label) + label.size());
  EXPECT_GT(std::stod(counts) / std::stod(counts.substr(counts.find("of") + 2)), 0.97);
}

TEST_F(EventTables, TooLittleTruthIsRefusedAndNothingIsWritten) {
  folder_.write("events/event000000000-truth.csv", "hit_id,particle_id\n1,1\n");
  const test::ProgramRun run =
      test::runPenstock({"tune", events_, "--detector", modules_, "-o", tuning_, "--events=1"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, testing::HasSubstr("tuning needs 100"));
  EXPECT_FALSE(std::filesystem::exists(tuning_));
}

TEST_F(EventTables, TheReportWarnsOfTruthInOtherUnitsAndLeavesOutEventsWithNoCollision) {
  const std::string particles = "events/event000000000-particles.csv";
  const CsvTable table(folder_.path() / particles, {"particle_id"});
  std::string scaled = "particle_id,vx,vy,vz,px,py,pz,q\n";
  table.forEachRow([&](const CsvTable::Row& row) {
    scaled += fmt::format("{},0,0,{},{},{},{},{}\n", row.whole(0), row.real(3) / 10, row.real(4) * 1000,
                          row.real(5) * 1000, row.real(6) * 1000, row.real(7));
  });
  const Settings settings{"source.path=" + events_, "source.detector=" + exampleDetector(),
                          "source.tuning=" + exampleTuning()};
  const auto warnings = [&] {
    Settings all = settings;
    all.push_back("outputs.performance.path=" + (folder_.path() / "page.html").string());
    std::string text;
    for (const auto& warning : test::collect(shippedJob("tracking-files.toml"), {"matches"}, all).summary.warnings)
      text += warning.message;
    std::filesystem::remove(folder_.path() / "page.html");
    return text;
  };
  EXPECT_EQ(warnings(), "");
  folder_.write(particles, scaled);
  EXPECT_THAT(warnings(), testing::AllOf(testing::HasSubstr("in GeV"), testing::HasSubstr("detector's unit")));

  folder_.write(particles, "particle_id,vx,vy,vz,px,py,pz,q\n");
  folder_.write("events/event000000000-truth.csv", "hit_id,particle_id\n");
  EXPECT_EQ(performanceOf("tracking-files.toml", settings).at("primary_vertex_efficiency"), 1);
}

TEST(DetectorInCm, ItsTableOfModulesAndItsAlignmentAreInCmForTuningToo) {
  const test::TempDirectory folder;
  const std::string detector = folder.write("detector.toml", barrelsInCm(0.003, 0.006));
  std::string shifts = "layer_id,module_id,dz\n";
  for (const DescribedModule& module : readDescription(detector).modules)
    shifts += fmt::format("{},{},{}\n", module.layer.layer, module.id, module.id % 2 == 0 ? 0.05 : -0.05);
  const std::string alignment = folder.write("alignment.csv", shifts);
  const std::string events = folder.path() / "events";
  const std::string modules = events + "/detectors.csv";
  const std::string tuning = folder.path() / "tuning.toml";
  expectSuccess({"simulate-hits", events, "--detector", detector, "--pileup=10", "--events=2",
                 "--set=source.misalignment=" + alignment});
  expectSuccess({"tune", events, "--detector", modules, "--alignment", alignment, "-o", tuning});

  const Tuning learnt = Tuning::read(tuning, Detector(readDescription(modules), {}));
  EXPECT_NEAR(learnt.centralField, -1.2, 0.03);
  EXPECT_NEAR(learnt.learnt.layers.at({40, 2}).errors.value()[1], 0.006 / std::sqrt(12), 0.0004);
  const std::string inMm =
      folder.write("mm.toml", "format = 1\ndetector = { unit = 'mm', modules = 'events/detectors.csv' }");
  EXPECT_THAT([&] { readDescription(inMm); }, failsWith("unit_in_mm is 10, but the detector is in mm"));
}

TEST_F(EventTables, AFieldOfTheWrongSignIsNamed) {
  std::string text = test::readFile(exampleDetector());
  text.replace(text.find("[[2.0"), 5, "[[-2.0");
  const std::string flipped = folder_.write("flipped.toml", text);
  EXPECT_THAT(test::runPenstock({"tune", events_, "--detector", flipped, "-o", tuning_}).err,
              testing::HasSubstr("check the signs of the field"));
  EXPECT_THAT([&] { Tuning::read(exampleTuning(), Detector(readDescription(flipped), {})); },
              failsWith("central field of 2 T, but the detector has -2 T"));
}

TEST(TuningFile, IsWrittenAsItWasRead) {
  const Detector detector(readDescription(exampleDetector()), {});
  EXPECT_EQ(Tuning::read(exampleTuning(), detector).toToml(), test::readFile(exampleTuning()));
}

TEST(TuningFile, IsRefusedForAnotherDetector) {
  const test::TempDirectory folder;
  std::string text = test::readFile(exampleDetector());
  text.replace(text.find("radii = [35, 70"), 15, "radii = [35, 90");
  const Detector detector(readDescription(folder.write("other.toml", text)), {});
  EXPECT_THAT([&] { Tuning::read(exampleTuning(), detector); }, failsWith("it has layer 1-2 at 7"));
}

TEST(TrackMl, PixelTracksOfTheSecondEventAfterTuningOnTheFirst) {
  SKIP_WITHOUT_SHARED("trackml/challenge");
  const test::TempDirectory folder;
  const std::string events = test::sharedDirectory() / "trackml/challenge";
  const std::string tuning = folder.path() / "tuning.toml";
  expectSuccess(
      {"tune", events, "--detector", events + "/detectors.csv.gz", "--volumes=7,8,9", "--events=1", "-o", tuning});
  const auto figures =
      performanceOf("tracking-files.toml", {"source.path=" + listEvents({events}, true).at(1).hits.string(),
                                            "source.detector=" + events + "/detectors.csv.gz", "source.volumes=[7,8,9]",
                                            "source.tuning=" + tuning});
  EXPECT_GT(figures.at("efficiency"), 0.99);
  EXPECT_LT(figures.at("fake_rate"), 0.008);
  EXPECT_GT(figures.at("mean_tracks"), 7500);
}

}  // namespace
}  // namespace penstock::tracking
