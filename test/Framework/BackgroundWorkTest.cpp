#include "Framework/BackgroundWork.h"

#include <atomic>
#include <thread>

#include "Framework/Error.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

TEST(BackgroundWorkTest, HoldsTheSubmitterBackAndRunsEveryTask) {
  std::atomic<int> finished = 0;
  BackgroundWork work(2, 3);
  for (int submitted = 1; submitted <= 40; ++submitted) {
    work.submit([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      ++finished;
    });
    EXPECT_LE(submitted - finished, 3);
  }
  work.wait();
  EXPECT_EQ(finished, 40);
}

TEST(BackgroundWorkTest, KeepsItsFirstFailure) {
  BackgroundWork work(1, 1);
  work.submit([] { throw Error("no room"); });
  const auto throwsIt = testing::ThrowsMessage<Error>(testing::StrEq("no room"));
  EXPECT_THAT([&] { work.submit([] { ADD_FAILURE() << "it ran after a failure"; }); }, throwsIt);
  EXPECT_THAT([&] { work.wait(); }, throwsIt);
}

}  // namespace
}  // namespace penstock::test
