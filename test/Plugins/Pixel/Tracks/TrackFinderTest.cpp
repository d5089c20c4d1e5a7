#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "DataFormats/PixelDetector.h"
#include "test/Plugins/Pixel/Tracks/ListedHits.h"

namespace penstock::test::tracks {
namespace {

using pixel::Tracks;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr double ptPerRadius = 0.0114257;

// One track, with so many copies of its hit on each barrel layer. They share a module, so the fishbone spares them.
HitList bundle(const std::array<std::size_t, 4>& copies, const TrueTrack& track = {}) {
  HitList hits;
  for (std::uint32_t layer = 0; layer < copies.size(); ++layer)
    hits.insert(hits.end(), copies[layer], track.barrelHit(layer));
  return hits;
}

using TrackFinder = EachBackend;
RUN_ON_EACH_BACKEND(TrackFinder);

TEST_P(TrackFinder, FitsAHelixOfEitherChargeAtAnyAzimuth) {
  const std::vector<TrueTrack> truths{{1, 150, 0.5, 2}, {-2, -90, -1.2, -7}, {3.14, -400, 0, 0}, {0.02, 100, 0.1, 1}};
  std::vector<HitList> events;
  for (const TrueTrack& truth : truths) events.push_back(bundle({1, 1, 1, 1}, truth));
  const Collected result = tracksOf(events, {barrelLadder()});
  for (std::size_t event = 0; event < truths.size(); ++event) {
    const TrueTrack& truth = truths[event];
    const auto tracks = result.events[event].get<Tracks>();
    ASSERT_EQ(tracks.size, 1);
    EXPECT_THAT(tracks.hits[0], ElementsAre(0, 1, 2, 3, noRow));
    EXPECT_EQ(tracks.quality[0], pixel::looseTrack);
    EXPECT_NEAR(tracks.phi[0], truth.phi, 1e-5);
    EXPECT_NEAR(tracks.tip[0], 0, 1e-5);
    EXPECT_NEAR(tracks.q_over_pt[0] * ptPerRadius * truth.radius, 1, 1e-4);
    EXPECT_NEAR(tracks.pt[0] / (ptPerRadius * std::abs(truth.radius)), 1, 1e-4);
    EXPECT_NEAR(tracks.cot_theta[0], truth.cotTheta, 1e-5);
    EXPECT_NEAR(tracks.eta[0], std::asinh(truth.cotTheta), 1e-5);
    EXPECT_NEAR(tracks.zip[0], truth.zip, 1e-4);
    EXPECT_NEAR(tracks.chi2[0], 0, 1e-4);
  }
}

// The end segments turn one way, and the circle through the first, third and last hit the other.
TEST_P(TrackFinder, GivesAZigzagTheRightSlope) {
  const HitList hits{{0, 3, 0, 1.5}, {96, 7, -0.004F, 3.5}, {320, 11, 0.002F, 5.5}, {672, 16, 0, 8}};
  const Collected result = tracksOf({hits}, {barrelLadder()});
  ASSERT_EQ(result.events[0].get<Tracks>().size, 1);
  EXPECT_NEAR(result.events[0].get<Tracks>().cot_theta[0], 0.5, 1e-3);
}

TEST_P(TrackFinder, CutsTheCurvatureOfBothCharges) {
  std::vector<HitList> events;
  for (const double radius : {190, -190, 210, -210}) events.push_back(bundle({1, 1, 1, 1}, {.radius = radius}));
  for (const StoredEvent& event : tracksOf(events, {barrelLadder(), "modules.tracks.max_curvature=0.005"}).events) {
    EXPECT_EQ(event.get<Tracks>().size, event.number / 2) << "event " << event.number;
  }
}

TEST_P(TrackFinder, KeepsALongTrackFromADecayAwayFromTheBeam) {
  HitList hits = bundle({1, 1, 1, 1}, {.phi = 0, .radius = 500});
  for (ListedHit& hit : hits) hit.y += 0.1F;
  const Collected result = tracksOf({hits}, {barrelLadder()});
  const auto tracks = result.events[0].get<Tracks>();
  ASSERT_EQ(looseCount(tracks), 1);
  EXPECT_GT(std::abs(tracks.tip[0]), 15 * std::sqrt(tracks.covariance[0][pixel::varianceIndex(1)]));
}

TEST_P(TrackFinder, ScalesMomentumWithTheField) {
  const Collected result = tracksOf({bundle({1, 1, 1, 1})}, {barrelLadder(), "modules.tracks.field=1.9"});
  EXPECT_NEAR(result.events[0].get<Tracks>().pt[0], 150 * ptPerRadius / 2, 1e-4);
}

TEST_P(TrackFinder, FindsNothingWhereThereIsNothing) {
  const HitList noDoublet{TrueTrack{0}.barrelHit(0), TrueTrack{1}.barrelHit(1), TrueTrack{2}.barrelHit(2)};
  HitList kinked = bundle({1, 1, 1, 0});
  kinked[1].z += 1;
  const HitList inLine{{0, 3, 0, 1.5}, {96, 7, 0, 3.5}, {320, 11, 0, 5.5}};
  const HitList onTheBeam{{0, 0, 0, 0}, {96, 0, 0, 0}, {320, 0, 0, 0}};
  const Collected result = tracksOf(
      {{}, bundle({0, 1, 0, 0}), bundle({0, 500, 0, 0}), bundle({1, 1, 0, 0}), noDoublet, kinked, inLine, onTheBeam});
  ASSERT_EQ(result.events.size(), 8);
  for (const StoredEvent& event : result.events) EXPECT_EQ(event.get<Tracks>().size, 0) << "event " << event.number;
}

TEST_P(TrackFinder, LeavesATrackBadIfItsFirstCircleIsALine) {
  const HitList hits{{0, 3, 0, 1.5}, {96, 7, 0.005F, 3.5}, {320, 11, 0, 5.5}, {672, 16, 0, 8}};
  const Collected result = tracksOf({hits}, {barrelLadder()});
  const auto tracks = result.events[0].get<Tracks>();
  ASSERT_EQ(tracks.size, 1);
  EXPECT_EQ(hitsOf(tracks, 0).size(), 4);
  EXPECT_EQ(tracks.quality[0], pixel::badTrack);
  EXPECT_THAT((std::array{tracks.phi[0], tracks.tip[0], tracks.pt[0], tracks.zip[0], tracks.chi2[0]}), Each(0));
  EXPECT_THAT(tracks.covariance[0], Each(0));
}

TEST_P(TrackFinder, EndsAChainAtItsFifthHit) {
  const TrueTrack track{.cotTheta = 3, .zip = 0};
  const HitList hits{track.hitAt(0, 3),  track.hitAt(1, 6),  track.hitAt(2, 9),
                     track.hitAt(4, 11), track.hitAt(5, 13), track.hitAt(6, 15)};
  const Collected result = tracksOf({hits});
  const auto tracks = result.events[0].get<Tracks>();
  ASSERT_GT(tracks.size, 0);
  EXPECT_THAT(hitsOf(tracks, 0), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_NEAR(tracks.cot_theta[0], 3, 1e-4);
}

TEST_P(TrackFinder, RemovesTheLongerOfTwoDoubletsFromOverlappingModules) {
  HitList hits = bundle({1, 1, 1, 1});
  hits.insert(hits.begin() + 1, TrueTrack{}.hitAt(0, 3.2));
  hits[1].module = 1;
  const Collected result = tracksOf({hits}, {barrelLadder()});
  ASSERT_EQ(result.events[0].get<Tracks>().size, 1);
  EXPECT_THAT(hitsOf(result.events[0].get<Tracks>(), 0), ElementsAre(1, 2, 3, 4));
}

TEST_P(TrackFinder, KeepsOnlyTracksOfEnoughHits) {
  const Collected result = tracksOf({bundle({1, 1, 1, 0}), bundle({1, 1, 1, 1})}, {"modules.tracks.min_hits=4"});
  EXPECT_EQ(result.events[0].get<Tracks>().size, 0);
  EXPECT_EQ(result.events[1].get<Tracks>().size, 1);
}

// Patatrack holds 128 doublets on a hit, 36 outward connections of a doublet and 48 tracks through one.
TEST_P(TrackFinder, HasNoCapacityForAHitOrADoublet) {
  const Collected result =
      tracksOf({bundle({200, 1, 1, 1}), bundle({1, 1, 200, 1}), bundle({1, 1, 1, 200})}, {barrelLadder()});
  for (const StoredEvent& event : result.events) {
    const auto tracks = event.get<Tracks>();
    ASSERT_EQ(tracks.size, 200);
    EXPECT_EQ(looseCount(tracks), 1);
    EXPECT_EQ(tracks.quality[0], pixel::looseTrack);
  }
  EXPECT_THAT(hitsOf(result.events[0].get<Tracks>(), 0), ElementsAre(0, 200, 201, 202));
  EXPECT_THAT(hitsOf(result.events[1].get<Tracks>(), 0), ElementsAre(0, 1, 201, 202));
}

// Past Patatrack's 458,752 doublets, 65,535 connected ones, 32,768 n-tuplets, 24,576 fits and 98,304 hits on tracks.
TEST_P(TrackFinder, HasNoCapacityForAnEvent) {
  constexpr int count = 160'000;
  HitList hits;
  for (std::uint32_t layer = 0; layer < 4; ++layer) {
    for (int track = 0; track < count; ++track) {
      hits.push_back(TrueTrack{2 * std::numbers::pi * track / count, 875, (track % 500) / 125.0 - 2}.barrelHit(layer));
    }
  }
  const Collected result = tracksOf({hits}, {barrelLadder(40), "modules.tracks.doublet_max_z0=0.01"});
  const auto tracks = result.events[0].get<Tracks>();
  ASSERT_EQ(tracks.size, count);
  EXPECT_EQ(looseCount(tracks), count);
  for (int track = 0; track < count; ++track) ASSERT_EQ(tracks.hits[track][3], 3 * count + track);
}

TEST_P(TrackFinder, FailsAnEventJustPastEachLimit) {
  struct Case {
    std::string limit;
    std::array<std::size_t, 4> copies;
    int needed;
  };
  const Case cases[] = {{"max_combinations", {2, 3, 4, 1}, 3 * (2 + 4 + 2 * 4) + 4 * (3 + 1 + 3 * 1)},
                        {"max_connections", {2, 3, 4, 1}, 2 * 3 * 4 + 3 * 4 * 1},
                        {"max_tracks", {2, 3, 4, 1}, 2 * 3 * 4 * 1},
                        {"max_per_hit", {0, 1, 70, 0}, 70},         // doublets on one side
                        {"max_per_hit", {5, 1, 6, 0}, 5 * 6},       // connections
                        {"max_per_hit", {1, 3, 3, 3}, 3 * 3 * 3}};  // tracks
  for (const auto& [limit, copies, needed] : cases) {
    SCOPED_TRACE(limit + " " + std::to_string(needed));
    const std::vector<HitList> events{bundle({1, 1, 1, 1}), bundle(copies), bundle({1, 1, 1, 1})};
    const std::string key = "modules.tracks." + limit + "=";
    EXPECT_EQ(tracksOf(events, {barrelLadder(), key + std::to_string(needed)}).events[1].get<Tracks>().size,
              copies[0] * copies[1] * copies[2] * std::max<std::size_t>(copies[3], 1));
    EXPECT_THAT(trackFailureOf(events, {barrelLadder(), key + std::to_string(needed - 1)}),
                AllOf(HasSubstr("event 1"), HasSubstr(limit)));
  }
}

TEST_P(TrackFinder, FailsAnExplodingEventWithTheDefaultLimits) {
  for (const std::size_t copies : {30, 1000, 20'000}) {
    EXPECT_THAT(trackFailureOf({{}, {}, bundle({copies, copies, copies, copies}), bundle({1, 1, 1, 1})}),
                AllOf(HasSubstr("event 2"), HasSubstr("too many combinations")));
  }
}

TEST_P(TrackFinder, RefusesUnusableHits) {
  const HitList good = bundle({3, 3, 3, 3});
  std::vector<HitList> spoilt(6, good);
  std::ranges::reverse(spoilt[0]);
  std::swap(spoilt[1][2], spoilt[1][3]);
  spoilt[2].back().module = pixel::moduleCount;
  spoilt[3][4].z = std::numeric_limits<float>::quiet_NaN();
  spoilt[4][0].x = std::numeric_limits<float>::infinity();
  spoilt[5][7].y = -1e20F;
  for (const HitList& hits : spoilt) {
    EXPECT_THAT(trackFailureOf({good, hits, good}), AllOf(HasSubstr("event 1"), HasSubstr("hits are unusable")));
  }
}

TEST_P(TrackFinder, FailsAnEventOfTooManyHitsAlone) {
  std::vector<HitList> events(3, bundle({3, 3, 3, 3}));
  events[1] = bundle({(1U << 24) + 1, 0, 0, 0});
  EXPECT_THAT(trackFailureOf(std::move(events), {"process.memory_debug=poison"}),
              AllOf(HasSubstr("event 1"), HasSubstr("hits are unusable")));
}

TEST_P(TrackFinder, RefusesMalformedLists) {
  const std::pair<std::string, std::string> cases[] = {
      {"layer_pairs=[[0, 1, 522]]", "7 numbers"},
      {"layer_pairs=[[1, 0, 522, -9, 9, 9, 1]]", "the lower one first"},
      {"layer_pairs=[[0, 10, 522, -9, 9, 9, 1]]", "from 0 to 9"},
      {"layer_pairs=[[0, 1.5, 522, -9, 9, 9, 1]]", "from 0 to 9"},
      {"layer_pairs=[[0, 1, 20000, -9, 9, 9, 1]]", "iphi window from 0"},
      {"layer_pairs=[[0, 1, 522, 9, -9, 9, 1]]", "least z before"},
      {"layer_pairs=[[0, 1, 522, -9, 9, -9, 1]]", "not negative"},
      {"layer_pairs=[[0, 1, 522, -9, 9, 9, 2]]", "0 or 1"},
      {"layer_pairs=[[0, 1, 522, -9, 9, 9, 1], [0, 1, 522, -9, 9, 9, 1]]", "repeats layers 0 and 1"},
      {"layer_pairs=[]", "can give no track"},
      {"chi2_coefficients=[1, 2]", "needs 4 numbers, but has 2"},
      {"layer_radiation_lengths=[]", "needs a number for the first layer"},
      {"min_size_to_disk=[1]", "needs 4 numbers"},
      {"max_size_difference=[]", "needs 4 numbers"}};
  for (const auto& [setting, message] : cases) {
    EXPECT_THAT(trackFailureOf({{}}, {"modules.tracks." + setting}), HasSubstr(message));
  }
}

}  // namespace
}  // namespace penstock::test::tracks
