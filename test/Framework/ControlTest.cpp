// Filters and the policies for errors.

#include <fmt/format.h>

#include <random>
#include <thread>

#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::vector<std::uint64_t> numbersIn(const Collected& run) {
  std::vector<std::uint64_t> numbers;
  numbers.reserve(run.events.size());
  for (const StoredEvent& event : run.events) numbers.push_back(event.number);
  return numbers;
}

std::string resultOf(const Summary& summary, const std::string& label) {
  return std::ranges::find(summary.modules, label, &Summary::Module::label)->results.at(0).second;
}

// `first` has 0, 9, 150, 0, 21, 1200 and 3 rows, in a cycle.
TEST_P(OnDevice, AFilterDecidesWhatLaterModulesAndOutputsSee) {
  const Collected all = collect(pipeline(), {"last", "after"}, with({"batch=5", "events=9"}));
  const Collected some =
      collect(pipeline(), {"last", "after"}, with({"batch=5", "events=9", "modules.middle.when=some"}));
  ASSERT_THAT(numbersIn(some), ElementsAre(1, 2, 4, 5, 8));
  Collected expected = all;
  std::erase_if(expected.events, [](const StoredEvent& event) { return event.number % 7 % 3 == 0; });
  EXPECT_EQ(firstDifference(some, expected), "");
  EXPECT_EQ(resultOf(some.summary, "some"), "accepted 5 of 9 events");
}

TEST_P(OnDevice, AModuleNeverSeesARejectedEvent) {
  const Collected run = collect(pipeline(), {"last"},
                                with({"batch=8", "events=9", "modules.last.most_rows=1000", "modules.last.when=few",
                                      "modules.middle.when=some"}));
  EXPECT_THAT(numbersIn(run), ElementsAre(1, 2, 4, 8));
  EXPECT_EQ(resultOf(run.summary, "few"), "accepted 4 of 5 events");
}

TEST_P(OnDevice, AnOutputCanAskForEveryEvent) {
  const Collected run = collect(pipeline(), {"first", "last"},
                                with({"batch=3", "events=7", "modules.middle.when=some", "outputs.collect.when=[]"}));
  ASSERT_EQ(run.events.size(), 7);
  EXPECT_EQ(run.events[6].get<Numbers>("first.repeated").size, 3);
  EXPECT_EQ(run.events[6].get<Numbers>("last.repeated").size, 0);
  EXPECT_EQ(run.events[4].get<Numbers>("last.repeated").size, 42);
}

TEST_P(OnDevice, FiltersGiveTheSameBytesUnderAnySettings) {
  std::mt19937 random(11);
  const auto pick = [&](std::vector<std::string> options) { return options[random() % options.size()]; };
  std::uint64_t replayed = 0;
  for (unsigned seed = 0; seed < 30; ++seed) {
    emulateDevice(seed, 20);
    replayed += runAndCompare(
                    {pick({"after", "last"}), pick({"first", "wrong", "middle"})},
                    {"streams=" + pick({"1", "3"}), "batch=" + pick({"1", "4", "64"}),
                     "memory_debug=" + pick({"off", "off", "poison", "separate"}), "modules.wrong.type=TestAdd",
                     "modules.wrong.numbers=source", "modules.wrong.when=" + pick({"some", "few", "[]"}),
                     "modules.middle.when=" + pick({"some", "[]"}), "modules.last.when=" + pick({"few", "some", "[]"}),
                     "modules.some.least=" + pick({"5", "100"}), "source.pinned=" + pick({"false", "true"}),
                     pick({"modules.some.backend=cpu", "modules.middle.backend=cpu", "modules.first.backend=cpu",
                           "devices=[0,0]"})})
                    .replayedChains;
  }
  EXPECT_GT(replayed, 0);
}

TEST(Filters, AreCheckedWithTheJobFile) {
  EXPECT_THAT(failureOf(pipeline(), {"modules.last.when=first"}), HasSubstr("'first' is no filter"));
  EXPECT_THAT(failureOf(pipeline(), {"modules.last.when=sume"}), HasSubstr("did you mean 'some'"));
  EXPECT_THAT(failureOf(pipeline(), {"modules.first.when=some"}), HasSubstr("cycle"));
}

