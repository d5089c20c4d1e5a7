#include <fmt/format.h>
#include <fmt/ranges.h>

#include "DataFormats/WholeTracks.h"
#include "Framework/Random.h"
#include "Plugins/Tracking/Detector/Detector.h"
#include "test/Plugins/Tracking/TrackingJobs.h"

namespace penstock::tracking {
namespace {

using testing::HasSubstr;

const std::vector<std::string> allResults{"tracks", "fits", "vertices"};

void expectEachHitOnOneTrackAtMost(const test::StoredEvent& event) {
  const auto tracks = event.get<WholeTracks>();
  const auto links = event.get<HitLinks>();
  std::vector<std::int32_t> owners(links.size, noRow);
  for (std::size_t row = 0; row < tracks.size; ++row) {
    ASSERT_GE(tracks.layers[row], 3);
    ASSERT_GE(tracks.hit_count[row], tracks.layers[row]);
    ASSERT_TRUE(row == 0 || tracks.hits[row - 1][0] < tracks.hits[row][0]);
    ASSERT_EQ(std::ranges::count(tracks.hits[row], noRow), mostWholeTrackHits - tracks.hit_count[row]);
    for (const std::int32_t hit : std::span(tracks.hits[row], tracks.hit_count[row])) {
      ASSERT_EQ(std::exchange(owners.at(hit), static_cast<std::int32_t>(row)), noRow);
    }
  }
  EXPECT_TRUE(std::equal(owners.begin(), owners.end(), links.track));
}

Settings someEvents(std::uint64_t seed) {
  Random random(seed, 0);
  return {fmt::format("source.seed={}", seed), fmt::format("source.pileup={}", random.below(25)),
          fmt::format("source.noise_hits={}", random.below(5000)),
          fmt::format("source.secondaries={}", random.uniform(0, 0.5))};
}

Settings operator+(Settings left, const Settings& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

class WholeTrackJob : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }

  static Settings onBackend(const Settings& settings) { return Settings{"process.backend=" + GetParam()} + settings; }
  static std::map<std::string, double> measure(const Settings& settings) {
    return performanceOf("tracking-performance.toml", onBackend(settings));
  }

  test::TempDirectory folder_;
};

TEST_P(WholeTrackJob, FindsTheParticlesAndGivesRightPulls) {
  const auto figures = measure({"process.events=4"});
  EXPECT_GT(figures.at("efficiency"), 0.995);
  EXPECT_LT(figures.at("fake_rate"), 0.002);
  EXPECT_LT(figures.at("duplicate_rate"), 0.002);
  EXPECT_GT(figures.at("vertex_efficiency"), 0.75);
  for (const std::string parameter : {"phi", "tip", "q_over_pt", "cot_theta", "zip"}) {
    EXPECT_NEAR(figures.at("pull_width_" + parameter), 1, 0.05) << parameter;
    EXPECT_LT(figures.at("pull_outliers_" + parameter), 0.002) << parameter;
  }
}

TEST_P(WholeTrackJob, PutsEachHitOnOneTrackAtMost) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    for (const test::StoredEvent& event : reconstruct({"tracks"}, onBackend(someEvents(seed))).events) {
      EXPECT_GT(event.get<WholeTracks>().size, 20);
      expectEachHitOnOneTrackAtMost(event);
    }
  }
}

TEST_P(WholeTrackJob, GivesTheBytesOfTheCpuAtAnyThreadsBatchAndRoom) {
  const Settings little{"modules.tracks.connection_room=10", "modules.tracks.candidate_room=10",
                        "modules.tracks.track_room=10", "process.batch=3", "process.streams=1"};
  for (std::uint64_t seed = 4; seed <= 5; ++seed) {
    const Settings events = someEvents(seed) + Settings{"process.events=5"};
    const test::Collected reference = reconstruct(allResults, events + Settings{"process.threads=1"});
    const Settings other = seed % 2 == 0 ? little : Settings{"process.batch=2", "process.threads=3"};
    EXPECT_EQ(test::firstDifference(reference, reconstruct(allResults, onBackend(events + other))), "");
  }
}

TEST_P(WholeTrackJob, MakesHardlyAnyTracksOfNoiseAndNoneOfNothing) {
  for (const int hits : {0, 5000}) {
    const Settings noise{"source.min_pt=1000", fmt::format("source.noise_hits={}", hits)};
    for (const test::StoredEvent& event : reconstruct(allResults, onBackend(noise)).events) {
      EXPECT_LE(event.get<WholeTracks>().size, hits / 250);
    }
  }
}

TEST_P(WholeTrackJob, AnEventBeyondALimitFails) {
  for (const std::string limit : {"max_connections", "max_combinations"}) {
    const Settings settings{"process.events=2", "source.pileup=10", fmt::format("modules.tracks.{}=20", limit)};
    EXPECT_THAT(test::failureOf(shippedJob("tracking.toml"), onBackend(settings)), HasSubstr("too many combinations"));
  }
}

