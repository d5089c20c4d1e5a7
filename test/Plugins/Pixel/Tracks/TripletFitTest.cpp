// The fit and the score of random triplets, on modules that are tilted at random.

#include <gtest/gtest.h>

#include "Framework/Buffer.h"
#include "Framework/Random.h"
#include "Plugins/Tracking/Ntuplets/Cpu/HopelessTriplets.h"
#include "Plugins/Tracking/Ntuplets/Fit/FitTrack.h"
#include "Plugins/Tracking/Ntuplets/Score/Hopeless.h"

namespace penstock::tracking::ntuplets {
namespace {

using Fitted = std::array<float, FitOutput::Count>;

struct RandomTriplet {
  TrackCuts cuts{};
  LayerModules layers[4]{};
  ModuleGeometry modules[3]{};
  TrackHit hits[3]{};

  explicit RandomTriplet(Random& random) {
    const auto between = [&](double least, double most) { return static_cast<float>(random.uniform(least, most)); };
    const auto powerOfTen = [&](double least, double most) { return std::pow(10.F, between(least, most)); };
    cuts.fit = {between(0.005, 0.015), powerOfTen(-5, -2.4), squared(between(0, 1) < 0.3 ? 0 : powerOfTen(-4, -2))};
    cuts.score = {true, true, 0, squared(powerOfTen(-4, -2))};
    for (LayerModules& layer : layers) layer.radiationLengths = between(0, 1) < 0.2 ? 0 : between(0.002, 0.05);

    const float curvature = between(-0.035, 0.035) * powerOfTen(-1.5, 0);
    const float tip = between(-0.3, 0.3) * powerOfTen(-2, 0);
    const float phi = between(-4, 4);
    const float slope = between(-6, 6) * powerOfTen(-1, 0);
    const float kink = between(-0.01, 0.01) * powerOfTen(-1.5, 0) * (1 + slope * slope);
    const std::uint32_t firstLayer = random.below(2);
    float r = between(1, 4);
    float z = between(-10, 10);
    for (std::uint16_t point = 0; point < 3; ++point) {
      const float step = between(1, 6);
      r += step;
      z += step * (slope + (point == 2 ? kink : 0));
      const float angle = phi + std::asin(0.5F * curvature * r + tip / r);
      const Vector outward{std::cos(angle), std::sin(angle), 0};
      const Vector facing = std::abs(slope) > 2 && random.below(2) == 0 ? Vector{0, 0, 1} : outward;
      const Vector normal = unit(facing + Vector{between(-0.3, 0.3), between(-0.3, 0.3), between(-0.3, 0.3)});
      const Vector y = unit(normal.cross({-outward.y, outward.x, between(-0.3, 0.3)}));
      const Vector x = y.cross(normal) * (random.below(2) == 0 ? 1.F : -1.F);
      modules[point] = {{normal.x, normal.y, normal.z},
                        0.03F,
                        {{x.x, x.y, x.z}, 0.01F, between(-0.012, 0.012), 0, 0, 0, 0, 0},
                        0,
                        {{y.x, y.y, y.z}, 0.015F, 0, 0, 0, 0, 0, 0},
                        {},
                        0};
      hits[point] = {{r * outward.x, r * outward.y, z},
                     point,
                     static_cast<std::uint16_t>(firstLayer + point),
                     squared(powerOfTen(-3.3, -2.2)),
                     squared(powerOfTen(-3, -2)),
                     static_cast<std::int16_t>(between(-4, 30)),
                     static_cast<std::int16_t>(between(-4, 50)),
                     0};
    }
  }

  static Vector unit(Vector vector) { return vector * (1 / std::sqrt(vector.dot(vector))); }

  Fitted fit() const {
    constexpr std::int32_t rows[3] = {0, 1, 2};
    float inputs[3][FitInput::Count]{};
    const auto inputOf = [&](int point, int input) -> float& { return inputs[point][input]; };
    gatherFitInputs<3>(modules, layers, hits, rows, inputOf);
    Fitted outputs{};
    fitTrack<3>(cuts.fit, inputOf, [&](int output, float value) { outputs[output] = value; });
    return outputs;
  }

  // The best that it can have by itself: that of an extended track, which has no holes.
  float score(const Fitted& fitted) const {
    Buffer<Tracks> tracks(1);
    for (std::int32_t point = 0; point < 3; ++point) tracks.hits[0][point] = point;
    storeFit([&](int output) { return fitted[output]; }, tracks, 0, tracks.covariance[0]);
    const auto track = FittedTrackView::of(tracks, 0, {{}, hits}, 3);
    return withClusters(scoreOfFit(cuts.score, weightsFor(3), summaryOf(track, true)), cuts,
                        {modules, 3, layers, nullptr, 0}, track, fitted[FitOutput::QOverPt],
                        fitted[FitOutput::CotTheta]);
  }

