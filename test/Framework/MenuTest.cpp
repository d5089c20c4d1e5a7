// Paths, streams, prescales, and what the summary says of them.

#include <fmt/format.h>

#include <random>

#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using EventNumbers = std::vector<std::uint64_t>;

EventNumbers eventsOf(const Collected& run, const std::string& acceptedBy = "") {
  EventNumbers numbers;
  for (const StoredEvent& event : run.events) {
    if (acceptedBy.empty() || event.get<Decision>(acceptedBy).accept[0] != 0) numbers.push_back(event.number);
  }
  return numbers;
}

// `first` has 0, 9, 150, 0, 21, 1200 and 3 rows, in a cycle.
JobFile withMenu(const std::vector<std::pair<std::string, std::string>>& paths) {
  JobFile job = pipeline();
  job.set("modules.menu.type", "Menu", "the test");
  for (const auto& [name, cut] : paths) job.set("modules.menu.paths." + name, cut, "the test");
  return job;
}

TEST_P(OnDevice, WhenTakesAnExpressionOfDecisions) {
  const auto passing = [&](const std::string& when) {
    return eventsOf(collect(pipeline(), {"first"}, with({"batch=3", "events=7", "outputs.collect.when=" + when})));
  };
  EXPECT_THAT(passing("some and few"), ElementsAre(1, 2, 4));
  EXPECT_THAT(passing("['some', 'few.decision']"), ElementsAre(1, 2, 4));
  EXPECT_THAT(passing("not some or not few"), ElementsAre(0, 3, 5, 6));
  EXPECT_THAT(passing("['not (some and few)', 'few', 'count(first) > 0']"), ElementsAre(6));
  EXPECT_THAT(eventsOf(collect(pipeline(), {"last"}, with({"events=7", "modules.middle.when=not some"}))),
              ElementsAre(0, 3, 6));
}

TEST(When, TakesALabelAsItIsBeforeItReadsAnExpression) {
  JobFile job = pipeline();
  job.section("modules.not some", {}).settings = job.find("modules.some")->settings;
  const auto passing = [&](const std::string& when) {
    return eventsOf(
        collect(job, {"first"}, {"process.backend=cpu", "process.events=7", "outputs.collect.when=" + when}));
  };
  EXPECT_THAT(passing("not some"), ElementsAre(1, 2, 4, 5));
  EXPECT_THAT(passing("not `not some`"), ElementsAre(0, 3, 6));
}

// All 16 events pass `all`, and every second one reaches `rare`.
TEST_P(OnDevice, APathThatWasNotReachedCountsAsNo) {
  const JobFile job = JobFile::parse(R"(
    source = {type = "TestNumbers", count = 16, sizes = [1, 2]}
    [modules]
    all = {type = "TestFilter", numbers = "source"}
    half = {type = "TestFilter", numbers = "source", least = 2}
    more = {type = "TestRepeat", numbers = "source", when = "half"}
    rare = {type = "TestFilter", numbers = "more"}
    either = {type = "TestEither", left = "rare", right = "all"}
    menu = {type = "Menu", paths = {own = "true", behind = "count(more) >= 0"}})",
                                     "job");
  const EventNumbers odd{1, 3, 5, 7, 9, 11, 13, 15};
  for (const std::string setting : {"batch=1", "batch=5", "modules.either.backend=cpu", "modules.rare.backend=cpu"}) {
    for (const std::string when : {"either", "rare or all", "menu.own", "count(more) > 0 or all"}) {
      const Collected run = collect(job, {"source", "rare", "menu"}, with({setting, "outputs.collect.when=" + when}));
      EXPECT_EQ(run.events.size(), 16) << setting << ", " << when;
      EXPECT_EQ(eventsOf(run, "rare.decision"), odd);
      EXPECT_EQ(eventsOf(run, "menu.behind"), odd);
    }
  }
  const Collected gaps = collect(job, {"more"}, with({"outputs.collect.when=not rare"}));
  EXPECT_THAT(eventsOf(gaps), ElementsAre(0, 2, 4, 6, 8, 10, 12, 14));
  EXPECT_EQ(gaps.events.at(0).get<Numbers>().size, 0);
  EXPECT_THAT(gaps.summary.toText(), HasSubstr("rare: decision: accepted 8 of 8 events"));
}

