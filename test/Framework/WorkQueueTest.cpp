#include "Framework/WorkQueue.h"

#include <cstring>

#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

class WorkQueues : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    emulateDevice(5, 500);
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, WorkQueues, testing::Values("emulated", "cuda"),
                         [](auto named) { return named.param; });

TEST_P(WorkQueues, MarkersOrderCopiesAndHostWork) {
  const WorkDevice device(GetParam(), 0);
  const auto onDevice = device.allocate(6);
  const auto pinned = device.allocatePinned(9);
  WorkQueue up = device.makeQueue();
  WorkQueue down = device.makeQueue(QueuePriority::Urgent);
  std::string seen;
  Marker lastRound;
  for (const char* text : {"ab-cd-ef-", "gh-ij-kl-", "mn-op-qr-"}) {
    up.await(lastRound);
    up.runOnHost([&pinned, text] { std::memcpy(pinned.get(), text, 9); });
    up.copy({.to = onDevice.get(), .toPitch = 2, .from = pinned.get(), .fromPitch = 3, .lineBytes = 2, .lines = 3});
    down.await(up.mark());
    down.fill(onDevice.get(), '.', 1);
    down.copy({.to = pinned.get(), .toPitch = 6, .from = onDevice.get(), .fromPitch = 6, .lineBytes = 6, .lines = 1});
    down.runOnHost([&] { seen.append(reinterpret_cast<const char*>(pinned.get()), 6); });
    lastRound = down.mark();
  }
  down.wait();
  EXPECT_EQ(seen, ".bcdef.hijkl.nopqr");
}

TEST(WorkQueue, AFaultReleasesTheQueuesThatWait) {
  emulateDevice()->faultAtWork = 0;
  const WorkDevice device("emulated", 0);
  WorkQueue first = device.makeQueue();
  WorkQueue second = device.makeQueue();
  first.runOnHost([] { ADD_FAILURE() << "work ran after the fault"; });
  second.await(first.mark());
  EXPECT_THROW(second.wait(), DeviceFault);
}

TEST(WorkQueue, SaysWhatIsMissing) {
  emulateDevice()->memoryBytes = 100;
  EXPECT_THROW(WorkDevice("emulated", 0).allocate(101), Error);
  EXPECT_THROW(WorkDevice("abacus", 0), Error);
}

}  // namespace
}  // namespace penstock::test
