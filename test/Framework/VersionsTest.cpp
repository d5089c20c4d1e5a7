// Conditions that change during a job.

#include "Framework/Plan/Versions.h"

#include <fmt/format.h>

#include <random>

#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

JobFile jobWithVersions(const std::string& versions) {
  return JobFile::parse(R"(
    source = {type = "TestNumbers", sizes = [2]}
    modules.add = {type = "TestAdd", numbers = "source"}
    [conditions.shift]
    type = "TestOffset"
  )" + versions,
                        "versions");
}

// Version k adds 1000 * k, and holds for `length` events.
JobFile jobChangingEvery(unsigned length) {
  std::string versions;
  for (unsigned k = 0; k * length < 60; ++k) {
    versions +=
        fmt::format("v{} = {{valid = '1:{}-1:{}', amount = {}}}\n", k, k * length, k * length + length - 1, 1000 * k);
  }
  return jobWithVersions(versions);
}

TEST_P(OnDevice, EachEventSeesItsOwnConditionsLoadedOnce) {
  std::mt19937 random(3);
  const auto pick = [&](std::vector<std::string> options) { return options[random() % options.size()]; };
  for (unsigned seed = 0; seed < 20; ++seed) {
    const auto device = emulateDevice(seed);
    const unsigned length = 1 + seed % 7;
    offsetLoads = 0;
    const Collected run = collect(
        jobChangingEvery(length), {"add"},
        with({"streams=" + pick({"1", "4", "20"}), "batch=" + pick({"1", "4"}),
              "conditions_versions=" + pick({"1", "2", "9"}), pick({"devices=[0,0]", "backend=cpu", "graphs=true"})}));
    ASSERT_EQ(run.events.size(), 60);
    for (const StoredEvent& event : run.events) {
      EXPECT_EQ(event.get<Numbers>().value[1], event.number * eventStride + 1 + event.number / length * 1000);
    }
    EXPECT_EQ(offsetLoads, (60 + length - 1) / length);
    EXPECT_EQ(device->allocatedBytes, 0);
  }
}

TEST(Versions, EachReachesADeviceOnce) {
  const auto device = emulateDevice();
  collect(jobChangingEvery(6), {"add"}, {"process.backend=emulated", "process.streams=8", "process.batch=4"});
  EXPECT_EQ(device->callbacks, 10 * 2);
  EXPECT_EQ(device->copies, 10 * 2 + 10);
}

// Publishes a large table for each ten events, and notes how far ahead of the outputs it is asked to.
struct TestChangingSource : Source {
  ConditionsOutput<Offset> offset{this, "offset", "Its first record is the interval"};
  Output<Numbers> numbers{this, "numbers", "One zero"};
  Parameter<std::uint64_t> damaged{this, "damaged", 400, "The event that has no identifier"};
  static inline std::atomic<std::uint64_t> consumed = 0;
  static inline std::atomic<std::uint64_t> mostAhead = 0;