  bool isHopelessWith(float leastScore, float leastPt) {
    cuts.score.minScore = leastScore + mostCollisionTerm;
    cuts.quality.tripletMinPt = leastPt;
    const auto materialAt = [&](int point) { return radiationLengthsAt(layers, hits[point].layer, point == 0); };
    return isHopeless(cuts, materialAt, hits,
                      {RoughModule::of(modules[0]), RoughModule::of(modules[1]), RoughModule::of(modules[2])});
  }
};

TEST(Triplets, HaveTheSameErrorsAsTheirMirrorImagesOfTheOtherCharge) {
  Random random(2, 0);
  for (int draw = 0; draw < 1000; ++draw) {
    RandomTriplet triplet(random);
    const Fitted one = triplet.fit();
    for (TrackHit& hit : triplet.hits) hit.at.y *= -1;
    for (ModuleGeometry& module : triplet.modules) module.x.direction[1] *= -1, module.y.direction[1] *= -1;
    const Fitted other = triplet.fit();
    ASSERT_LT(one[FitOutput::QOverPt] * other[FitOutput::QOverPt], 0);
    for (const int output : {FitOutput::Chi2, FitOutput::ZipVariance, FitOutput::CotThetaVariance,
                             FitOutput::TipVariance, FitOutput::QOverPtVariance}) {
      ASSERT_NEAR(other[output] / one[output], 1, 1e-5) << draw << ", output " << output;
    }
  }
}

TEST(Triplets, GainNoErrorFromAHitThatIsUncertainAlongThem) {
  Random random(3, 0);
  for (int draw = 0; draw < 1000; ++draw) {
    RandomTriplet triplet(random);
    const TripletHelix helix({triplet.hits[0].at, triplet.hits[1].at, triplet.hits[2].at});
    const Vector along = RandomTriplet::unit(helix.headings[0] + Vector{0, 0, helix.slope});
    std::ranges::copy(std::array{along.x, along.y, along.z}, triplet.modules[0].y.direction);
    triplet.hits[0].yVariance = 0;
    const float without = triplet.fit()[FitOutput::ZipVariance];
    triplet.hits[0].yVariance = 1e-4F;
    ASSERT_NEAR(triplet.fit()[FitOutput::ZipVariance] / without, 1, 1e-3) << draw;
  }
}

TEST(Triplets, AreNeverHopelessIfTheyJustPassAndMostlyIfTheyClearlyFail) {
  constexpr int count = 100'000;
  Random random(1, 0);
  int byScore = 0;
  int byPt = 0;
  for (int draw = 0; draw < count; ++draw) {
    RandomTriplet triplet(random);
    const Fitted fitted = triplet.fit();
    const float score = triplet.score(fitted);
    const float pt = fitted[FitOutput::Pt];
    ASSERT_FALSE(triplet.isHopelessWith(score, pt)) << draw << " with a score of " << score;
    byScore += triplet.isHopelessWith(score + 3, 0) ? 1 : 0;
    byPt += triplet.isHopelessWith(-1e6F, 1.05F * pt) ? 1 : 0;
  }
  EXPECT_GT(byScore, 0.7 * count);
  EXPECT_GT(byPt, 0.8 * count);
}

TEST(Triplets, AreHopelessSideBySideAsTheyAreOneByOne) {
  constexpr std::uint32_t count = 1001;
  Random random(5, 0);
  const RandomTriplet shared(random);
  std::vector<TrackHit> hits;
  std::vector<RoughModule> modules;
  std::vector<DoubletKey> doublets;
  std::vector<DoubletGraph::Edge> edges;
  std::vector<std::uint32_t> expected;
  TrackCuts cuts{};
  for (std::uint32_t draw = 0; draw < count; ++draw) {
    RandomTriplet triplet(random);
    triplet.cuts = shared.cuts;
    std::ranges::copy(shared.layers, triplet.layers);
    if (draw % 10 == 0) triplet.modules[random.below(3)].y.direction[2] += 0.1F;
    expected.push_back(triplet.isHopelessWith(-4, 0.5F) ? 1 : 0);
    cuts = triplet.cuts;
    for (std::uint32_t point = 0; point < 3; ++point) {
      hits.emplace_back(triplet.hits[point]).module = static_cast<std::uint16_t>(modules.size());
      modules.push_back(RoughModule::of(triplet.modules[point]));
      if (point > 0) doublets.push_back(DoubletKey::of(0, 0, 3 * draw + point - 1, 0, 3 * draw + point, 0));
    }
    edges.push_back({2 * draw, 2 * draw + 1});
  }
  std::vector<std::uint32_t> marks(count);
  HopelessTriplets{cuts, shared.layers, modules.data(), hits.data(), doublets.data()}.mark(edges, marks.data());
  EXPECT_EQ(marks, expected);
  EXPECT_GT(std::ranges::count(expected, 0), 100);
  EXPECT_GT(std::ranges::count(expected, 1), 100);
}

TEST(Triplets, AreNeverHopelessOnAModuleWhoseAxesAreSkewed) {
  Random random(4, 0);
  int tried = 0;
  for (int draw = 0; draw < 1000; ++draw) {
    RandomTriplet triplet(random);
    if (!triplet.isHopelessWith(1e6F, 0)) continue;
    ModuleGeometry& module = triplet.modules[random.below(3)];
    float* const axes[] = {module.x.direction, module.y.direction, module.normal};
    axes[random.below(3)][random.below(3)] += random.below(2) == 0 ? 0.01F : NAN;
    ASSERT_FALSE(triplet.isHopelessWith(1e6F, 0)) << draw;
    ++tried;
  }
  EXPECT_GT(tried, 500);
}

}  // namespace
}  // namespace penstock::tracking::ntuplets
