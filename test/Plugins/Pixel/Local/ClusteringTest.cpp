#include <random>

#include "DataFormats/Clusters.h"
#include "DataFormats/Digis.h"
#include "DataFormats/Hits.h"
#include "test/Plugins/Pixel/Local/RawEvents.h"

namespace penstock::test::local {
namespace {

using namespace pixel;
using testing::ElementsAre;

// The definition itself, by comparing every pair of a module's digis.
std::vector<std::int32_t> clustersByDefinition(ConstView<Digis> digis) {
  std::map<std::uint16_t, std::vector<std::size_t>> byModule;
  for (std::size_t digi = 0; digi < digis.size; ++digi) byModule[digis.module[digi]].push_back(digi);
  byModule.erase(noModule);
  std::vector<std::int32_t> links(digis.size, noRow);
  std::int32_t kept = 0;
  for (auto& [module, left] : byModule) {
    while (!left.empty()) {
      std::vector<std::size_t> group{left.front()};
      left.erase(left.begin());
      std::uint64_t charge = 0;
      for (std::size_t index = 0; index < group.size(); ++index) {
        const std::size_t member = group[index];
        charge += digis.charge[member];
        std::erase_if(left, [&](std::size_t other) {
          const bool touches = std::abs(digis.row[other] - digis.row[member]) <= 1 &&
                               std::abs(digis.column[other] - digis.column[member]) <= 1;
          if (touches) group.push_back(other);
          return touches;
        });
      }
      if (charge <= (module < 96 ? 2000U : 4000U)) continue;
      for (const std::size_t member : group) links[member] = kept;
      ++kept;
    }
  }
  return links;
}

std::vector<Pixel> lattice(std::uint32_t module, std::uint32_t step, std::uint32_t adc = 100) {
  std::vector<Pixel> pixels;
  for (std::uint32_t column = 0; column < 416; column += step) {
    for (std::uint32_t row = 0; row < 160; row += step) pixels.push_back({module, row, column, adc});
  }
  return pixels;
}

// Dense patches with repeats. Half of the events scatter their modules' words, and some modules pass 4000 words.
using Clustering = EachBackend;
RUN_ON_EACH_BACKEND(Clustering);

TEST_P(Clustering, MatchesTheDefinitionOnRandomEvents) {
  std::mt19937 random(5);
  const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random() % bound); };
  std::vector<RawEvent> events;
  for (int index = 0; index < 12; ++index) {
    std::vector<Pixel> pixels;
    for (int patch = 0; patch < 60; ++patch) {
      const std::uint32_t module = patch % 2 == 0 ? below(moduleCount) : 90 + below(12);
      const std::uint32_t count = patch == 7 ? 400U * index : below(80);
      const std::uint32_t side = 2 + below(patch == 7 ? 150 : 20);
      const std::uint32_t row = below(2) * (160 - side);
      const std::uint32_t column = below(3) * (416 - side) / 2;
      for (std::uint32_t added = 0; added < count; ++added)
        pixels.push_back({module, row + below(side), column + below(side), below(70)});
    }
    if (index % 2 == 0) std::ranges::shuffle(pixels, random);
    events.push_back(index % 5 == 0 ? RawEvent() : eventOf(pixels));
  }
  for (const StoredEvent& event : reconstruct(events).events) {
    const auto links = event.get<DigiLinks>();
    const std::vector<std::int32_t> expected = clustersByDefinition(event.get<Digis>());
    EXPECT_TRUE(std::vector(links.cluster, links.cluster + links.size) == expected) << event.number;
    EXPECT_EQ(event.get<Hits>().size, expected.empty() ? 0 : std::ranges::max(expected) + 1);
  }
}

TEST_P(Clustering, AFullyLitModuleIsOneClusterWithAllItsCharge) {
  DetectorConditions conditions = plainConditions();
  std::ranges::fill(conditions.gainCodes, GainCode{6, 0});
  const Collected run = reconstruct({eventOf(lattice(700, 1, 232))}, conditions);
  const auto hits = run.events[0].get<Hits>();
  ASSERT_EQ(hits.size, 1);
  EXPECT_EQ(hits.charge[0], std::uint64_t{160} * 416 * (232 * 6 * 47 - 60));
  EXPECT_GT(hits.charge[0], std::uint64_t{1} << 32);
  EXPECT_EQ(std::pair(hits.size_x[0], hits.size_y[0]), (std::pair<std::int16_t, std::int16_t>(-1023, -1023)));
}