TEST_P(OnDevice, MenusAndSelectorsGiveTheSameBytesUnderAnySettings) {
  JobFile job = withMenu({{"big", "count(good) > 4 and prescale(2)"},
                          {"small", "not big and max(first.tag[2]) < 10"},
                          {"mixed", "few and small"}});
  job.set("modules.good.type", "Selector", "the test");
  job.set("modules.good.rows", "first", "the test");
  job.set("modules.good.cut", "first.tag[0] >= max(first.tag[1]) / 2", "the test");
  job.set("modules.last.numbers", "good", "the test");
  job.set("modules.last.when", "menu.big or menu.mixed", "the test");
  const Collected expected = collect(job, {"menu", "last"}, {"process.backend=cpu", "outputs.collect.when=[]"});
  EXPECT_FALSE(eventsOf(expected, "menu.big").empty());
  std::mt19937 random(3);
  const auto pick = [&](std::vector<std::string> options) { return options[random() % options.size()]; };
  std::uint64_t replayed = 0;
  for (unsigned round = 0; round < 12; ++round) {
    const std::vector<std::string> settings = with(
        {"outputs.collect.when=[]", "streams=" + pick({"1", "3"}), "batch=" + pick({"1", "7", "64"}),
         "memory_debug=" + pick({"off", "off", "poison", "separate"}),
         pick({"modules.good.backend=cpu", "modules.menu.backend=cpu", "modules.few.backend=cpu", "devices=[0,0]"})});
    const Collected run = collect(job, {"menu", "last"}, settings);
    EXPECT_EQ(firstDifference(run, expected), "") << testing::PrintToString(settings);
    replayed += run.summary.replayedChains;
  }
  EXPECT_GT(replayed, 0);
}

TEST_P(OnDevice, AMenuAndASelectorCanBeRedoneOnTheCpu) {
  JobFile job = withMenu({{"big", "count(good) > 4"}});
  job.set("modules.good.type", "Selector", "the test");
  job.set("modules.good.rows", "first", "the test");
  job.set("modules.good.cut", "first.tag[0] == 1", "the test");
  job.set("source.sizes", Value::List{9, 1, 20000, 300}, "the test");
  const Collected run =
      collect(job, {"menu", "good"}, with({"events=12", "streams=1", "batch=1", "memory=2MiB", "on_error=cpu"}));
  EXPECT_EQ(run.summary.warnings.at(0).count, 3);
  EXPECT_EQ(firstDifference(run, collect(job, {"menu", "good"}, with({"events=12", "backend=cpu"}))), "");
}

TEST(Menus, AHundredPathsAddOneKernelAndNoCallback) {
  const auto workOf = [](const JobFile& job, const std::string& when) {
    const auto device = emulateDevice(1, 0);
    const Collected run = collect(job, {"first"},
                                  {"process.backend=emulated", "process.batch=4", "process.streams=1",
                                   "modules.first.room=2000", "outputs.collect.when=" + when});
    EXPECT_GT(run.summary.replayedChains, 0);
    return std::pair(device->callbacks.load(), device->workDone.load());
  };
  std::vector<std::pair<std::string, std::string>> paths;
  for (int path = 0; path < 100; ++path) {
    paths.emplace_back(fmt::format("p{}", path), fmt::format("count(first.tag[0] > {}) > 1 and prescale(2)", path));
  }
  const auto [callbacks, work] = workOf(pipeline(), "[]");
  const auto [menuCallbacks, menuWork] = workOf(withMenu(paths), "menu.p1 or menu.p99");
  constexpr int batches = 15;
  EXPECT_EQ(menuCallbacks, callbacks);
  EXPECT_EQ((menuWork - work) / batches, 1);  // the rest copies its program, once
}

struct TestSteppedIds : Source {
  Parameter<std::uint64_t> step{this, "step", 1, "From one identifier to the next"};

  std::uint64_t size() const override { return 6000; }
  EventId id(std::uint64_t number) const override { return {3, 100 + number * *step}; }
  void produce(Event& /*event*/) const override {}
};
PENSTOCK_REGISTER(TestSteppedIds, "Identifiers that go in steps");

JobFile prescaledJob() {
  return JobFile::parse(R"toml(
    process.keep = "menu"
    source.type = "TestSteppedIds"
    [modules.menu]
    type = "Menu"
    [modules.menu.paths]
    a = "prescale(10)"
    b = "prescale(10)"
    twice = "prescale(2) and prescale(2)"
    never = "prescale(0)"
    always = "prescale(1)")toml",
                        "job");
}

TEST(Prescales, KeepOneOfEachNIdentifiersUnderAnySettings) {
  const EventNumbers kept = eventsOf(collect(prescaledJob(), {"menu.a"}, {"process.events=200"}), "menu.a");
  ASSERT_EQ(kept.size(), 20);
  for (std::size_t block = 0; block < kept.size(); ++block) EXPECT_EQ(kept[block] / 10, block);
  // Stored samples depend on the choice, so it may never change.
  EXPECT_THAT(EventNumbers(kept.begin(), kept.begin() + 4), ElementsAre(7, 17, 21, 30));
  EventNumbers ofShards;
  for (const std::string shard : {"0/3", "1/3", "2/3"}) {
    const Collected run =
        collect(prescaledJob(), {"menu.a"},
                {"process.events=200", "process.batch=7", "process.threads=3", "process.shard=" + shard});
    std::ranges::copy(eventsOf(run, "menu.a"), std::back_inserter(ofShards));
  }
  EXPECT_EQ(ofShards, kept);
}

