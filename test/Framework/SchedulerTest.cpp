#include <malloc.h>

#include <condition_variable>
#include <numeric>
#include <set>

#include "Framework/Testing.h"
#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Opens when enough threads have arrived. A scheduler that cannot bring them fails the test instead of hanging it.
class Meeting {
 public:
  explicit Meeting(int expected) : missing_(expected) {}

  void arrive() {
    const std::scoped_lock lock(mutex_);
    --missing_;
    changed_.notify_all();
  }
  void wait() {
    std::unique_lock lock(mutex_);
    EXPECT_TRUE(changed_.wait_for(lock, std::chrono::seconds(60), [this] { return missing_ <= 0; }));
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int missing_;
};

class Scheduling : public testing::Test {
 protected:
  void TearDown() override { onProduce = nullptr; }

  JobFile job_ = JobFile::parse(R"(
    process = {keep = ["a"], quiet = true}
    source = {type = "TestNumbers"}
    [modules]
    a = {type = "TestHook", name = "a"}
    b = {type = "TestHook", name = "b"}
    c = {type = "TestHook", name = "c"}
    device = {type = "TestDeviceHook"}
  )",
                                "hooks");
};

std::vector<std::uint64_t> numbersOf(const Collected& run) {
  std::vector<std::uint64_t> numbers;
  for (const StoredEvent& event : run.events) numbers.push_back(event.number);
  return numbers;
}

TEST_F(Scheduling, IndependentModulesOfOneEventRunSideBySide) {
  Meeting meeting(3);
  onProduce = [&](const std::string&, Event&) {
    meeting.arrive();
    meeting.wait();
  };
  EXPECT_EQ(
      failureOf(job_, {"process.keep=['a','b','c']", "process.threads=3", "process.streams=1", "process.events=1"}),
      "(no error)");
}

TEST_F(Scheduling, OneWorkerServesOtherEventsWhileEverySlotWaitsForTheDevice) {
  emulateDevice();
  Meeting meeting(16);
  onProduce = [&](const std::string&, Event&) { meeting.arrive(); };
  onDevice = [&] {
    meeting.arrive();
    meeting.wait();
  };
  EXPECT_EQ(failureOf(job_, {"process.keep=['device','a']", "process.backend=emulated", "process.threads=1",
                             "process.streams=8", "process.events=8"}),
            "(no error)");
}

TEST_F(Scheduling, ABlockingSourceHoldsUpNoWorker) {
  Meeting otherEventRan(1);
  onProduce = [&](const std::string& name, Event& event) {
    if (name == "source" && event.number() == 0) otherEventRan.wait();
    if (name == "a") otherEventRan.arrive();
  };
  EXPECT_EQ(failureOf(job_, {"source.blocking=true", "process.threads=1", "process.streams=2"}), "(no error)");
}

TEST_F(Scheduling, ASlowReadHoldsUpNoOtherBatch) {
  emulateDevice();
  Meeting everySlotReads(4);
  onProduce = [&](const std::string& name, Event& event) {
    if (name != "source" || event.number() % 3 != 0) return;
    everySlotReads.arrive();
    everySlotReads.wait();
  };
  onDevice = [] {};
  EXPECT_EQ(failureOf(job_, {"process.keep=['device']", "process.backend=emulated", "source.blocking=true",
                             "process.threads=1", "process.streams=4", "process.batch=3", "process.events=12"}),
            "(no error)");
}

TEST_F(Scheduling, ABatchIsReadSideBySideAndFailsWithItsFirstEventThatDoes) {
  emulateDevice();
  Meeting laterOneFails(1);
  onProduce = [&](const std::string& name, Event& event) {
    if (name != "source" || event.number() == 0) return;
    if (event.number() == 1) laterOneFails.wait();
    if (event.number() == 3) laterOneFails.arrive();
    throw Error("unreadable");
  };
  onDevice = [] {};
  EXPECT_THAT(failureOf(job_, {"process.keep=['device']", "process.backend=emulated", "source.blocking=true",
                               "process.threads=2", "process.streams=2", "process.batch=4", "process.events=4"}),
              testing::AllOf(testing::StartsWith("event 1, "), testing::EndsWith("unreadable")));
}