TEST_P(WholeTrackJob, AlignmentMendsWhatMovedModulesSpoil) {
  Random random(1, 0);
  std::string table = "volume_id,layer_id,module_id,dx,dy,dz,live\n";
  for (const DescribedModule& module : readDescription(exampleDetector()).modules) {
    table += fmt::format("{},{},{},{},{},{},{}\n", module.layer.volume, module.layer.layer, module.id,
                         random.normal(0.1), random.normal(0.1), random.normal(0.1), random.below(50) == 0 ? 0 : 1);
  }
  const std::string path = folder_.write("alignment.csv", table);
  const Settings moved{"process.events=3", "source.pileup=20", "source.misalignment=" + path};
  EXPECT_GT(measure(moved).at("pull_width_tip"), 1.3);
  const auto mended =
      measure(moved + Settings{"conditions.aligned.type=TrackingAlignment", "conditions.aligned.path=" + path});
  EXPECT_NEAR(mended.at("pull_width_tip"), 1, 0.08);
  EXPECT_GT(mended.at("efficiency"), 0.98);
}

TEST_P(WholeTrackJob, VerticesFollowAWideBeamAndCoarseModules) {
  struct Case {
    double beamWidth;
    double pitchInZ;
    double leastEfficiency;
  };
  for (const Case each : {Case{0.003, 0.006, 0.9}, Case{0.05, 0.006, 0.7}, Case{0.003, 0.25, 0.7}}) {
    SCOPED_TRACE(fmt::format("width {}, pitch {}", each.beamWidth, each.pitchInZ));
    const test::TempDirectory folder;
    const std::string detector = folder.write("detector.toml", barrelsInCm(each.beamWidth, each.pitchInZ));
    const std::string events = folder.path() / "events";
    const std::string tuning = folder.path() / "tuning.toml";
    expectSuccess({"simulate-hits", events, "--detector", detector, "--pileup=10", "--events=2"});
    expectSuccess({"tune", events, "--detector", detector, "-o", tuning});
    const Settings settings{"source.pileup=5", "source.detector=" + detector, "source.tuning=" + tuning};
    const auto figures = measure(settings + Settings{"process.events=30"});
    EXPECT_GT(figures.at("vertex_efficiency"), each.leastEfficiency);
    EXPECT_LT(figures.at("vertex_duplicate_rate"), 0.04);
    EXPECT_NEAR(figures.at("pull_width_vertex_z"), 1, 0.2);
    EXPECT_EQ(test::firstDifference(reconstruct(allResults, settings), reconstruct(allResults, onBackend(settings))),
              "");
  }
}

TEST(WholeTrackVertices, WarnIfNoTrackCanFoundOne) {
  EXPECT_THAT(reconstruct({"vertices"}).summary.warnings, testing::IsEmpty());
  const Summary summary = reconstruct({"vertices"}, {"modules.vertices.max_seed_error=1e-5"}).summary;
  EXPECT_THAT(summary.warnings.at(0).message, HasSubstr("raise max_seed_error"));
}

TEST_P(WholeTrackJob, TakesAMillionHits) {
  const std::string tuning = test::readFile(exampleTuning());
  const std::string firstPass = folder_.write("tuning.toml", tuning.substr(0, tuning.find("[passes.2]")));
  const test::Collected run = reconstruct(
      {"tracks"}, onBackend({"process.events=1", "source.noise_hits=1010000", "source.tuning=" + firstPass}));
  EXPECT_GT(run.events[0].get<HitLinks>().size, 1'000'000);
  EXPECT_GT(run.events[0].get<WholeTracks>().size, 20);
  expectEachHitOnOneTrackAtMost(run.events[0]);
}

TEST_P(WholeTrackJob, TakesHundredsOfLayersAndFillsATrack) {
  std::vector<int> radii;
  std::vector<int> diskPlaces;
  for (int layer = 0; layer < 40; ++layer) radii.push_back(40 + 10 * layer);
  for (int disk = 0; disk < 220; ++disk) diskPlaces.push_back((disk % 2 == 0 ? 1 : -1) * (620 + 5 * disk));
  const std::string modules = "module_size = [20, 50]\npitch = [0.05, 0.05]\nradiation_lengths = 0.002";
  const std::string detector = folder_.write(
      "large.toml",
      fmt::format("format = 1\ndetector.unit = 'mm'\nfield.bz = 1\nbeam = {{ width = 0.01, length = 20 }}\n"
                  "material.energy_loss = 0.036\n"
                  "[barrels.all]\nvolume = 1\nradii = [{1}]\nhalf_length = 600\n{0}\n"
                  "[disks.all]\nvolume = 2\nz = [{2}]\nradii = [40, 250]\n{0}\n",
                  modules, fmt::join(radii, ", "), fmt::join(diskPlaces, ", ")));
  const Detector shape(readDescription(detector), {});
  ASSERT_GT(shape.layers.size(), 256);
  ASSERT_GT(shape.modules.size(), 100'000);

  const std::string events = folder_.path() / "events";
  const std::string tuning = folder_.path() / "tuning.toml";
  expectSuccess({"simulate-hits", events, "--detector", detector, "--pileup=3", "--events=1"});
  expectSuccess({"tune", events, "--detector", detector, "-o", tuning});
  const Settings settings{"process.events=1", "source.pileup=3", "source.detector=" + detector,
                          "source.tuning=" + tuning};
  EXPECT_GT(measure(settings).at("efficiency"), 0.97);
  const test::Collected run = reconstruct({"tracks"}, onBackend(settings));
  const auto tracks = run.events[0].get<WholeTracks>();
  EXPECT_GT(std::count(tracks.hit_count, tracks.hit_count + tracks.size, mostWholeTrackHits), 20);
  expectEachHitOnOneTrackAtMost(run.events[0]);
}

INSTANTIATE_TEST_SUITE_P(, WholeTrackJob, testing::Values("cpu", "cuda"), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace penstock::tracking
