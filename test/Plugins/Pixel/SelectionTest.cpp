#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "test/Plugins/Pixel/ShippedJob.h"

namespace penstock::pixel {
namespace {

using Selection = ShippedJob;
RUN_ON_EACH_BACKEND(Selection);

// Each column of `all`, cut to the rows whose track has at least that quality.
std::vector<std::vector<std::byte>> columnsOfGoodRows(const test::StoredCollection& all, ConstView<Tracks> tracks,
                                                      std::uint8_t leastQuality) {
  std::vector<std::vector<std::byte>> columns(all.columns.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const std::size_t rowBytes = all.schema->columns[column].rowBytes();
    for (std::size_t row = 0; row < tracks.size; ++row) {
      const std::byte* bytes = all.columns[column].data() + row * rowBytes;
      if (tracks.quality[row] >= leastQuality) columns[column].insert(columns[column].end(), bytes, bytes + rowBytes);
    }
  }
  return columns;
}

TEST_P(Selection, KeepsExactlyTheTracksOfAQualityOrBetter) {
  std::size_t keptBefore = 0;
  for (const auto& [name, quality] :
       {std::pair("loose", looseTrack), {"duplicate", duplicateTrack}, {"bad", badTrack}}) {
    std::size_t kept = 0;
    for (const test::StoredEvent& event :
         run("pixel-loose.toml", {"tracks", "loose"},
             {std::string("modules.loose.min_quality=") + name, "modules.loose.track_room=1"})
             .events) {
      const test::StoredCollection& selected = event.products.at("loose.tracks");
      EXPECT_TRUE(selected.columns ==
                  columnsOfGoodRows(event.products.at("tracks.tracks"), event.get<Tracks>("tracks.tracks"), quality))
          << name << ", event " << event.number;
      kept += selected.size;
    }
    EXPECT_GT(kept, keptBefore) << name;
    keptBefore = kept;
  }
}

TEST_P(Selection, LeavesTheVerticesAndTheirLinksAsTheyWere) {
  const test::Collected all = run("pixel.toml", {"tracks", "vertices"});
  const test::Collected loose = run("pixel-loose.toml", {"vertices"});
  for (std::size_t number = 0; number < all.events.size(); ++number) {
    const auto& before = all.events[number].products;
    const auto& after = loose.events.at(number).products;
    EXPECT_GT(after.at("vertices.vertices").size, 0);
    EXPECT_TRUE(after.at("vertices.vertices").columns == before.at("vertices.vertices").columns);
    EXPECT_TRUE(after.at("vertices.links").columns ==
                columnsOfGoodRows(before.at("vertices.links"), all.events[number].get<Tracks>(), looseTrack));
  }
}

TEST_P(Selection, TheClustersAreTheSameWhetherOrNotTheirLinksAreRead) {
  const test::Collected both = run("pixel.toml", {"clusters"});
  const test::Collected alone = run("pixel.toml", {"clusters.clusters"});
  for (std::size_t number = 0; number < both.events.size(); ++number) {
    const auto& products = both.events[number].products;
    EXPECT_GT(products.at("clusters.links").size, 0);
    EXPECT_TRUE(products.at("clusters.clusters").columns ==
                alone.events.at(number).products.at("clusters.clusters").columns);
  }
}

TEST_P(Selection, MayKeepNothing) {
  const test::Collected found = run("pixel-loose.toml", {"loose"}, {"modules.tracks.max_zip=0"});
  ASSERT_EQ(found.events.size(), 5);
  for (const test::StoredEvent& event : found.events) EXPECT_EQ(event.get<Tracks>().size, 0);
}

TEST_P(Selection, TheTriggerPassesOnTheEventsWhoseLeadingVertexMeetsEachCut) {
  const test::Collected all = run("pixel-loose.toml", {"loose", "vertices"}, {"process.events=8"});
  struct Cut {
    const char* key;
    double (*valueOf)(const ConstView<Vertices>&, std::size_t);
    double sign;  // -1 for an upper limit
  };
  for (const Cut& cut :
       {Cut{"min_sum_pt2", [](const auto&found, auto row) -> double { return found.sum_pt2[row]; }, 1},
        Cut{"min_tracks", [](const auto&found, auto row) -> double { return found.ndof[row] + 1; }, 1},
        Cut{"max_z", [](const auto&found, auto row) -> double { return std::abs(found.z[row]); }, -1}}) {
    std::vector<double> values;
    for (const test::StoredEvent& event : all.events) {
      const ConstView<Vertices> vertices = event.get<Vertices>();
      const std::span sums(vertices.sum_pt2, vertices.size);
      values.push_back(cut.valueOf(vertices, std::ranges::max_element(sums) - sums.begin()));
    }
    // One event lies exactly on the limit.
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    const double limit = sorted[sorted.size() / 2];
    test::Collected expected;
    for (std::size_t event = 0; event < values.size(); ++event) {
      if (cut.sign * (values[event] - limit) >= 0) expected.events.push_back(all.events[event]);
    }
    ASSERT_LT(expected.events.size(), all.events.size());
    const test::Collected kept =
        run("pixel-trigger.toml", {"loose", "vertices"},
            {"process.events=8", "outputs.collect.when=trigger", "modules.trigger.min_sum_pt2=0",
             "modules.trigger.min_tracks=1", "modules.trigger.max_z=100",
             fmt::format("modules.trigger.{}={}", cut.key, limit)});
    EXPECT_EQ(test::firstDifference(kept, expected), "") << cut.key;
  }
}

TEST_P(Selection, TheTriggerRejectsAnEventWithNoVertex) {
  const test::Collected found =
      run("pixel-trigger.toml", {"trigger"},
          {"modules.vertices.min_pt=1000", "modules.trigger.min_sum_pt2=0", "modules.trigger.min_tracks=1"});
  ASSERT_EQ(found.events.size(), 5);
  for (const test::StoredEvent& event : found.events) EXPECT_EQ(event.get<Decision>().accept[0], 0);
}

}  // namespace
}  // namespace penstock::pixel
