#include <map>

#include "Framework/Buffer.h"
#include "Framework/Error.h"
#include "Framework/Job.h"
#include "Plugins/Pixel/Performance/Histograms.h"
#include "Plugins/Pixel/Performance/TruthMatching.h"
#include "test/Support/Environment.h"

namespace penstock::pixel::performance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Measured {
  std::map<std::string, std::string> results;
  std::string page;

  double operator[](const std::string& key) const { return std::stod(results.at(key)); }
};

Measured measure(const std::vector<std::pair<std::string, std::string>>& settings) {
  const test::TempDirectory folder;
  JobFile job = JobFile::read(test::sourceDirectory() / "jobs/pixel-performance.toml");
  job.set("outputs.performance.path", (folder.path() / "page.html").string(), "the test");
  for (const auto& [key, value] : settings) job.setFromText(key, value, "the test");
  Measured measured;
  for (const Summary::Module& module : runJob(job).modules) {
    if (module.label == "performance") measured.results.insert(module.results.begin(), module.results.end());
  }
  measured.page = test::readFile(folder.path() / "page.html");
  return measured;
}

TEST(PixelPerformance, MeetsItsTargetsAtPileUp50) {
  const Measured measured = measure({{"process.events", "12"}, {"source.pileup", "50"}});
  EXPECT_GT(measured["efficiency"], 0.9);
  for (const std::string quantity : {"q_over_pt", "cot_theta", "zip", "hit_x", "hit_y"}) {
    EXPECT_NEAR(measured["pull_width_" + quantity], 1, 0.2) << quantity;
    EXPECT_LT(measured["pull_outliers_" + quantity], 0.002) << quantity;
  }
  EXPECT_GT(measured["vertex_efficiency"], 0.7);
  for (const char* text : {"simplified simulation", "Efficiency for primaries", "Pull of zip", ">r-z<", ">x-y"}) {
    EXPECT_THAT(measured.page, HasSubstr(text));
  }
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
  const Measured measured = measure({{"process.events", "4"}, {"modules.tracks.fishbone_cos2", "1"}});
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

// Crossings 0 to 3 are those of particle 0, from collision 1; crossing 4 is that of particle 1, from collision 0.
// Hit i comes from crossing i, though hit 0 has more digis from crossing 4. Hit 5 is noise.
TEST(TruthMatching, NeedsTheStatedMajorities) {
  Buffer<Particles> particles(2);
  Buffer<Crossings> crossings(5);
  Buffer<DigiOrigins> origins(8);
  Buffer<Digis> digis(8);
  Buffer<DigiLinks> digiLinks(8);
  Buffer<Tracks> tracks(4);
  Buffer<TrackLinks> trackLinks(4);
  const auto fill = []<class T>(T* column, std::initializer_list<std::type_identity_t<T>> values) {
    std::ranges::copy(values, column);
  };
  fill(particles.collision, {1, 0});
  fill(crossings.particle, {0, 0, 0, 0, 1});
  fill(origins.crossing, {4, 4, 0, 1, 2, 3, 4, noRow});
  fill(digis.charge, {1, 1, 3, 1, 1, 1, 1, 1});
  fill(digiLinks.cluster, {0, 0, 0, 1, 2, 3, 4, 5});
  fill(tracks.hits[0], {0, 1, 2, 3, 5});
  fill(tracks.hits[1], {0, 1, 2, 4, noRow});
  fill(tracks.hits[2], {0, 1, 2, noRow, noRow});
  fill(tracks.hits[3], {1, 2, 3, noRow, noRow});
  fill(tracks.quality, {looseTrack, looseTrack, looseTrack, duplicateTrack});
  fill(trackLinks.vertex, {0, 1, 1, noRow});
  const Buffer<Hits> hits(6);
  const Buffer<Vertices> vertices(2);
  const Reconstruction found{digis, digiLinks, hits, tracks, vertices, trackLinks};

  const Matches matches = match({{}, particles, crossings, origins}, found);
  EXPECT_THAT(matches.crossingOfHit, ElementsAre(0, 1, 2, 3, 4, noRow));
  EXPECT_THAT(matches.particleOfTrack, ElementsAre(0, noRow, 0, noRow));
  EXPECT_THAT(matches.collisionOfVertex, ElementsAre(1, noRow));
  origins.resize(7);
  EXPECT_THROW(match({{}, particles, crossings, origins}, found), Error);
}

}  // namespace
}  // namespace penstock::pixel::performance
