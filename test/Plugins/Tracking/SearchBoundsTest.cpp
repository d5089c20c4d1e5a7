// The GPU's first, rough tests must pass all that the exact ones pass, and little else.

#include <gtest/gtest.h>

#include "Framework/Random.h"
#include "Plugins/Tracking/Automaton/Cuda/PhiWindow.h"
#include "Plugins/Tracking/Ntuplets/Criteria.h"
#include "Plugins/Tracking/Ntuplets/Cuda/Direction.h"

namespace penstock::tracking {
namespace {

float powerOfTen(Random& random, double least, double most) {
  return static_cast<float>(std::pow(10, random.uniform(least, most)));
}

// Its phi is off by as much as a consistent hit's may be.
RingHit hitAt(Random& random, double r, double phi) {
  const double units = phi * unitsPerRadian + random.uniform(-1, 1) * (mostPhiError - 0.5);
  return {{0, static_cast<float>(r)},
          {static_cast<float>(r * std::cos(phi)), static_cast<float>(r * std::sin(phi))},
          static_cast<std::int16_t>(std::lround(units)),
          0,
          0};
}

TEST(SearchBounds, TheWindowInPhiHoldsEachFirstHitWhoseCirclePassesTheBeam) {
  constexpr float halfWidth = 2000;
  Random random(1, 0);
  double passed = 0;
  double narrow = 0;
  for (int draw = 0; draw < 300'000; ++draw) {
    const double scale = powerOfTen(random, -1, 1.5);
    const auto maxCurvature = static_cast<float>(powerOfTen(random, -2.5, -1) / scale);
    const auto maxDistance = static_cast<float>(powerOfTen(random, -2.5, -0.3) * scale);
    const double curvature = maxCurvature * random.uniform(-1.1, 1.1) * (draw % 2 == 0 ? 1 : powerOfTen(random, -7, 0));
    const double distance = maxDistance * random.uniform(-1.1, 1.1) * (draw % 5 == 0 ? 4 : 1);
    const double axis = random.uniform(-4, 4);
    RingHit hits[3];
    double r = scale * random.uniform(2, 3);
    for (RingHit& hit : hits) {
      hit = hitAt(random, r, axis + std::asin(std::clamp(0.5 * curvature * r + distance / r, -1., 1.)));
      r += scale * powerOfTen(random, -1.5, 0.8);
    }
    const auto& [first, middle, last] = hits;
    const auto behind = static_cast<float>(static_cast<std::int16_t>(first.phi - middle.phi));
    if (std::abs(behind) > halfWidth || !circlePassesBeam(maxCurvature, maxDistance, first.xy, middle.xy, last.xy))
      continue;

    const float leastR = first.rz.r * (draw % 3 == 0 ? 1 : powerOfTen(random, -0.1, 0));
    const float mostR = std::min(middle.rz.r, first.rz.r * (draw % 3 == 0 ? 1 : powerOfTen(random, 0, 0.1)));
    const PhiWindow window =
        OuterStep(middle.rz.r, last.rz.r, static_cast<std::int16_t>(last.phi - middle.phi))
            .windowBehind(BeamAllowance::of(maxCurvature, maxDistance, leastR, last.rz.r), leastR, mostR, halfWidth);
    ASSERT_GE(behind, window.least) << draw;
    ASSERT_LE(behind, window.most) << draw;
    ++passed;
    narrow += window.most - window.least < halfWidth / 4 ? 1 : 0;
  }
  EXPECT_GT(passed, 100'000);
  EXPECT_GT(narrow / passed, 0.2);
}

TEST(SearchBounds, ParallelBonesHaveNearDirections) {
  using ntuplets::Direction;
  Random random(2, 0);
  const auto anyBone = [&](float length) {
    const auto part = [&] { return length * static_cast<float>(random.uniform(-1, 1)) * powerOfTen(random, -2, 0); };
    return Vector{part(), part(), part()};
  };
  const auto areNear = [](Vector one, Vector other, float leastCosineSquared) {
    const float scale = Direction::scaleFor(leastCosineSquared);
    return (Direction::of(one, scale).gapTo(Direction::of(other, scale)) & Direction::farBits) == 0;
  };
  int parallel = 0;
  int nearByChance = 0;
  for (int draw = 0; draw < 200'000; ++draw) {
    const float leastCosineSquared = 1 - powerOfTen(random, -8, 0);
    const Vector one = anyBone(powerOfTen(random, 0, 3));
    const Vector aside = anyBone(3 * std::sqrt(one.dot(one) * (1.0000002F - leastCosineSquared)));
    const Vector other = (one + aside) * (powerOfTen(random, -1, 1) * (draw % 2 == 0 ? 1.F : -1.F));
    nearByChance += areNear(one, anyBone(1), 0.99999F) ? 1 : 0;
    if (std::min(one.dot(one), other.dot(other)) <= shortestLength * shortestLength ||
        !ntuplets::areParallel(leastCosineSquared, {one.x, one.y, one.z}, {other.x, other.y, other.z})) {
      continue;
    }
    ++parallel;
    ASSERT_TRUE(areNear(one, other, leastCosineSquared)) << draw;
    const float scale = Direction::scaleFor(leastCosineSquared);
    const auto [least, most] = std::minmax({Direction::of(one, scale).dip(), Direction::of(other, scale).dip()});
    ASSERT_LE(most - least, Direction::mostDipGap) << draw;
  }
  EXPECT_GT(parallel, 100'000);
  EXPECT_LT(nearByChance, 2000);
}

}  // namespace
}  // namespace penstock::tracking
