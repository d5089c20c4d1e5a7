#include <gtest/gtest.h>

#include <random>

#include "Plugins/Tracking/Elementary.h"

namespace penstock::tracking {
namespace {

TEST(Elementary, AgreesWithTheStandardLibrary) {
  std::mt19937_64 engine(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  const auto near = [](double value, double reference) {
    return std::abs(value - reference) <= 2e-15 * std::abs(reference);
  };
  for (int trial = 0; trial < 200'000; ++trial) {
    const double decades = trial % 2 == 0 ? 1 : 100;
    const double x = unit(engine) * std::pow(10, decades * unit(engine));
    const double y = unit(engine) * std::pow(10, decades * unit(engine));
    ASSERT_PRED2(near, portableAtan2(y, x), std::atan2(y, x)) << y << ", " << x;
    ASSERT_PRED2(near, portableLog(std::abs(x)), std::log(std::abs(x))) << x;
    ASSERT_PRED2(near, portableAsinh(x), std::asinh(x)) << x;
  }
}

TEST(Elementary, IsExactOnTheAxesAndNaNOutsideItsDomain) {
  EXPECT_EQ(portableAtan2(0, 2), 0);
  EXPECT_EQ(portableAtan2(0, -2), std::numbers::pi);
  EXPECT_EQ(portableAtan2(-2, 0), -std::numbers::pi / 2);
  EXPECT_EQ(portableLog(1), 0);
  EXPECT_EQ(portableAsinh(0), 0);
  EXPECT_TRUE(std::isnan(portableAtan2(0, 0)));
  for (const double outside : {0.0, -1.0, std::numeric_limits<double>::infinity(), std::nan("")}) {
    EXPECT_TRUE(std::isnan(portableLog(outside))) << outside;
  }
}

}  // namespace
}  // namespace penstock::tracking
