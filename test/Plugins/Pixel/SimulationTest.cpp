#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <complex>
#include <set>

#include "DataFormats/Digis.h"
#include "DataFormats/Hits.h"
#include "Framework/Testing.h"
#include "Plugins/Pixel/Simulation/Helix.h"
#include "Plugins/Pixel/Simulation/Simulator.h"
#include "test/Support/Environment.h"

namespace penstock::pixel::simulation {
namespace {

using testing::HasSubstr;

JobFile pixelJob() { return JobFile::read(test::sourceDirectory() / "jobs/pixel.toml"); }

test::Collected run(const std::vector<std::string>& keep, int events, std::vector<std::string> overrides) {
  overrides.insert(overrides.begin(),
                   {"process.backend=cpu", "source.pool=0", fmt::format("process.events={}", events)});
  return test::collect(pixelJob(), keep, overrides);
}

Vector globalPosition(const IdealGeometry& geometry, ConstView<Crossings> crossings, std::size_t row) {
  const ModuleGeometry& sensor = geometry.modules[crossings.module[row]];
  return Vector::from(sensor.centre) + Vector::from(sensor.x.direction) * crossings.x_local[row] +
         Vector::from(sensor.y.direction) * crossings.y_local[row];
}

// Of the crossings of primaries above 1 GeV from the circle on which they started, in cm.
double greatestDeviation(double materialScale) {
  const IdealGeometry geometry;
  const SimulatedEvent event = Simulator({1, 10, 3.5, materialScale, 0}).simulate(0);
  const ConstView<Particles> particles = event.generated.particles;
  double greatest = 0;
  for (std::size_t row = 0; row < event.crossings.size; ++row) {
    const std::int32_t particle = event.crossings.particle[row];
    if (particles.primary[particle] == 0 || particles.pt[particle] < 1) continue;
    const Vector point = globalPosition(geometry, event.crossings, row);
    const double radius = particles.pt[particle] / momentumPerRadius;
    const double halfTurned = std::asin(point.radius() / (2 * radius));
    const auto expected = std::polar(point.radius(), particles.phi[particle] - particles.charge[particle] * halfTurned);
    const double expectedZ = particles.z[particle] + 2 * radius * halfTurned * std::sinh(particles.eta[particle]);
    greatest = std::max({greatest, std::abs(expected - std::complex(point.x, point.y)), std::abs(expectedZ - point.z)});
  }
  return greatest;
}

TEST(PixelSimulation, ParticlesFollowExactHelicesUnlessTheyScatter) {
  EXPECT_LT(greatestDeviation(0), 1e-4);
  EXPECT_GT(greatestDeviation(1), 1e-2);
}

TEST(PixelSimulation, LayersLeaveOnlyTheGapsBetweenModules) {
  const SimulatedEvent event = Simulator({2, 200, 3.5, 1, 0}).simulate(0);
  const ConstView<Particles> particles = event.generated.particles;
  double sought = 0;
  double throughFour = 0;
  for (std::size_t row = 0; row < particles.size; ++row) {
    if (particles.primary[row] == 0 || particles.pt[row] < 1 || std::abs(particles.eta[row]) > 1) continue;
    ++sought;
    throughFour += std::popcount(particles.layers[row]) >= 4 ? 1 : 0;
  }
  ASSERT_GT(sought, 200);
  EXPECT_NEAR(throughFour / sought, std::pow(6.48 / 6.7, 4), 0.06);
}

TEST(PixelSimulation, BigPixelsLieAtTheEdgesOfChips) {
  EXPECT_DOUBLE_EQ(rowAxis.lowerEdge(0), -0.81);
  EXPECT_DOUBLE_EQ(rowAxis.lowerEdge(1), -0.80);
  EXPECT_DOUBLE_EQ(rowAxis.lowerEdge(79), -0.02);
  EXPECT_DOUBLE_EQ(rowAxis.lowerEdge(81), 0.02);
  EXPECT_DOUBLE_EQ(columnAxis.lowerEdge(1), -3.21);
  EXPECT_DOUBLE_EQ(columnAxis.lowerEdge(416), 3.24);
  for (std::int32_t pixel = 0; pixel < columnAxis.pixels(); ++pixel) {
    ASSERT_EQ(columnAxis.pixelAt(columnAxis.lowerEdge(pixel) + 1e-6), pixel);
    ASSERT_EQ(columnAxis.pixelAt(columnAxis.lowerEdge(pixel + 1) - 1e-6), pixel);
  }
}

TEST(PixelSimulation, AnEventDependsOnSeedAndNumberAlone) {
  const test::Collected fresh = run({"source"}, 4, {"source.pileup=3", "process.threads=1"});
  EXPECT_EQ(test::firstDifference(fresh, run({"source"}, 4, {"source.pileup=3", "process.batch=3"})), "");
  EXPECT_EQ(test::firstDifference(fresh, run({"source"}, 4, {"source.pileup=3", "source.pool=4"})), "");
  EXPECT_NE(test::firstDifference(fresh, run({"source"}, 4, {"source.pileup=3", "source.seed=4294967297"})), "");
}

TEST(PixelSimulation, APoolRepeats) {
  const test::Collected pooled = run({"source"}, 3, {"source.pileup=0", "source.pool=2"});
  const auto z = [&](std::size_t event) { return pooled.events[event].get<Collisions>().z[0]; };
  EXPECT_EQ(pooled.events[0].get<Collisions>().size, 1);
  EXPECT_NE(z(1), z(0));
  EXPECT_EQ(z(2), z(0));
  EXPECT_THAT(test::failureOf(pixelJob(), {"source.pool=100000"}), HasSubstr("lower `pool`"));
}

TEST(PixelSimulation, EveryWordUnpacksToAPixelOnItsParticlesPath) {
  const test::StoredEvent event = run({"source", "digis"}, 1, {"source.pileup=200", "source.dead_modules=0"}).events[0];
  const auto digis = event.get<Digis>();
  const auto origins = event.get<DigiOrigins>();
  const auto crossings = event.get<Crossings>();
  ASSERT_EQ(origins.size, digis.size);
  EXPECT_EQ(event.get<DigiErrors>().size, 0);
  std::set<std::uint16_t> finishedModules;
  std::size_t noise = 0;
  for (std::size_t digi = 0; digi < digis.size; ++digi) {
    const std::int32_t crossing = origins.crossing[digi];
    const std::uint16_t module = digis.module[digi];
    if (module != noModule && (digi == 0 || digis.module[digi - 1] != module)) {
      ASSERT_TRUE(finishedModules.insert(module).second) << "the words of module " << module << " are not contiguous";
    }
    if (crossing == noRow) {
      noise += module != noModule ? 1 : 0;
      continue;
    }
    ASSERT_EQ(module, crossings.module[crossing]);
    ASSERT_GT(digis.charge[digi], 1800);
    ASSERT_NEAR(rowAxis.lowerEdge(digis.row[digi]), crossings.x_local[crossing],
                0.035 + 0.015 * std::abs(crossings.x_slope[crossing]));
    ASSERT_NEAR(columnAxis.lowerEdge(digis.column[digi]), crossings.y_local[crossing],
                0.031 + 0.015 * std::abs(crossings.y_slope[crossing]));
  }
  EXPECT_GT(finishedModules.size(), 1850);
  EXPECT_THAT(noise, testing::AllOf(testing::Gt(40), testing::Lt(130)));
}

TEST(PixelSimulation, DeadModulesAreSilentAndKnownAndTheBeamHasAWidth) {
  const test::StoredEvent event = run({"source", "hits"}, 1, {"source.pileup=200"}).events[0];
  const IdealGeometry known = knownGeometry({1, 0.02, 0});
  EXPECT_EQ(std::ranges::count(known.modules, allChips, &ModuleGeometry::deadChips), 37);
  const auto hits = event.get<Hits>();
  for (std::size_t hit = 0; hit < hits.size; ++hit) ASSERT_EQ(known.modules[hits.module[hit]].deadChips, 0);

  const auto particles = event.get<Particles>();
  std::set<float> places;
  for (std::size_t row = 0; row < particles.size; ++row) {
    if (particles.primary[row] != 0) places.insert(particles.x[row]);
  }
  double squares = 0;
  for (const double x : places) squares += x * x;
  EXPECT_LE(places.size(), event.get<Collisions>().size);
  EXPECT_NEAR(std::sqrt(squares / static_cast<double>(places.size())), 0.0015, 0.0003);
}

TEST(PixelSimulation, EachModuleIsListedForThePatchAtItsCentre) {
  const IdealGeometry geometry;
  const std::vector<LayerPatches> layers = patchesOf(geometry.modules);
  for (std::uint16_t module = 0; module < moduleCount; ++module) {
    const LayerPatches& layer = layers[layerOf(module)];
    const float* centre = geometry.modules[module].centre;
    const float along = layer.isBarrel ? centre[2] : std::hypot(centre[0], centre[1]);
    const auto& listed = layer.modules[layer.sliceAt(along)][LayerPatches::sectorAt(centre[0], centre[1])];
    ASSERT_THAT(listed, testing::IsSupersetOf({module, noModule}));
  }
}

TEST(PixelSimulation, AGeometryThatOverfillsAPatchIsRefused) {
  IdealGeometry geometry;
  std::fill_n(geometry.modules.begin() + 1, LayerPatches::mostModules, geometry.modules[0]);
  EXPECT_THAT([&] { patchesOf(geometry.modules); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("overlaps too many others")));
}

TEST(PixelSimulation, DefaultEventsAreAsBusyAsThoseOfCms) {
  constexpr int events = 16;
  double words = 0;
  double hits = 0;
  for (const test::StoredEvent& event : run({"source", "hits"}, events, {}).events) {
    words += static_cast<double>(event.get<DigiOrigins>().size) / events;
    hits += static_cast<double>(event.get<Hits>().size) / events;
  }
  EXPECT_NEAR(words, 60'000, 8000);
  EXPECT_NEAR(hits, 15'500, 2000);
}

}  // namespace
}  // namespace penstock::pixel::simulation
