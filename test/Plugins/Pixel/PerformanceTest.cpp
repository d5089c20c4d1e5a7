#include <map>

#include "DataFormats/Clusters.h"
#include "DataFormats/Digis.h"
#include "DataFormats/Tracks.h"
#include "Framework/Buffer.h"
#include "Framework/Error.h"
#include "Framework/Job.h"
#include "Plugins/Tracking/Performance/Histograms.h"
#include "Plugins/Tracking/Performance/JudgedEvent.h"
#include "test/Support/Environment.h"

namespace penstock::pixel::performance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tracking::performance::Pulls;

struct Measured {
  std::map<std::string, std::string> results;
  std::map<std::string, Measurement> measurements;
  std::string page;

  double operator[](const std::string& key) const { return std::stod(results.at(key)); }
};

Measured measure(const std::vector<std::pair<std::string, std::string>>& settings,
                 const std::string& name = "pixel-performance.toml") {
  const test::TempDirectory folder;
  JobFile job = JobFile::read(test::sourceDirectory() / "jobs" / name);
  job.set("outputs.performance.path", (folder.path() / "page.html").string(), "the test");
  for (const auto& [key, value] : settings) job.setFromText(key, value, "the test");
  Measured measured;
  for (const Summary::Module& module : runJob(job).modules) {
    if (module.label != "performance") continue;
    measured.results.insert(module.results.begin(), module.results.end());
    measured.measurements = module.measurements;
  }
  measured.page = test::readFile(folder.path() / "page.html");
  return measured;
}

TEST(PixelPerformance, MeetsItsTargetsAtPileUp50) {
  const Measured measured = measure({{"process.events", "16"}});
  EXPECT_GT(measured["efficiency"], 0.975);
  EXPECT_GT(measured["three_layer_efficiency"], 0.96);
  EXPECT_LT(measured["fake_rate"], 0.025);
  EXPECT_LT(measured["fake_rate_above_1_gev"], 0.025);
  EXPECT_LT(measured["fake_rate_above_10_gev"], 0.15);
  for (const std::string quantity : {"phi", "tip", "q_over_pt", "cot_theta", "zip", "vertex_z", "hit_x", "hit_y"}) {
    EXPECT_NEAR(measured["pull_width_" + quantity], 1, quantity.starts_with("hit") ? 0.2 : 0.12) << quantity;
    EXPECT_LT(measured["pull_outliers_" + quantity], 0.005) << quantity;
  }
  EXPECT_GT(measured["vertex_efficiency"], 0.87);
  EXPECT_LT(measured["vertex_fake_rate"], 0.04);
  EXPECT_LT(measured["vertex_duplicate_rate"], 0.03);
  EXPECT_NEAR(measured.measurements.at("efficiency").value, measured["efficiency"], 1e-4);
  EXPECT_NEAR(measured.measurements.at("efficiency").error, 0.002, 0.001);
  for (const char* text :
       {"simplified simulation", "Efficiency for primaries", "Pull of zip", "source.dead_modules = 0.02"}) {
    EXPECT_THAT(measured.page, HasSubstr(text));
  }
}

TEST(PixelPerformance, MeetsItsTargetsAtPileUp200) {
  const Measured measured = measure({{"process.events", "2"}, {"source.pileup", "200"}});
  EXPECT_GT(measured["efficiency"], 0.945);
  EXPECT_LT(measured["fake_rate_above_1_gev"], 0.15);
}

// With no scattering, the errors of phi and tip are those of the hits, carried through the Jacobian.
TEST(PixelPerformance, PullsAreRightWithoutMaterial) {
  const Measured measured = measure({{"process.events", "6"},
                                     {"source.pileup", "20"},
                                     {"source.material_scale", "0"},
                                     {"modules.tracks.layer_radiation_lengths", "[0]"},
                                     {"modules.tracks.radiation_lengths_per_cm", "1e-9"}});
  for (const std::string quantity : {"phi", "tip", "q_over_pt"})
    EXPECT_NEAR(measured["pull_width_" + quantity], 1, 0.12) << quantity;
}

TEST(PixelPerformance, AMissingHitCountsOnlyOnAModuleThatIsKnownToLive) {
  const auto knowing = [](const char* deadShare) {
    return measure({{"process.events", "4"},
                    {"source.pileup", "30"},
                    {"source.dead_modules", "0.2"},
                    {"conditions.all.type", "PixelSimulatedConditions"},
                    {"conditions.all.dead_modules", deadShare}});
  };
  const Measured right = knowing("0.2");
  const Measured allLive = knowing("0");
  EXPECT_GT(right["three_layer_efficiency"], allLive["three_layer_efficiency"] + 0.02);
  EXPECT_GT(right["fake_rate"], allLive["fake_rate"]);
}

TEST(PixelPerformance, SurvivesABeamThatIsWiderThanItKnows) {
  EXPECT_GT(measure({{"process.events", "4"}, {"source.beam_width", "0.02"}})["efficiency"], 0.95);
}

TEST(PixelPerformance, OverlaysTheFindersOfAScan) {
  const std::vector<std::pair<std::string, std::string>> small{{"process.events", "3"}, {"source.pileup", "30"}};
  const Measured scan = measure(small, "pixel-scan.toml");
  EXPECT_EQ(scan["fake_rate"], measure(small)["fake_rate"]);
  EXPECT_LT(scan["tighter.mean_loose_tracks"], scan["mean_loose_tracks"]);
  EXPECT_GT(scan["looser.mean_loose_tracks"], scan["mean_loose_tracks"]);
  EXPECT_GT(scan["cuts_alone.fake_rate"], 0.1);
  EXPECT_GT(scan["tighter.vertex_efficiency"], 0.5);
  EXPECT_FALSE(scan.results.contains("looser.vertex_efficiency"));
  EXPECT_THAT(scan.page, testing::AllOf(HasSubstr(">default<"), HasSubstr(">cuts_alone<")));
  EXPECT_THROW(measure({{"outputs.performance.others", "['vertices']"}}), UsageError);
}

