#include "Plugins/Spectro/Spots/Stamps.h"
#include "test/Plugins/Spectro/Fixtures.h"

namespace penstock::spectro {
namespace {

TEST(SpectroSpots, AreThoseOfGpuSpecter) {
  SKIP_WITHOUT_SHARED("spectro");
  const std::filesystem::path data = test::sharedDirectory() / "spectro";
  const SpotTables spots =
      locateSpots(readPsf(data / "psf-r0-00051060.fits"), {{6230.0, 6399.6, 0.8}}, {.firstFibre = 125, .fibres = 50});
  FitsReader golden(data / "frame-r0-sim-f64.fits");
  golden.select("PATCHES");
  ASSERT_EQ(golden.rows(), std::ssize(spots.patches));
  for (long long row = 0; row < golden.rows(); ++row) {
    const Patch& patch = spots.patches[row];
    for (const auto& [column, value] : {std::pair("FIBER0", 125 + patch.firstCoreFibre),
                                        {"K0", patch.firstBin},
                                        {"X0", patch.box.left},
                                        {"X1", patch.box.right},
                                        {"Y0", patch.box.bottom},
                                        {"Y1", patch.box.top}}) {
      EXPECT_EQ(golden.cellNumbers(column, row).at(0), value) << column << row;
    }
  }
  Stamps stamps;
  stamps.render(spots.view(), 30, 5);
  const std::vector<double> expected = readHdu(data / "frame-r0-sim-f64.fits", "SPOTS");
  ASSERT_EQ(expected.size(), 5U * 187);
  for (int index = 0; index < 5 * 187; ++index)
    ASSERT_NEAR(stamps[spots.layout.spot(30 + index / 187, 112)][index % 187], expected[index], 1e-9);
}

TEST(SpectroSpots, AGaussianOneHasItsCentreAndWidth) {
  const Spectrograph gaussian{
      .fibres = 1, .range = {6000, 6001, 0.8}, .halfWidth = 10, .halfHeight = 10, .hermiteDegree = 0};
  const SpotTables spots = locateSpots(gaussian.psf(), gaussian.range, {.fibres = 1, .bundleSize = 1, .subbundles = 1});
  const auto quantity = [&](int which) { return spots.layout.quantity(spots.coefficients.data(), 0, which); };
  Stamps stamps;
  stamps.render(spots.view(), 0, 1);
  double meanX = 0;
  double varianceY = 0;
  for (int pixel = 0; pixel < 21 * 21; ++pixel) {
    const int y = spots.corners[0].y + pixel / 21;
    meanX += stamps[0][pixel] * (spots.corners[0].x + pixel % 21);
    varianceY += stamps[0][pixel] * std::pow(y - quantity(centreY), 2);
  }
  EXPECT_NEAR(meanX, quantity(centreX), 1e-6);
  EXPECT_NEAR(varianceY, std::pow(quantity(sigmaY), 2) + 1.0 / 12, 1e-6);
}

TEST(SpectroSpots, NoOverlapLiesOutsideTheBandEvenIfTracesTurn) {
  std::mt19937 random(3);
  std::uniform_real_distribution<> shift(-40, 40);
  for (int trial = 0; trial < 30; ++trial) {
    const Spectrograph made{6, {6000, 6040, 0.5 + 0.05 * trial}};
    Psf psf = made.psf();
    for (int term = 0; term < 6 * 3 && trial > 5; ++term)
      psf.coefficients[psf.format.firstCoefficient(term / 3, centreY) + term % 3] += shift(random) * (1 + term % 3);
    const SpotTables spots =
        locateSpots(psf, made.range, {.fibres = 6, .bundleSize = 6, .subbundles = 2, .coreBins = 20});
    for (const Patch& patch : spots.patches) {
      int widest = 0;
      for (int one = 0; one < patch.unknowns(spots.layout); ++one) {
        for (int other = 0; other < one; ++other) {
          const Corner first = spots.corners[patch.spot(spots.layout, one)];
          const Corner second = spots.corners[patch.spot(spots.layout, other)];
          if (std::abs(first.x - second.x) < 17 && std::abs(first.y - second.y) < 11)
            widest = std::max(widest, one - other);
        }
      }
      ASSERT_GE(patch.bandwidth, widest) << trial;
      ASSERT_TRUE(trial > 5 || patch.bandwidth == widest) << trial;
    }
  }
}

TEST(SpectroSpots, DesiRangesHaveTheirBinsAndPatches) {
  const Patching one{.fibres = 1, .bundleSize = 1, .subbundles = 1};
  for (const auto& [range, bins, patches] : {std::tuple(WavelengthRange{3600, 5800, 0.8}, 2751, 56U),
                                             {{5760, 7620, 0.8}, 2326, 47U},
                                             {{7520, 9824, 0.8}, 2881, 58U}}) {
    const SpotTables spots = locateSpots(Spectrograph{1, range}.psf(), range, one);
    EXPECT_EQ(spots.layout.bins, bins);
    EXPECT_EQ(spots.patches.size(), patches);
  }
}

}  // namespace
}  // namespace penstock::spectro