TEST(Prescales, KeepInStepNeitherWithIdentifiersNorWithEachOther) {
  for (const std::int64_t step : {1L, 2L, 5L, 10L, 1000L, 3564L, 1L << 32}) {
    JobFile job = prescaledJob();
    job.set("source.step", step, "the test");
    job.set("process.batch", 64, "the test");
    const std::vector<Summary::Path> paths = runJob(job).menus.at(0).paths;
    EXPECT_NEAR(paths[0].accepted, 600, 4 * 23) << step;
    EXPECT_NEAR(paths[1].overlaps[0], 60, 4 * 8) << step;
    EXPECT_NEAR(paths[2].accepted, 1500, 4 * 34) << step;
    EXPECT_EQ(paths[3].accepted, 0);
    EXPECT_EQ(paths[4].accepted, 6000);
  }
}

JobFile countedJob() {
  JobFile job = withMenu({{"low", "event.number < 90"},
                          {"high", "event.number >= 80 and event.number < 140"},
                          {"slow", "count(middle) == 3 and event.number > 130"}});
  job.set("source.count", 200, "the test");
  job.set("process.keep", "menu", "the test");
  return job;
}

void expectCounts(const Summary& summary) {
  const Summary::Menu& menu = summary.menus.at(0);
  EXPECT_EQ(std::tie(menu.events, menu.seen, menu.accepted), std::tuple(200, 200, 148));
  const auto countsOf = [&](std::size_t path) {
    return std::tuple(menu.paths[path].name, menu.paths[path].accepted, menu.paths[path].unique,
                      menu.paths[path].overlaps);
  };
  EXPECT_EQ(countsOf(0), std::tuple("low", 90, 80, EventNumbers{}));
  EXPECT_EQ(countsOf(1), std::tuple("high", 60, 48, EventNumbers{10}));
  EXPECT_EQ(countsOf(2), std::tuple("slow", 10, 8, EventNumbers{0, 2}));
  EXPECT_GT(menu.paths[0].seconds, 0);
  EXPECT_GT(menu.paths[2].seconds, menu.paths[0].seconds);
}

TEST_P(OnDevice, TheSummaryCountsPathsAndTheirOverlaps) {
  const Summary summary = collect(countedJob(), {"menu.low"}, with({"batch=9", "warmup=20"})).summary;
  expectCounts(summary);
  EXPECT_THAT(summary.toText(),
              AllOf(HasSubstr("Menu 'menu': 148 of 200 events pass a path, which is 74.0 +- 3.1%"),
                    testing::ContainsRegex("high +60 +30.0 \\+- 3.2 .* 80.0 \\+- 5.1 .* 16.7 \\+- 4.8 with low")));
  EXPECT_THAT(summary.toJson(), HasSubstr(R"("rate":{"value":0.45,"error":0.035)"));
  EXPECT_THAT(summary.toHtml(), HasSubstr("<td>low</td><td>high</td><td>10</td><td>5.0 +- 1.6</td>"));
}

TEST(Menus, AddUpOverShardsThroughTheirFiles) {
  const auto ofShard = [](const std::string& shard) {
    return Summary::fromJson(
        collect(countedJob(), {"menu.low"}, {"process.backend=cpu", "process.shard=" + shard}).summary.toJson());
  };
  Summary whole = ofShard("0/2");
  whole.add(ofShard("1/2"));
  expectCounts(whole);
  whole.menus[0].paths[2].overlaps.pop_back();
  EXPECT_THROW(Summary::fromJson(whole.toJson()), Error);
}

TEST(Menus, LeaveSkippedEventsOutAndSayHowManyReachedThem) {
  const Collected run = collect(withMenu({{"any", "true"}}), {"menu", "last"},
                                {"process.backend=cpu", "process.events=14", "process.on_error=skip",
                                 "modules.last.most_rows=1000", "modules.menu.when=some"});
  EXPECT_THAT(run.summary.toText(), AllOf(HasSubstr("6 of 12 events pass a path"), HasSubstr("; 6 reached it")));
}

TEST(Menus, AreWrittenOutAsAJobThatMeansTheSame) {
  JobFile job = withMenu({{"zeta", "count(rows) > 5 and prescale(2)"}, {"alpha", "not zeta"}});
  job.set("modules.menu.inputs.rows", "middle", "the test");
  job.set("modules.last.when", "menu.zeta or prescale(3)", "the test");
  job.set("process.backend", "cpu", "the test");
  const std::string text = writeOutJob(job);
  EXPECT_THAT(text, Not(HasSubstr("when of")));
  const Collected again = collect(JobFile::parse(text, "again"), {"menu", "last"});
  EXPECT_EQ(firstDifference(again, collect(job, {"menu", "last"})), "");
  EXPECT_EQ(again.summary.menus.at(0).paths.at(0).name, "zeta");
}

TEST(Menus, HaveAtMostAThousandPaths) {
  JobFile job = withMenu({{"p0", "true"}});
  for (int path = 1; path < 1000; ++path)
    job.set(fmt::format("modules.menu.paths.p{}", path), fmt::format("not p{}", path - 1), "the test");
  EXPECT_THAT(eventsOf(collect(job, {"menu.p998"}, {"process.events=1"}), "menu.p998"), ElementsAre(0));
  EXPECT_THAT(failureOf(job, {"modules.menu.paths.more=true"}), HasSubstr("at most 1000 paths"));
}

}  // namespace
}  // namespace penstock::test