TEST_P(Clustering, AModuleMayHoldAsManyClustersAsFitIntoIt) {
  std::vector<Pixel> pixels;
  for (std::uint32_t row = 0; row < moduleRows; row += 2) {
    for (std::uint32_t column = 0; column < moduleColumns; column += 2) pixels.push_back({200, row, column});
  }
  EXPECT_EQ(reconstruct({eventOf(pixels)}).events.at(0).get<Clusters>().size, pixels.size());
}

TEST_P(Clustering, RepeatedPixelsAllCountAndInvalidOnesNever) {
  const Pixel pixel{300, 40, 40, 10};
  const Collected run = reconstruct({eventOf(std::vector(5000, pixel)),
                                     eventOf(std::vector(12, pixel)),
                                     {framed(fedOf(300), Words(3000, wordOf(pixel) & 0xFFFF00FF))}});
  for (const auto& [event, copies] : {std::pair(0, 5000U), std::pair(1, 12U)}) {
    const auto hits = run.events[event].get<Hits>();
    EXPECT_THAT(std::span(hits.charge, hits.size), ElementsAre(copies * plainCharge(pixel)));
  }
  EXPECT_EQ(run.events[2].get<Hits>().size, 0);
  EXPECT_EQ(run.events[2].get<DigiErrors>().size, 3000);
}

// Two rows of one column, whose charges are in a ratio close to a border between eighths.
TEST_P(Clustering, BalancesLightAndHeavySidesExactly) {
  std::mt19937 random(6);
  std::vector<RawEvent> events;
  for (const std::uint32_t most : {8U, 30U, 100U, 3000U, 40000U}) {
    for (int draw = 0; draw < (most > 3000 ? 2 : 20); ++draw) {
      const std::uint32_t eighths = random() % 8;
      const std::uint32_t copies = 1 + most / 16 + random() % (most / 8);
      const std::uint32_t adc = 200 + random() % 50;
      std::vector<Pixel> pixels((8 - eighths) * copies, Pixel{300, 40, 40, adc});
      pixels.insert(pixels.end(), (8 + eighths) * copies, Pixel{300, 41, 40, adc});
      pixels.back().adc += random() % 3 - 1;
      events.push_back(eventOf(pixels));
    }
  }
  for (const StoredEvent& event : reconstruct(events).events) {
    const auto digis = event.get<Digis>();
    std::int64_t sum = 0;
    std::int64_t gap = 0;
    for (std::size_t digi = 0; digi < digis.size; ++digi) {
      sum += digis.charge[digi];
      gap += digis.row[digi] == 41 ? digis.charge[digi] : -digis.charge[digi];
    }
    const auto clusters = event.get<Clusters>();
    ASSERT_EQ(clusters.size, 1);
    EXPECT_EQ(clusters.balance_x[0], static_cast<float>(gap) / static_cast<float>(sum)) << event.number;
    EXPECT_EQ(clusters.eighths_x[0], 8 * std::abs(gap) / sum) << event.number;
    EXPECT_EQ(clusters.balance_y[0], 0) << event.number;
  }
}

TEST_P(Clustering, AModuleMayBeSpreadOverSeveralFeds) {
  DetectorConditions conditions = plainConditions();
  for (RocCabling& roc : conditions.cabling) roc.module = roc.module == 1800 ? 1300 : roc.module;
  const Collected run = reconstruct({eventOf({{1300, 9, 9}, {1500, 9, 9}, {1800, 10, 10}})}, conditions);
  const auto hits = run.events[0].get<Hits>();
  ASSERT_NE(fedOf(1300), fedOf(1800));
  EXPECT_THAT(std::span(hits.charge, hits.size), ElementsAre(2 * 9340, 9340));
}