  std::uint64_t size() const override { return 400; }
  EventId id(std::uint64_t number) const override {
    if (number == *damaged) throw Error("its identifier is damaged");
    return {number / 10, number % 10};
  }
  void produce(Event& event) const override {
    auto& out = event.create(numbers, 1);
    out.value[0] = 0;
    std::fill_n(out.tag[0], 3, 0);
  }
  std::vector<Interval> intervals() const override {
    std::vector<Interval> runs;
    for (std::uint64_t run = 0; run < 40; ++run) runs.push_back({{run, 0}, {run, 9}});
    return runs;
  }
  void load(std::size_t interval, Setup& setup) const override {
    const std::uint64_t ahead = interval * 10 - consumed;
    for (std::uint64_t most = mostAhead; most < ahead && !mostAhead.compare_exchange_weak(most, ahead);) {
    }
    setup.publish(offset, std::vector<Offset>(100'000, {interval}));
  }
};
PENSTOCK_REGISTER(TestChangingSource, "A run for each ten events");

struct TestRunChecker : Sink {
  Input<Numbers> numbers{this, "numbers", "Must be the event's run"};

  void consume(const Event& event) override {
    EXPECT_EQ(event.get(numbers).value[0], event.id().run);
    ++TestChangingSource::consumed;
  }
};
PENSTOCK_REGISTER(TestRunChecker, "Counts events");

TEST(Versions, OnlyAFewAreHeldAtOnce) {
  const JobFile job = JobFile::parse(R"(
    process = {backend = "emulated", streams = 64, batch = 3, memory = "16MB"}
    source = {type = "TestChangingSource"}
    modules.add = {type = "TestAdd", numbers = "source"}
    outputs.check = {type = "TestRunChecker", numbers = "add"})",
                                     "job");
  for (const unsigned versions : {1U, 3U}) {
    const auto device = emulateDevice(versions);
    TestChangingSource::consumed = TestChangingSource::mostAhead = 0;
    EXPECT_EQ(failureOf(job, {fmt::format("process.conditions_versions={}", versions)}), "(no error)");
    EXPECT_EQ(TestChangingSource::consumed, 400);
    EXPECT_EQ(TestChangingSource::mostAhead, (versions - 1) * 10);
    EXPECT_LE(device->peakBytes, (versions + 1) * 800'000 + 12 * 140'000);
  }
  EXPECT_EQ(failureOf(job, {"source.damaged=55", "process.on_error=skip"}), "its identifier is damaged");
  EXPECT_THAT(failureOf(job, {"process.memory=700kB"}),
              AllOf(HasSubstr("the conditions ask for"), HasSubstr("--memory")));
}

TEST(Versions, AnEventWithoutOneFails) {
  const JobFile job = jobWithVersions(R"(
    early = {valid = "1:0-1:9", amount = 1}
    broken = {valid = "1:12 - 1:13", amount = 666}
    late = {valid = "1:14-", amount = 2})");
  EXPECT_THAT(failureOf(job, {"process.keep=add", "process.events=12", "process.batch=4"}),
              StartsWith("event 10, conditions 'shift' (TestOffset): no version is valid for run 1, event 10"));
  const Summary summary = collect(job, {"add"}, {"process.on_error=skip", "process.batch=4"}).summary;
  ASSERT_EQ(summary.skipped.size(), 4);
  EXPECT_EQ(summary.skipped[3].cause, "[conditions.shift.broken]: this offset cannot be loaded");
}

TEST(Versions, AreCheckedWithTheJobFile) {
  const auto faultOf = [](const std::string& versions, const std::vector<std::string>& overrides = {}) {
    return failureOf(jobWithVersions(versions), overrides);
  };
  EXPECT_EQ(faultOf("amount = 1\na = {valid = 1}"), "(no error)");
  EXPECT_THAT(faultOf("amount = 1\na = {valid = 1}\nb = {valid = 9, file = 'gone.bin'}", {"process.keep=add"}),
              AllOf(HasSubstr("versions:8: conditions.shift.b.file: there is no '"), HasSubstr("/gone.bin'")));
  EXPECT_THAT(faultOf("a = {amount = 1}"),
              HasSubstr("versions:6: [conditions.shift.a] is a version, and needs 'valid'"));
  EXPECT_THAT(faultOf("a = {valid = '1'}"), HasSubstr("[conditions.shift.a] needs 'amount'"));
  EXPECT_THAT(faultOf("a = {valid = '1', amount = 1}", {"conditions.shift.a.amuont=2"}),
              HasSubstr("did you mean 'amount'"));
  EXPECT_THAT(faultOf("amount = 1\na = {valid = '1-3'}\nb = {valid = '3:7-'}"),
              HasSubstr("are valid for the same events"));
  EXPECT_THAT(faultOf("amount = 1", {"conditions.other.a.valid=1"}), HasSubstr("there is no [conditions.other]"));
  for (const char* valid : {"", "-", "-3", "5-4", "1:", "1:2:3", "one", "1-2-3", "99999999999999999999"}) {
    EXPECT_THAT(faultOf(fmt::format("a = {{amount = 1, valid = '{}'}}", valid)), HasSubstr("write a run such as"))
        << valid;
  }
}

TEST(Versions, AnIntervalReadsBackAsWritten) {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const EventId one{random() % 4, random() >> 1};
    const EventId other{random() % 4, random() >> 1};
    const auto [first, last] = std::minmax(one, other);
    const Interval parsed =
        detail::parseInterval(fmt::format("{}:{}-{}:{}", first.run, first.event, last.run, last.event));
    EXPECT_TRUE(parsed.first == first && parsed.last == last);
    const Interval runs = detail::parseInterval(fmt::format("{}-{}", first.run, last.run));
    EXPECT_TRUE(runs.first == (EventId{first.run, 0}) && runs.last == (EventId{last.run, ~0ULL}));
  }
}

}  // namespace
}  // namespace penstock::test
