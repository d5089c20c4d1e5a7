#include "Plugins/Tracking/Performance/Accumulators.h"

#include <gtest/gtest.h>

namespace penstock::tracking::performance {

TEST(Accumulators, TwoSamplesAddUpToOne) {
  Moments low;
  Moments high;
  for (const double value : {1, 2, 3}) low(value);
  for (const double value : {11, 13}) high(value);
  (low += Moments()) += high;
  EXPECT_DOUBLE_EQ(low.value(), 6);
  EXPECT_DOUBLE_EQ(low.variance(), (25 + 16 + 9 + 25 + 49) / 4.0);
}

TEST(Accumulators, AFractionLiesOneDeviationFromEachEndOfItsInterval) {
  Fraction fraction;
  for (int trial = 0; trial < 10; ++trial) fraction(trial < 3);
  const auto [low, high] = fraction.interval();
  EXPECT_NEAR(0.3 - low, std::sqrt(low * (1 - low) / 10), 1e-12);
  EXPECT_NEAR(high - 0.3, std::sqrt(high * (1 - high) / 10), 1e-12);
}

}  // namespace penstock::tracking::performance
