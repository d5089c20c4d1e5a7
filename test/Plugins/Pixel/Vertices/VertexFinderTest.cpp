#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Testing.h"
#include "test/Plugins/Pixel/EachBackend.h"

namespace penstock::pixel {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

struct TestTrack {
  float z;
  float variance = 1.0F / 16384;  // an error of 78 um, whose weight is exact
  float pt = 1;
  std::uint32_t hits = 4;
  std::uint8_t quality = looseTrack;
};
using TestEvent = std::vector<TestTrack>;

test::Collected findVertices(const std::vector<TestEvent>& events, const std::vector<std::string>& overrides) {
  std::vector<test::StoredEvent> given;
  for (const TestEvent& event : events) {
    const View<Tracks> tracks = given.emplace_back().add<Tracks>("tracks", event.size());
    for (std::size_t row = 0; row < tracks.size; ++row) {
      const TestTrack& track = event[row];
      for (std::uint32_t hit = track.hits; hit < mostTrackHits; ++hit) tracks.hits[row][hit] = noRow;
      tracks.quality[row] = track.quality;
      tracks.zip[row] = track.z;
      tracks.pt[row] = track.pt;
      tracks.covariance[row][varianceIndex(4)] = track.variance;
    }
  }
  return test::runModule("PixelVertexFinder", given, overrides);
}

struct Found {
  explicit Found(const test::StoredEvent& event) {
    const ConstView<Vertices> vertices = event.get<Vertices>();
    const ConstView<TrackLinks> trackLinks = event.get<TrackLinks>();
    z.assign(vertices.z, vertices.z + vertices.size);
    weight.assign(vertices.weight, vertices.weight + vertices.size);
    chi2.assign(vertices.chi2, vertices.chi2 + vertices.size);
    sumPt2.assign(vertices.sum_pt2, vertices.sum_pt2 + vertices.size);
    ndof.assign(vertices.ndof, vertices.ndof + vertices.size);
    order.assign(vertices.by_sum_pt2, vertices.by_sum_pt2 + vertices.size);
    links.assign(trackLinks.vertex, trackLinks.vertex + trackLinks.size);
  }