TEST_P(OnDevice, SkipsTheFailedEventsAndHarmsNoOthers) {
  Collected expected = collect(pipeline(), {"first", "after"}, with({"events=20", "backend=cpu"}));
  std::erase_if(expected.events, [](const StoredEvent& event) { return event.number % 7 == 5; });
  for (const std::string setting : {"batch=1", "batch=4", "batch=64", "backend=cpu"}) {
    const Collected run =
        collect(pipeline(), {"first", "after"},
                with({"events=20", "batch=3", "modules.last.most_rows=1000", "modules.last.on_error=skip", setting}));
    EXPECT_EQ(firstDifference(run, expected), "") << setting;
    ASSERT_EQ(run.summary.skipped.size(), 3) << setting;
    EXPECT_EQ(run.summary.warnings.at(0).count, 3);
    EXPECT_THAT(run.summary.toText(),
                HasSubstr("Skipped: 3 events\n  event 5, last: too many rows; raise most_rows\n  event 12,"));
    EXPECT_THAT(run.summary.toJson(),
                HasSubstr(R"({"number":19,"run":1,"event":19,"module":"last","cause":"too many)"));
  }
}

TEST_P(OnDevice, AModulesOwnPolicyWins) {
  EXPECT_THAT(failureOf(pipeline(), with({"keep=last", "batch=4", "events=9", "on_error=skip",
                                          "modules.last.on_error=stop", "modules.last.most_rows=1000"})),
              StartsWith("event 5, module 'last'"));
}

TEST_P(OnDevice, ReadingABatchSideBySideChangesNeitherItsBytesNorItsFirstFailure) {
  const std::vector<std::string> reading{"source.blocking=true", "source.pinned=true", "batch=16"};
  onProduce = [](const std::string& /*name*/, Event& event) { event.warn("read"); };
  const Summary summary = runAndCompare({"last"}, reading);
  EXPECT_EQ(summary.warnings.at(0).count, 60);
  EXPECT_EQ(summary.warnings.at(0).firstEvent, 0);

  onProduce = [](const std::string& /*name*/, Event& event) {
    if (event.number() >= 6) throw Error("unreadable");
  };
  EXPECT_THAT(failureOf(pipeline(), with({"keep=last", "source.blocking=true", "batch=16", "events=16"})),
              StartsWith("event 6, "));
  onProduce = nullptr;
}

TEST_P(OnDevice, RedoesOnTheCpuWhatTheDeviceCannotHold) {
  const Summary summary =
      runAndCompare({"last", "after"}, {"batch=8", "memory=1MiB", "on_error=cpu", "events=30",
                                        "modules.middle.when=some", "source.sizes=[9,9,1,9,9,9,9,9,9,9,9,20000]"});
  ASSERT_EQ(summary.warnings.size(), 1);
  EXPECT_EQ(summary.warnings[0].message, "an event was redone on the CPU");
  EXPECT_EQ(summary.warnings[0].count, 2);
  EXPECT_EQ(summary.warnings[0].firstEvent, 11);
}

TEST_P(OnDevice, StopsIfTheCpuFailsToo) {
  EXPECT_THAT(
      failureOf(pipeline(), with({"keep=last", "batch=4", "events=9", "on_error=cpu", "modules.last.most_rows=1000"})),
      StartsWith("event 5, module 'last' (TestRepeat), produce: too many rows"));
}

TEST(ErrorPolicy, NeverSkipsAFaultOfTheDevice) {
  for (const std::string sync : {"false", "true"}) {
    emulateDevice();
    EXPECT_THAT(failureOf(pipeline(), {"process.backend=emulated", "process.keep=wrong", "process.on_error=skip",
                                       "modules.wrong.mistake=fault", "process.sync=" + sync}),
                HasSubstr("an emulated kernel failed"));
  }
}

TEST(ErrorPolicy, WarnsOfAFailureThatDoesNotComeAgain) {
  std::atomic<bool> hasFailed = false;
  onProduce = [&](const std::string& /*name*/, Event& event) {
    if (event.number() == 7 && !hasFailed.exchange(true)) throw Error("just once");
  };
  const Collected run =
      collect(pipeline(), {"first"},
              {"process.backend=cpu", "process.on_error=skip", "process.keep=hook", "modules.hook.type=TestHook"});
  EXPECT_EQ(run.events.size(), 60);
  EXPECT_EQ(run.summary.warnings.at(0).message, "a batch failed, but not when it was run again");
}

TEST(ErrorPolicy, RefusesTheCpuForAModuleThatHasNoSuchImplementation) {
  emulateDevice();
  EXPECT_THAT(failureOf(pipeline(), {"process.backend=emulated", "process.on_error=cpu", "process.keep=hook",
                                     "modules.hook.type=TestDeviceHook"}),
              HasSubstr("module 'hook' (TestDeviceHook) has no CPU implementation"));
}

TEST(Watchdog, NamesTheModuleAndTheEvent) {
  const JobFile job = JobFile::parse(R"(
    process = {module_seconds = 0.25, keep = "slow"}
    source = {type = "TestNumbers"}
    modules.slow = {type = "TestStall", event = 17, seconds = 0.8})",
                                     "job");
  EXPECT_EQ(failureOf(job),
            "event 17, module 'slow' (TestStall): it has run for more than the 0.25 s of process.module_seconds");
  EXPECT_EQ(failureOf(job, {"process.module_seconds=100", "modules.slow.seconds=0.01"}), "(no error)");
}

TEST(Watchdog, NamesAChainThatTheDeviceDoesNotFinish) {
  emulateDevice();
  onDevice = [] { std::this_thread::sleep_for(std::chrono::milliseconds(800)); };
  EXPECT_THAT(
      failureOf(pipeline(), {"process.backend=emulated", "process.keep=hook", "modules.hook.type=TestDeviceHook",
                             "process.module_seconds=0.25", "process.only_events=3"}),
      AllOf(StartsWith("event 3, the device work of hook: "), HasSubstr("module_seconds")));
}

}  // namespace
}  // namespace penstock::test