TEST(PixelPerformance, NoticesMaterialThatTheFitDoesNotKnowOf) {
  const Measured measured = measure({{"process.events", "4"}, {"source.pileup", "20"}, {"source.material_scale", "5"}});
  EXPECT_GT(measured["pull_width_q_over_pt"], 1.4);
}

TEST(PixelPerformance, NoticesLostTracks) {
  const Measured measured =
      measure({{"process.events", "4"}, {"source.pileup", "20"}, {"modules.tracks.doublet_min_pt", "3"}});
  EXPECT_LT(measured["efficiency"], 0.5);
}

TEST(PixelPerformance, NoticesDuplicates) {
  const Measured measured =
      measure({{"process.events", "4"}, {"modules.tracks.fishbone_cos2", "1"}, {"modules.tracks.selection", "cuts"}});
  EXPECT_GT(measured["duplicate_rate"], 0.001);
}

TEST(Pulls, KeepOutliersApartAndInSight) {
  Pulls pulls;
  for (const double pull : {-1.0, 0.0, 1.0, 1000.0}) pulls.fill(pull);
  EXPECT_DOUBLE_EQ(pulls.width(), 1);
  EXPECT_EQ(pulls.outliers(), 1);
  EXPECT_NEAR(pulls.widthWithOutliers(), 500, 0.01);
}

TEST(PixelPerformance, GivesNoFigureWithoutEntries) {
  const Measured measured = measure({{"process.events", "0"}});
  EXPECT_EQ(measured.results.at("efficiency"), "none");
  EXPECT_EQ(measured.results.at("pull_width_zip"), "none");
  EXPECT_THAT(measured.page, testing::Not(HasSubstr("nan")));
}

template <class T>
void fillColumn(T* column, std::initializer_list<std::type_identity_t<T>> values) {
  std::ranges::copy(values, column);
}

// Crossings 0 to 3 are those of particle 0, and crossing 4 is that of particle 1. Hit i comes from crossing i, though
// hit 0 has more digis from crossing 4. Hit 5 is noise.
TEST(TruthMatching, AHitIsOfTheParticleWithMostOfItsCharge) {
  test::StoredEvent event;
  event.add<Collisions>("truth", 2);
  event.add<Particles>("truth", 2);
  event.add<Hits>("hits", 6);
  fillColumn(event.add<Crossings>("truth", 5).particle, {0, 0, 0, 0, 1});
  fillColumn(event.add<DigiOrigins>("truth", 8).crossing, {4, 4, 0, 1, 2, 3, 4, noRow});
  fillColumn(event.add<Digis>("digis", 8).charge, {1, 1, 3, 1, 1, 1, 1, 1});
  fillColumn(event.add<DigiLinks>("clusters", 8).cluster, {0, 0, 0, 1, 2, 3, 4, 5});
  const test::Collected truth = test::runModule("PixelTruth", {event});
  const auto origins = truth.events[0].get<tracking::HitOrigins>();
  EXPECT_THAT(std::vector(origins.particle, origins.particle + origins.size), ElementsAre(0, 0, 0, 0, 1, noRow));

  event.add<DigiOrigins>("truth", 7);
  EXPECT_THROW(test::runModule("PixelTruth", {event}), Error);
}

TEST(TruthMatching, ATrackNeedsMoreThanThreeQuartersOfItsHits) {
  test::StoredEvent event;
  const auto origins = event.add<tracking::HitOrigins>("truth", 6);
  fillColumn(origins.particle, {0, 0, 0, 0, 1, noRow});
  std::fill_n(origins.known, origins.size, 1);
  const auto tracks = event.add<Tracks>("tracks", 3);
  fillColumn(tracks.hits[0], {0, 1, 2, 3, 5});
  fillColumn(tracks.hits[1], {0, 1, 2, 4, noRow});
  fillColumn(tracks.hits[2], {0, 1, 2, noRow, noRow});
  const test::Collected matched = test::runModule("PixelTruthMatcher", {event});
  const auto matches = matched.events[0].get<tracking::TrackMatches>();
  EXPECT_THAT(std::vector(matches.particle, matches.particle + matches.size), ElementsAre(0, noRow, 0));
}

TEST(TruthMatching, AVertexNeedsMoreThanHalfOfItsTracks) {
  Buffer<tracking::TrueParticles> particles(1);
  particles.collision[0] = 1;
  const Buffer<Vertices> vertices(2);
  Buffer<Tracks> tracks(1);
  fillColumn(tracks.hits[0], {noRow, noRow, noRow, noRow, noRow});
  const Buffer<Collisions> collisions(2);
  tracking::performance::JudgedEvent event{collisions, particles, {0, 0, 0}};
  event.vertices = ConstView<Vertices>(vertices);
  for (const auto& [particle, vertex] : {std::pair{0, 0}, {noRow, 1}, {0, 1}}) {
    event.tracks.emplace_back(ConstView<Tracks>(tracks), 0, tracks.hits[0], particle, vertex);
  }
  EXPECT_THAT(event.collisionsOfVertices(), ElementsAre(1, noRow));
}

}  // namespace
}  // namespace penstock::pixel::performance