  std::vector<float> z, weight, chi2, sumPt2;
  std::vector<std::int32_t> ndof, order, links;
};

constexpr float step = 1.0F / 128;  // the error of a default TestTrack

// Three tracks, of which the one at `z` - step is the root.
TestEvent triple(float z, float pt = 1) {
  return {{.z = z - step, .pt = pt}, {.z = z, .pt = pt}, {.z = z + step, .pt = pt}};
}

TestEvent joined(const std::vector<TestEvent>& parts) {
  TestEvent all;
  for (const TestEvent& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// Half of the tracks at `z`, and half 8 errors above it. With allInReachAreNear they are one cluster, since
// only one track has the lowest z.
TestEvent twoCloseVertices(float z, std::size_t tracksInEach) {
  TestEvent tracks{{z - step / 2}, {z + step / 2}};
  tracks.resize(tracksInEach, {z});
  tracks.resize(2 * tracksInEach, {z + 8 * step});
  return tracks;
}
const std::string allInReachAreNear = "modules.tested.max_pair_chi2=100";

class VertexFinder : public test::EachBackend {
 protected:
  // The clustering and its fits alone, with wide windows.
  static Found find(TestEvent tracks, std::vector<std::string> overrides = {}) {
    for (const std::string key :
         {"refine_rounds=0", "max_distance=0.07", "max_seed_error=0.01", "min_density=2", "split_min_chi2=9"}) {
      overrides.insert(overrides.begin(), "modules.tested." + key);
    }
    return refined(std::move(tracks), overrides);
  }

  static Found refined(TestEvent tracks, std::vector<std::string> overrides = {}) {
    overrides.push_back("process.backend=" + GetParam());
    return Found(findVertices({std::move(tracks)}, overrides).events.at(0));
  }
};
RUN_ON_EACH_BACKEND(VertexFinder);

TEST_P(VertexFinder, NoTrackGivesNoVertex) {
  const Found found = find({});
  EXPECT_THAT(found.z, IsEmpty());
  EXPECT_THAT(found.links, IsEmpty());
}

TEST_P(VertexFinder, TwoTracksAreNotEnough) {
  const Found found = find({{1}, {1}, {5}});
  EXPECT_THAT(found.z, IsEmpty());
  EXPECT_THAT(found.links, ElementsAre(noRow, noRow, noRow));
}

TEST_P(VertexFinder, FitsOneVertex) {
  const Found found = find(triple(2, 3));
  EXPECT_THAT(found.z, ElementsAre(2));
  EXPECT_THAT(found.chi2, ElementsAre(2));
  EXPECT_THAT(found.ndof, ElementsAre(2));
  EXPECT_THAT(found.weight, ElementsAre(3 * 16384));
  EXPECT_THAT(found.sumPt2, ElementsAre(27));
  EXPECT_THAT(found.links, ElementsAre(0, 0, 0));
}

TEST_P(VertexFinder, UsesOnlyLooseLongStiffMeasuredTracks) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const TestEvent unused{{.z = 2, .quality = badTrack},
                         {.z = 2, .quality = duplicateTrack},
                         {.z = 2, .hits = 3},
                         {.z = 2, .pt = 0.49F},
                         {.z = 2, .pt = nan},
                         {.z = nan},
                         {.z = infinity},
                         {.z = 2, .variance = 0},
                         {.z = 2, .variance = -1},
                         {.z = 2, .variance = nan},
                         {.z = 2, .variance = infinity}};
  const Found found = find(joined({unused, triple(2), {{.z = 2, .pt = 0.5F, .hits = 5}}}));
  EXPECT_THAT(found.z, ElementsAre(2));
  EXPECT_THAT(found.links, ElementsAre(-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0));
}

TEST_P(VertexFinder, WideTracksJoinAVertexButFoundNone) {
  const TestTrack wide{.z = 2, .variance = 2e-4F};
  EXPECT_THAT(find({wide, wide, wide}).z, IsEmpty());
  EXPECT_THAT(find({wide, wide, {2}}).links, ElementsAre(0, 0, 0));
}

TEST_P(VertexFinder, NumbersByRootAndOrdersBySumOfSquaredPt) {
  const Found found = find(joined({triple(30, 2), triple(-30, 1), triple(0, 3), triple(4, 1)}));
  EXPECT_THAT(found.z, ElementsAre(30, -30, 0, 4));
  EXPECT_THAT(found.order, ElementsAre(1, 3, 0, 2));
}

TEST_P(VertexFinder, ATrackHalfwayFollowsTheLargerZ) {
  const Found found = find(joined({triple(-7 * step), {{.z = 0, .variance = 1e-3F}}, triple(7 * step)}));
  EXPECT_THAT(found.links, ElementsAre(0, 0, 0, 1, 1, 1, 1));
}

TEST_P(VertexFinder, TheFitDropsAnOutlier) {
  TestEvent tracks{{8 * step}, {-step / 2}, {step / 2}};
  tracks.resize(20, {0});
  const Found found = find(tracks, {allInReachAreNear});
  EXPECT_THAT(found.z, ElementsAre(0));
  EXPECT_THAT(found.ndof, ElementsAre(18));
  EXPECT_EQ(found.links.front(), noRow);
}

TEST_P(VertexFinder, AVertexThatAFitEmptiesIsDeleted) {
  const TestEvent hollow{{-step}, {-step / 2}, {step / 2}, {step}};
  for (const std::string limit : {"fit_max_chi2", "refit_max_chi2"}) {
    const Found found = find(joined({hollow, triple(3)}), {"modules.tested." + limit + "=0.1"});
    EXPECT_THAT(found.z, ElementsAre(3)) << limit;
    EXPECT_THAT(found.ndof, ElementsAre(0)) << limit;
    EXPECT_THAT(found.links, ElementsAre(-1, -1, -1, -1, -1, 0, -1)) << limit;
  }
}

TEST_P(VertexFinder, NewVerticesOfSplitsFollowAllOldOnes) {
  const Found found = find(joined({twoCloseVertices(5, 3), twoCloseVertices(1, 3), triple(3)}), {allInReachAreNear});
  EXPECT_THAT(found.z, ElementsAre(5, 1, 3, 5 + 8 * step, 1 + 8 * step));
  EXPECT_THAT(found.links, ElementsAre(0, 0, 0, 3, 3, 3, 1, 1, 1, 4, 4, 4, 2, 2, 2));
}

TEST_P(VertexFinder, EachConditionCanPreventASplit) {
  for (const std::string cut : {"split_min_ndof=6", "split_min_chi2=20", "split_min_separation=100"}) {
    const Found found = find(twoCloseVertices(0, 3), {allInReachAreNear, "modules.tested." + cut});
    EXPECT_THAT(found.z, ElementsAre(4 * step)) << cut;
  }
}

TEST_P(VertexFinder, SplitsAVertexOfThousandsOfTracks) {
  const Found found = find(twoCloseVertices(0, 1000), {allInReachAreNear});
  EXPECT_THAT(found.ndof, ElementsAre(999, 999));
}

TEST_P(VertexFinder, HasNoLimitOnTracksOrVertices) {
  constexpr int count = 6000;
  std::vector<TestEvent> parts;
  parts.reserve(count);
  const int middle = count / 2;
  for (int vertex = 0; vertex < count; ++vertex) parts.push_back(triple(static_cast<float>(vertex - middle) / 8));
  const Found found = find(joined(parts));
  ASSERT_EQ(found.z.size(), count);
  EXPECT_THAT(found.ndof, Each(2));
  EXPECT_TRUE(std::ranges::is_sorted(found.z));
  EXPECT_TRUE(std::ranges::is_sorted(found.order));
  EXPECT_EQ(found.links.back(), count - 1);
}

TEST_P(VertexFinder, FollowsAChainOfThousandsOfTracks) {
  TestEvent chain;
  for (int track = 0; track < 3000; ++track) chain.push_back({static_cast<float>(track) * 3 * step});
  const Found found = find(chain, {"modules.tested.fit_max_chi2=1e9", "modules.tested.refit_max_chi2=1e9",
                                   "modules.tested.split_min_chi2=1e9"});
  EXPECT_THAT(found.ndof, ElementsAre(2999));
}

TEST_P(VertexFinder, TracksThatAgreeByChanceDoNotNarrowTheError) {
  EXPECT_THAT(find({{2 - step / 64}, {2}, {2 + step / 64}}).weight, ElementsAre(3 * 16384));
  EXPECT_THAT(find({{2 - 2 * step}, {2}, {2 + 2 * step}}).weight, ElementsAre(3 * 16384 / 4));
}

TEST_P(VertexFinder, TheRefitJoinsSeedsOfOneCollisionAndKeepsTwoCollisionsApart) {
  std::mt19937 random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must be repeatable
  TestEvent tracks;
  for (const float z : {1.0F, 1 + 6 * step, 5.0F}) {
    for (int track = 0; track < 30; ++track) tracks.push_back({std::normal_distribution<float>(z, step)(random)});
  }
  tracks.push_back({3});
  ASSERT_GT(refined(tracks, {"modules.tested.refine_rounds=0", "modules.tested.split_min_chi2=0"}).z.size(), 3);
  const Found found = refined(tracks, {"modules.tested.split_min_chi2=0", "modules.tested.min_separation=25"});
  EXPECT_THAT(found.z, ::testing::Pointwise(::testing::FloatNear(step / 2), {1.0F, 1 + 6 * step, 5.0F}));
  EXPECT_THAT(found.ndof, Each(::testing::Gt(25)));
  EXPECT_EQ(found.links.back(), noRow);
  EXPECT_THAT(refined({}).z, IsEmpty());
  EXPECT_THAT(refined({{1}, {1}}).links, ElementsAre(noRow, noRow));
}

// Collisions with tails and ties; with `damaged`, also values that no fit should give.
TestEvent randomEvent(std::mt19937& random, int collisions, bool damaged) {
  std::normal_distribution<float> normal;
  const std::vector<float> oddities{0.0F,         -0.0F, -1.0F,  1e-44F, 1e-38F,
                                    1e-20F,       1e30F, -3e38F, 3e38F,  std::numeric_limits<float>::infinity(),
                                    std::nanf("")};
  TestEvent tracks;
  for (int collision = 0; collision < collisions; ++collision) {
    const float z = 3.5F * normal(random);
    for (auto left = static_cast<int>(20 * std::exp(normal(random))); left > 0; --left) {
      const float error = 0.008F * std::exp(0.6F * normal(random));
      TestTrack track{z + error * normal(random) * (random() % 8 == 0 ? 4.0F : 1.0F), error * error,
                      std::exp(normal(random)), static_cast<std::uint32_t>(3 + random() % 3),
                      random() % 8 == 0 ? duplicateTrack : looseTrack};
      if (collision % 4 == 0) track.z = std::round(track.z / step) * step;
      for (float* value : {&track.z, &track.variance, &track.pt}) {
        if (damaged && random() % 20 == 0) *value = oddities[random() % oddities.size()];
      }
      tracks.push_back(track);
    }
  }
  std::shuffle(tracks.begin(), tracks.end(), random);
  return tracks;
}

std::vector<TestEvent> randomEvents() {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must be repeatable
  std::vector<TestEvent> events;
  for (const bool damaged : {false, true}) {
    for (const int collisions : {0, 1, 50, 0, 3, 200, 20, 70, 80, 2, 0}) {
      events.push_back(randomEvent(random, collisions, damaged));
    }
  }
  return events;
}

TEST_P(VertexFinder, RandomEventsGiveConsistentVerticesWithoutNaN) {
  const std::vector<TestEvent> events = randomEvents();
  std::size_t total = 0;
  for (const test::StoredEvent& event : findVertices(events, {"process.backend=" + GetParam()}).events) {
    const Found found(event);
    total += found.z.size();
    std::vector<std::int32_t> ndof(found.z.size(), -1);
    std::vector<float> sumPt2(found.z.size());
    for (std::size_t row = 0; row < found.links.size(); ++row) {
      if (found.links[row] == noRow) continue;
      ++ndof.at(found.links[row]);
      const float pt = std::min(events[event.number][row].pt, 1e4F);
      sumPt2.at(found.links[row]) += pt * pt;
    }
    EXPECT_EQ(found.ndof, ndof);
    for (std::size_t vertex = 0; vertex < sumPt2.size(); ++vertex) {
      EXPECT_NEAR(found.sumPt2[vertex], sumPt2[vertex], 1e-4 * sumPt2[vertex]);
    }
    for (const auto* column : {&found.z, &found.weight, &found.chi2}) {
      EXPECT_THAT(*column, Each(::testing::Not(::testing::IsNan())));
    }
    std::vector<std::int32_t> order(found.z.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int32_t vertex) { return found.sumPt2[vertex]; });
    EXPECT_EQ(found.order, order);
  }
  EXPECT_GT(total, 400U);
}

TEST(VertexFinderOnGpu, GivesTheBytesOfTheCpuWhateverTheCutsAndTheBatch) {
  SKIP_WITHOUT_GPU();
  const std::vector<std::vector<std::string>> settings{
      {},
      {"refine_rounds=0"},
      {"vertex_room=1", "min_hits=3", "min_density=0"},
      {"split_min_chi2=0", "split_min_ndof=1", "split_rounds=2", "fit_max_chi2=4", "refit_max_chi2=1"},
      {"max_distance=0.5", "max_pair_chi2=1000", "max_seed_error=1", "fit_max_chi2=1e6"}};
  for (const std::vector<std::string>& cuts : settings) {
    const auto run = [&](std::vector<std::string> overrides) {
      for (const std::string& cut : cuts) overrides.push_back("modules.tested." + cut);
      return findVertices(randomEvents(), overrides);
    };
    const test::Collected cpu = run({"process.backend=cpu"});
    for (const std::string batch : {"1", "9"}) {
      EXPECT_EQ(
          test::firstDifference(cpu, run({"process.backend=cuda", "process.streams=2", "process.batch=" + batch})), "")
          << "batch " << batch << " with " << ::testing::PrintToString(cuts);
    }
  }
}

TEST(VertexFinderOnGpu, GrowsAShrunkenRoom) {
  SKIP_WITHOUT_GPU();
  const test::Collected run = findVertices(
      {joined({triple(1), triple(2), triple(3)}), triple(4)},
      {"modules.tested.refine_rounds=0", "process.backend=cuda", "process.batch=1", "modules.tested.vertex_room=1"});
  EXPECT_GT(run.summary.redoneChains, 0U);
  EXPECT_THAT(Found(run.events.at(0)).z, ElementsAre(1, 2, 3));
  EXPECT_THAT(Found(run.events.at(1)).z, ElementsAre(4));
}

}  // namespace
}  // namespace penstock::pixel