TEST_F(Scheduling, SinksSeeEachEventOnceAndInOrderWhileUnaskedModulesDoNotRun) {
  std::atomic<int> calls = 0;
  onProduce = [&](const std::string& name, Event& event) {
    EXPECT_EQ(name, "a");
    ++calls;
    std::this_thread::sleep_for(std::chrono::microseconds(event.number() * 7919 % 500));
  };
  const Collected run =
      collect(job_, {"source"}, {"process.threads=4", "process.streams=7", "process.batch=7", "process.warmup=100"});
  std::vector<std::uint64_t> expected(60);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(numbersOf(run), expected);
  EXPECT_EQ(run.summary.events, 60);
  EXPECT_EQ(calls, 160);
}

TEST_F(Scheduling, RunsOnlyChosenEvents) {
  onProduce = [](const std::string&, Event&) {};
  const Collected run =
      collect(job_, {"source"}, {"process.only_events=59, 7-9,3,8", "process.batch=2", "process.events=1"});
  EXPECT_THAT(numbersOf(run), ElementsAre(3, 7, 8, 9, 59));
  EXPECT_EQ(run.events[2].get<Numbers>().value[2], 8 * eventStride + 2);
  EXPECT_THAT(failureOf(job_, {"process.only_events=60"}), HasSubstr("the source has 60 events"));
  for (const std::string list : {"9-7", "1,,2", "x", "-1", "1-2-3", "99999999999999999999"}) {
    EXPECT_THAT(failureOf(job_, {"process.only_events=" + list}), HasSubstr("write a list such as 3,7-9")) << list;
  }
  EXPECT_TRUE(collect(job_, {"source"}, {"process.events=0", "process.warmup=5"}).events.empty());
}

TEST_F(Scheduling, AnErrorNamesItsEventAndModuleAndStopsTheJob) {
  onProduce = [](const std::string&, Event& event) {
    if (event.number() == 21) throw std::runtime_error("no good");
  };
  EXPECT_EQ(failureOf(job_, {"source.count=1000000000000", "process.threads=4", "process.batch=4",
                             "outputs.rows.type=Count", "outputs.rows.keep=source"}),
            "event 21, module 'a' (TestHook), produce: no good");
}

TEST_F(Scheduling, CountsWarnings) {
  onProduce = [](const std::string&, Event& event) {
    if (event.number() % 10 == 4) event.warn("odd");
  };
  const Summary summary = collect(job_, {"source"}, {"process.threads=4", "process.warmup=20"}).summary;
  ASSERT_EQ(summary.warnings.size(), 1);
  EXPECT_EQ(summary.warnings[0].count, 6);
  EXPECT_EQ(summary.warnings[0].firstEvent, 4);
  EXPECT_THAT(summary.toText(), HasSubstr("a: odd (6 times, first in event 4)"));
}

TEST_F(Scheduling, AnEndlessSourceNeedsALimit) {
  onProduce = [](const std::string&, Event&) {};
  EXPECT_THAT(failureOf(job_, {"source.type=EmptySource"}), HasSubstr("the source is endless"));
  EXPECT_EQ(failureOf(job_, {"source.type=EmptySource", "process.seconds=0.01"}), "(no error)");
}

#if __GLIBC_PREREQ(2, 33)  // for mallinfo2
TEST_F(Scheduling, MemoryStaysFlatOverAMillionEvents) {
  if (mallinfo2().uordblks == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";
  std::atomic<std::size_t> early = 0;
  std::atomic<std::size_t> late = 0;
  onProduce = [&](const std::string&, Event& event) {
    if (event.number() == 10000) early = mallinfo2().uordblks;
    if (event.number() == 999999) late = mallinfo2().uordblks;
  };
  EXPECT_EQ(failureOf(job_, {"source.count=1000000", "source.sizes=[0,30,2]", "process.threads=2", "process.streams=2",
                             "process.batch=5", "modules.r.type=TestRepeat", "modules.r.numbers=source",
                             "process.backend=cpu", "outputs.rows.type=Count", "outputs.rows.keep=r"}),
            "(no error)");
  EXPECT_GT(late, 0);
  EXPECT_LT(late, early + 500000);
}
#endif

}  // namespace
}  // namespace penstock::test