// Ten times the usual words, with 16,640 clusters in a module, and more hits than 16 bits can count.
TEST_P(Clustering, AHugeEventFollowsSmallAndEmptyOnes) {
  std::vector<Pixel> pixels;
  for (std::uint32_t module = 0; module < moduleCount; module += 50)
    std::ranges::copy(lattice(module, 2), std::back_inserter(pixels));
  const RawEvent small = eventOf(lattice(5, 40));
  const Collected run = reconstruct({{}, small, small, {}, small, eventOf(pixels), small});
  std::vector<std::size_t> sizes;
  for (const StoredEvent& event : run.events) sizes.push_back(event.get<Hits>().size);
  EXPECT_THAT(sizes, ElementsAre(0, 44, 44, 0, 44, 38 * 16640, 44));
  EXPECT_EQ(run.events[5].get<Hits>().module[38 * 16640 - 1], 1850);
}

TEST_P(Clustering, TheChargeCutIsStrict) {
  DetectorConditions conditions = plainConditions();
  std::ranges::fill(conditions.gainCodes, GainCode{0, 0});
  const auto copies = [](std::uint32_t module, std::size_t count) {
    return eventOf(std::vector(count, Pixel{module, 1, 1}));
  };
  std::vector<std::size_t> sizes;
  for (const StoredEvent& event :
       reconstruct({copies(95, 20), copies(95, 21), copies(96, 40), copies(96, 41)}, conditions).events) {
    sizes.push_back(event.get<Hits>().size);
  }
  EXPECT_THAT(sizes, ElementsAre(0, 1, 0, 1));
}

using HitFinding = EachBackend;
RUN_ON_EACH_BACKEND(HitFinding);

TEST_P(HitFinding, CornerPixelsLieAtTheBorder) {
  DetectorConditions conditions = plainConditions();
  ModuleGeometry& geometry = conditions.geometry[200];
  geometry.x.lorentzShift = geometry.y.lorentzShift = 0;
  conditions.beamSpot = {{0.5F, 0, 1}};
  const Collected run =
      reconstruct({eventOf({{200, 0, 0}, {200, 159, 0}, {200, 0, 415}, {200, 159, 415}})}, conditions);
  const auto hits = run.events[0].get<Hits>();
  ASSERT_EQ(hits.size, 4);
  for (std::size_t hit = 0; hit < 4; ++hit) {
    EXPECT_FLOAT_EQ(hits.x_local[hit], hit % 2 == 0 ? -0.805F : 0.805F);
    EXPECT_FLOAT_EQ(hits.y_local[hit], hit < 2 ? -3.225F : 3.225F);
    EXPECT_EQ(hits.size_x[hit], -8);
    EXPECT_EQ(hits.size_y[hit], -16);
    EXPECT_FLOAT_EQ(hits.x_variance[hit], 0.005F * 0.005F);
    EXPECT_NEAR(hits.z[hit], geometry.centre[2] + geometry.y.direction[2] * hits.y_local[hit] - 1, 1e-5);
    EXPECT_NEAR(hits.iphi[hit], std::atan2(hits.y[hit], hits.x[hit]) * 32768 / std::numbers::pi, 3);
  }
}

TEST_P(HitFinding, EdgeChargesAtFullScaleBalance) {
  DetectorConditions conditions = plainConditions();
  conditions.gainLayout.gainMinimum = 65596.5F / 47 / 200 - 2;  // 200 ADC counts are 65,536 electrons
  const Collected run =
      reconstruct({eventOf({{200, 10, 20, 200}, {200, 11, 20, 100}, {200, 12, 20, 200}})}, conditions);
  ASSERT_EQ(run.events[0].get<Digis>().charge[0], 65535);
  const auto hits = run.events[0].get<Hits>();
  ASSERT_EQ(hits.size, 1);
  EXPECT_EQ(hits.size_x[0], 24);
  EXPECT_FLOAT_EQ(hits.x_local[0], conditions.geometry[200].x.lorentzShift + 0.01F * (11.5F - 81));
}

}  // namespace
}  // namespace penstock::test::local
