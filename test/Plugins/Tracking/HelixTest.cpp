#include "Plugins/Tracking/Kalman/Helix.h"

#include "Framework/Random.h"
#include "Plugins/Tracking/Detector/Field.h"
#include "test/Support/Environment.h"

namespace penstock::tracking {
namespace {

TEST(Approximations, AreAsGoodAsTheySay) {
  Random random(1, 0);
  for (int draw = 0; draw < 10'000; ++draw) {
    const double exponent = random.uniform(-60, 60);
    ASSERT_NEAR(quickLog(static_cast<float>(std::exp(exponent))), exponent, 1e-4);
    const auto value = static_cast<float>(std::exp(exponent));
    ASSERT_NEAR(crudeLog(value), exponent, 0.031);
    ASSERT_NEAR(quickInverse(value) * value, 1, 1e-5);
    ASSERT_NEAR(quickInverseRoot(value) * std::sqrt(value), 1, 1e-5);
    const double angle = random.uniform(0, fullTurn);
    ASSERT_NEAR(turnsOf(static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))) * fullTurn, angle,
                2e-5);
    const auto x = static_cast<float>(random.uniform(0, 1));
    ASSERT_NEAR(x * arctangentRatio(x * x), std::atan(x), 1e-5);
    ASSERT_NEAR(x * tangentRatio(x * x), std::tan(x), 1e-6);
  }
}

// A positive particle turns clockwise in a field along +z.
TEST(Helix, ReachesARadiusWhereTheExactOneDoesAndIsFoundAgainFromThreePoints) {
  const std::vector<FieldMap> field{sample(FieldSeries{1, {{2}}}, 100, 300)};
  Random random(2, 0);
  for (int draw = 0; draw < 1000; ++draw) {
    const auto phi = static_cast<float>(random.uniform(-3, 3));
    const auto cotTheta = static_cast<float>(random.uniform(-3, 3));
    const auto qOverPt = static_cast<float>(random.uniform(0.1, 4) * (draw % 2 == 0 ? 1 : -1));
    Helix helix{{0, 0, 0}, std::cos(phi), std::sin(phi), cotTheta, qOverPt, 0};
    helix.advance(field[0], 0);
    const double curvature = -2 * ptPerTeslaCm * qOverPt;
    std::vector<Vector> points;
    for (const float r : {10.0F, 20.0F, 35.0F}) {
      helix.advance(field[0], helix.stepToRadius(r));
      const double halfTurn = std::asin(r * curvature / 2);
      ASSERT_NEAR(helix.at.x, r * std::cos(phi + halfTurn), 1e-4);
      ASSERT_NEAR(helix.at.y, r * std::sin(phi + halfTurn), 1e-4);
      ASSERT_NEAR(helix.at.z, cotTheta * 2 * halfTurn / curvature, 1e-4);
      points.push_back(helix.at);
    }
    const ThreePointHelix through(field[0], points[0], {points[1], 0, {}, 0, {}, 20, {}}, points[2]);
    ASSERT_NEAR(through.helix.qOverPt, qOverPt, 1e-4);
    ASSERT_NEAR(through.helix.cotTheta, cotTheta, 1e-4);
  }
}

}  // namespace
}  // namespace penstock::tracking
