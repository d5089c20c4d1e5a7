// The CPU's quick ways to the results, against the plain use of the formulas that the kernels share.

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "Framework/Buffer.h"
#include "Framework/Random.h"
#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Scores.h"
#include "Plugins/Tracking/Ntuplets/Score/Contest.h"

namespace penstock::tracking::ntuplets {
namespace {

float between(Random& random, double least, double most) { return static_cast<float>(random.uniform(least, most)); }

TEST(CpuDoubletGraph, NumbersDoubletsInTheirOrderAtSparseAndCrowdedHits) {
  for (const std::uint32_t hits : {3, 15, 16, 40, 5000}) {
    Random random(hits, 0);
    const auto anyKey = [&] {
      const std::uint32_t pair = random.below(3) * 127;
      return DoubletKey::of(pair, 0, random.below(hits), 0, random.below(hits), static_cast<int>(random.below(2000)));
    };
    std::vector<ConnectedKeys> connections(2000);
    std::set<std::uint64_t> keys;
    std::multiset<std::pair<std::uint64_t, std::uint64_t>> expected;
    for (ConnectedKeys& connection : connections) {
      connection = {anyKey(), anyKey()};
      keys.insert({connection.inner.bits, connection.outer.bits});
      expected.emplace(connection.inner.bits, connection.outer.bits);
    }
    DoubletGraph graph;
    ASSERT_TRUE(graph.build(connections, hits, ~0U));
    EXPECT_TRUE(std::ranges::equal(graph.doublets(), keys, {}, &DoubletKey::bits));
    EXPECT_TRUE(std::ranges::is_sorted(graph.edges(), {}, &DoubletGraph::Edge::outer));
    decltype(expected) found;
    for (const auto [inner, outer] : graph.edges())
      found.emplace(graph.doublets()[inner].bits, graph.doublets()[outer].bits);
    EXPECT_EQ(found, expected);
  }
}

// Six barrels of one flat module each, crossed by tracks along x.
TEST(CpuScores, AreTheSharedFormulasBitForBit) {
  constexpr std::uint32_t barrels = 6;
  constexpr std::uint32_t count = 1000;
  Random random(1, 0);
  std::vector<ModuleGeometry> modules(barrels);
  std::vector<LayerPatches> patches(barrels);
  std::vector<LayerModules> layers(barrels + 1);
  for (std::uint16_t layer = 0; layer < barrels; ++layer) {
    const float radius = 3.F * static_cast<float>(layer + 1);
    modules[layer] = {{0.99F, -0.1F, 0.01F},
                      0.03F,
                      {{0.1F, 0.99F, 0.01F}, 0.01F, between(random, -0.01, 0.01), 0, 0, 0, 0, 0},
                      1,
                      {{0.01F, 0.02F, 1}, 0.015F, 0.001F, 0, 0, 0, 0, 0},
                      {radius, 0, 0},
                      0x0101};
    patches[layer] = {radius, -30, 30, true, {}};
    for (auto& slice : patches[layer].modules) {
      for (auto& listed : slice) listed[0] = layer, listed[1] = noModule;
    }
    layers[layer + 1].firstModule = layer + 1;
  }
  Buffer<Hits> hits(std::size_t{count} * mostTrackHits);
  std::vector<TrackHit> packed;
  Buffer<Tracks> tracks(count);
  std::vector<ScoredTrack> all;
  for (std::uint32_t track = 0, hit = 0; track < count; ++track) {
    all.push_back({track, 3 + random.below(3), 0});
    tracks.quality[track] = random.below(3) == 0 ? duplicateTrack : badTrack;
    tracks.pt[track] = between(random, 0.2, 5) * between(random, 1, 5);
    tracks.q_over_pt[track] = (random.below(2) == 0 ? 1.F : -1.F) / tracks.pt[track];
    tracks.cot_theta[track] = between(random, -0.3, 0.3);
    tracks.tip[track] = between(random, -0.05, 0.05);
    tracks.chi2[track] = between(random, 0, 8);
    tracks.covariance[track][varianceIndex(1)] = between(random, 1e-5, 1e-3);
    const std::uint32_t firstLayer = random.below(2);
    for (std::uint32_t point = 0; point < all.back().length; ++point, ++hit) {
      tracks.hits[track][point] = static_cast<std::int32_t>(hit);
      hits.module[hit] = static_cast<std::uint16_t>(firstLayer + point);
      hits.x[hit] = modules[firstLayer + point].centre[0];
      hits.x_local[hit] = hits.y[hit] = between(random, -0.3, 0.3);
      hits.y_local[hit] = hits.z[hit] = hits.x[hit] * tracks.cot_theta[track];
      hits.size_x[hit] = static_cast<std::int16_t>(between(random, -4, 20));
      hits.size_y[hit] = static_cast<std::int16_t>(between(random, -4, 20));
      packed.push_back(TrackHit::of(ConstView<Hits>(hits), hit, firstLayer + point));
    }
  }
  const Sensors sensors{modules.data(), barrels, layers.data(), patches.data(), barrels};
  const EventHits eventHits{ConstView<Hits>(hits), packed.data()};
  for (const float minScore : {-1000.F, -3.F, 0.F, 4.F}) {
    TrackCuts cuts{};
    cuts.fit.ptPerRadius = 0.0114;
    cuts.score = {true, false, minScore, 2e-6F};
    std::vector<std::pair<std::uint32_t, float>> expected;
    for (const ScoredTrack& one : all) {
      const bool isExtended = tracks.quality[one.track] == duplicateTrack;
      const auto track = FittedTrackView::of(tracks, one.track, eventHits, one.length);
      const float least = leastOwnScore(cuts.score, one.length);
      float score = scoreOfFit(cuts.score, weightsFor(one.length), summaryOf(track, isExtended));
      if (score >= least)
        score = withClusters(score, cuts, sensors, track, tracks.q_over_pt[one.track], tracks.cot_theta[one.track]);
      if (score >= least && !isExtended) score = withHoles(score, cuts, sensors, track);
      if (score >= least) expected.emplace_back(one.track, score);
    }
    std::vector<ScoredTrack> scored = all;
    scoreTracks(cuts, sensors, eventHits, tracks, scored);
    decltype(expected) found;
    for (const ScoredTrack& one : scored) found.emplace_back(one.track, one.score);
    EXPECT_EQ(found, expected);
    EXPECT_GT(found.size(), 20);
    EXPECT_EQ(found.size() == count, minScore == -1000);
  }
}

TEST(ClusterTerms, NeverAddToAScore) {
  const float odd[] = {0, 1e-30F, 1e20F, INFINITY, -INFINITY, NAN};
  for (const float slope : odd) {
    for (const float pitch : odd) {
      ModuleGeometry::Axis axis{};
      axis.pitch = pitch;
      EXPECT_LE(clusterTerm(16, slope, axis, 0.03F, weightsFor(3)), 0) << slope << ", " << pitch;
    }
  }
}

TEST(Contenders, NeverBidLessThanTheLeastBid) {
  for (const float score : {-INFINITY, -1e30F, 0.F, 1e30F}) {
    for (const float tip : {0.F, 3e38F}) {
      for (const bool usesScore : {false, true})
        EXPECT_GE(Contender({usesScore, false, 0, 0}, ~0U, 3, tip, score, 100).bidForDoublets(), leastBid);
    }
  }
}

TEST(TrackPaths, PassOverOnlyDisksThatTheyCannotCross) {
  constexpr std::uint32_t disks = 200;
  Random random(2, 0);
  const ModuleGeometry module{};
  std::vector<LayerPatches> patches(disks);
  const Sensors sensors{&module, 1, nullptr, patches.data(), disks};
  Buffer<Hits> hits(3);
  Buffer<Tracks> tracks(1);
  std::size_t crossed = 0;
  std::size_t passedOver = 0;
  for (int track = 0; track < 500; ++track) {
    const float slope = between(random, -1, 1) * std::exp(between(random, -12, 3));
    const float phi = between(random, -3, 3);
    const float z0 = between(random, -15, 15);
    tracks.pt[0] = between(random, 0.3, 5);
    tracks.q_over_pt[0] = 1 / tracks.pt[0];
    tracks.cot_theta[0] = slope;
    std::vector<TrackHit> packed;
    for (std::int32_t point = 0; point < 3; ++point) {
      const float r = between(random, 2, 5) + 4.F * static_cast<float>(point);
      packed.push_back({{r * std::cos(phi), r * std::sin(phi), z0 + slope * r}, 0, disks, 0, 0, 0, 0, 0});
      tracks.hits[0][point] = point;
      hits.x_local[point] = hits.y_local[point] = 0;
    }
    const float firstZ = slope * std::hypot(packed[0].at.x, packed[0].at.y);
    for (LayerPatches& disk : patches) disk.position = slope * between(random, -30, 50) - firstZ, disk.most = 100;
    const TrackPath path(FittedTrackView::of(tracks, 0, {ConstView<Hits>(hits), packed.data()}, 3), 0.0114F, sensors);
    for (std::uint32_t disk = 0; disk < disks; ++disk) {
      LayerCrossing crossing{};
      const bool crosses = path.crosses(patches[disk], crossing);
      const bool isPassedOver =
          (path.openLayers(disk - disk % TrackPath::layersAtOnce, sensors) >> disk % TrackPath::layersAtOnce & 1) == 0;
      ASSERT_FALSE(crosses && isPassedOver) << track << ", " << disk;
      crossed += crosses ? 1 : 0;
      passedOver += isPassedOver ? 1 : 0;
    }
  }
  EXPECT_GT(crossed, 10'000);
  EXPECT_GT(passedOver, 10'000);
}

}  // namespace
}  // namespace penstock::tracking::ntuplets
