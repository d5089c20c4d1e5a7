#include "Plugins/Poseidon/Pipeline/Pace.h"

#include <gmock/gmock.h>

namespace penstock::poseidon::test {
namespace {

// Of one run whose stages took that many hours, and then the flush.
std::string limitAfter(int reading, int hashing, int writing, int flushing = 0) {
  using std::chrono::hours;
  const Moment hashed = Moment::clock::now() - hours(writing + flushing);
  const Moment began = hashed - hours(reading + hashing);
  Pace pace;
  pace.addRun({0, began, began, began + hours(reading)}, {hashed, true, nullptr}, hours(writing), 8);
  pace.addFlush(hours(flushing));
  return pace.describeLimit(false);
}

TEST(PoseidonPace, IsTheGpusOnlyIfMostRunsWaitForIt) {
  using testing::StartsWith;
  EXPECT_EQ(limitAfter(17, 81, 2),
            "the GPU (of the runs' time, 17% went to reading, 81% to hashing and 2% to writing)");
  EXPECT_THAT(limitAfter(94, 4, 2), StartsWith("the disk, reading"));
  EXPECT_THAT(limitAfter(31, 35, 34), StartsWith("the disk, writing"));
  EXPECT_THAT(limitAfter(17, 81, 2, 30), StartsWith("the disk, writing"));
}

}  // namespace
}  // namespace penstock::poseidon::test
