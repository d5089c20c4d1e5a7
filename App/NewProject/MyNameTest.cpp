#include <gtest/gtest.h>

#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Testing.h"

namespace penstock::my_name_plugin {

// Three tracks with one hit each: from another vertex, starting too far out, and as wanted.
test::StoredEvent threeTracks() {
  test::StoredEvent event;
  const View<pixel::Hits> hits = event.add<pixel::Hits>("hits", 3);
  const View<pixel::Tracks> tracks = event.add<pixel::Tracks>("tracks", 3);
  const View<pixel::TrackLinks> links = event.add<pixel::TrackLinks>("vertices", 3);
  event.add<pixel::Vertices>("vertices", 2).by_sum_pt2[1] = 1;
  for (int track = 0; track < 3; ++track) {
    hits.r[track] = track == 1 ? 7 : 3;
    links.vertex[track] = track == 0 ? 0 : 1;
    tracks.hits[track][0] = track;
    tracks.pt[track] = static_cast<float>(10 + track);
  }
  return event;
}

void expectOnlyTheLastTrack(const std::string& backend) {
  const test::Collected result =
      test::runModule("MyName", {threeTracks()}, {"modules.tested.max_radius=5", "process.backend=" + backend});

  const ConstView<pixel::Tracks> kept = result.events.at(0).get<pixel::Tracks>();
  ASSERT_EQ(kept.size, 1U);
  EXPECT_EQ(kept.pt[0], 12);
  EXPECT_EQ(kept.hits[0][0], 2);
}

TEST(MyName, ChoosesOnTheCpu) { expectOnlyTheLastTrack("cpu"); }

TEST(MyName, ChoosesOnTheGpu) {
  if (!PENSTOCK_WITH_CUDA || !test::haveGpu()) GTEST_SKIP() << "needs a GPU";
  expectOnlyTheLastTrack("cuda");
}

}  // namespace penstock::my_name_plugin
