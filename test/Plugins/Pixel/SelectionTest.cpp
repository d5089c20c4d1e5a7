#include "Plugins/Pixel/Tracks/Products.h"
#include "test/Support/Collect.h"
#include "test/Support/Environment.h"

namespace penstock::pixel {
namespace {

class Selection : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }

  // Few and small events, with a batch that does not divide them.
  static test::Collected run(const std::string& job, const std::vector<std::string>& keep,
                             std::vector<std::string> overrides = {}) {
    overrides.insert(overrides.begin(), {"process.backend=" + GetParam(), "process.events=5", "process.batch=3",
                                         "process.warmup_seconds=0", "source.pool=0", "source.pileup=10"});
    return test::collect(JobFile::read(test::sourceDirectory() / "jobs" / job), keep, overrides);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Selection, ::testing::Values("cpu", "cuda"), [](const auto& run) { return run.param; });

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

TEST_P(Selection, MayKeepNothing) {
  const test::Collected found = run("pixel-loose.toml", {"loose"}, {"modules.tracks.max_zip=0"});
  ASSERT_EQ(found.events.size(), 5);
  for (const test::StoredEvent& event : found.events) EXPECT_EQ(event.get<Tracks>().size, 0);
}

}  // namespace
}  // namespace penstock::pixel
