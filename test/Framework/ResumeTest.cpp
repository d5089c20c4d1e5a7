// What sinks are told of shards, of earlier runs and of a job that ends early.

#include <fmt/format.h>

#include <random>
#include <set>

#include "Framework/Support/EventSelection.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct TestDiary : Sink {
  Parameter<std::string> name{this, "name", "", "Its key in `entries`"};
  Parameter<std::string> has{this, "stored", "", "What earlier runs left"};
  Parameter<std::filesystem::path> path{this, "path", "", "Never written"};
  static inline std::map<std::string, std::string> entries;
  static inline std::string identity;
  static inline std::string resolved;

  void prepare(Setup& setup) override {
    entries[*name].clear();
    identity = setup.job().identity();
    resolved = setup.job().resolved();
    setup.job().refuseToReplace(*path);
  }
  void consume(const Event& event) override { entries[*name] += fmt::format("{} ", event.number()); }
  void skip(const SkippedEvent& event) override { entries[*name] += fmt::format("{}!{} ", event.number, event.module); }
  void reject(std::uint64_t number, std::string_view filter) override {
    entries[*name] += fmt::format("{}?{} ", number, filter);
  }
  void finish(Results& /*results*/) override { entries[*name] += "finish"; }
  void suspend() override { entries[*name] += "suspend"; }
  std::vector<EventRange> stored() const override {
    return has->empty() ? std::vector<EventRange>{} : detail::EventSelection::parse(*has).ranges();
  }
};
PENSTOCK_REGISTER(TestDiary, "Notes each call");

struct TestFilePerEvent : Sink {
  Input<Numbers> numbers{this, "numbers", "It gives `method`"};
  Parameter<std::filesystem::path> folder{this, "folder", "", "Its files are only checked"};
  static inline std::string method;

  void prepare(Setup& setup) override {
    method = setup.job().methodOf(numbers);
    for (const EventRange range : setup.job().events) {
      for (std::uint64_t number = range.first; number < range.end; ++number)
        OutputClaim::check(*folder / std::to_string(number), {.isOfOneGroup = true});
    }
  }
  void consume(const Event& /*event*/) override {}
};
PENSTOCK_REGISTER(TestFilePerEvent, "Checks a file for each of its events");

std::string diaryOf(std::vector<std::string> settings) {
  settings.insert(settings.begin(),
                  {"outputs.a.type=TestDiary", "process.backend=cpu", "process.batch=3", "process.events=8"});
  const std::string failure = failureOf(pipeline(), settings);
  return TestDiary::entries[""] + (failure == "(no error)" ? "" : ": " + failure);
}

TEST(Sinks, HearOfEveryEventInOrder) {
  EXPECT_EQ(
      diaryOf({"outputs.a.when=some", "process.keep=last", "modules.last.most_rows=1000", "process.on_error=skip"}),
      "0?some 1 2 3?some 4 5!last 6?some 7?some finish");
}

TEST(Sinks, AreSuspendedWhenTheJobFails) {
  EXPECT_THAT(diaryOf({"process.keep=last", "modules.last.most_rows=1000", "process.streams=1"}),
              testing::StartsWith("0 1 2 suspend: event 5"));
}

TEST(Sinks, AreNotFinishedWhenTimeRunsOutBeforeTheEventsDo) {
  const std::vector<std::string> timed{"process.seconds=0.01", "source.count=1000000000000", "process.events=-1"};
  EXPECT_THAT(diaryOf(timed), testing::EndsWith("suspend"));
  EXPECT_THAT(diaryOf({"process.seconds=100"}), testing::EndsWith("7 finish"));
}

TEST(Sinks, MayNotNameAFileThatTheJobReads) {
  const TempDirectory directory;
  const std::filesystem::path input = directory.write("input", "precious");
  std::filesystem::create_hard_link(input, directory.path() / "twin");
  const auto writing = [&](const std::filesystem::path& path) {
    return diaryOf({"modules.options.type=TestOptions", "process.keep=options", "process.overwrite=true",
                    "modules.options.file=" + input.string(), "outputs.a.path=" + path.string()});
  };
  EXPECT_THAT(writing(input), HasSubstr("outputs.a.path: the job reads '" + input.string()));
  EXPECT_THAT(writing(directory.path() / "twin"), HasSubstr("cannot also write it"));
  EXPECT_EQ(writing(directory.write("other", "old")), "0 1 2 3 4 5 6 7 finish");
}

TEST(Sinks, MayNotNameAFileOfTheJobItself) {
  const TempDirectory directory;
  directory.write("base", "process = {events = 1, overwrite = true}\nsource.type = 'EmptySource'");
  const auto job = directory.write("job", "include = 'base'\noutputs.a = {type = 'TestDiary', path = 'base'}");
  EXPECT_THAT(failureOf(JobFile::read(job)), HasSubstr("cannot also write it"));
  EXPECT_THAT(failureOf(JobFile::read(job), {"outputs.a.path=" + job.string()}), HasSubstr("cannot also write it"));
}

TEST(Resume, ShowsEachSinkOnlyWhatItLacks) {
  const std::vector<std::string> stored{"outputs.a.stored=0-2,5", "outputs.b.type=TestDiary", "outputs.b.name=b",
                                        "outputs.b.stored=1-6"};
  EXPECT_EQ(diaryOf(stored), "0 1 2 3 4 5 6 7 finish");
  std::vector<std::string> resumed = stored;
  resumed.emplace_back("process.resume=true");
  EXPECT_EQ(diaryOf(resumed), "3 4 6 7 finish");
  EXPECT_EQ(TestDiary::entries["b"], "0 7 finish");
  EXPECT_EQ(diaryOf({"outputs.a.stored=0-99", "process.resume=true"}), "finish");
}

TEST(Resume, TheIdentityHoldsWhatDecidesTheData) {
  const TempDirectory directory;
  const auto identityWith = [&](const std::string& setting) {
    diaryOf({"modules.options.type=TestOptions", R"(process.keep=["last", "options"])",
             "modules.options.file=" + (directory.path() / "input").string(), setting});
    return TestDiary::identity;
  };
  directory.write("input", "one");
  const std::string identity = identityWith("process.threads=1");
  for (const char* same :
       {"process.threads=2", "process.streams=5", "process.batch=2", "process.devices=[0,1]", "process.memory=1GB",
        "process.resume=true", "process.shard=1/2", "modules.first.times=3.0"}) {
    EXPECT_EQ(identityWith(same), identity) << same;
  }
  emulateDevice();
  for (const char* other : {"modules.first.times=4", "conditions.shift.amount=6", "process.events=7", "source.count=61",
                            "modules.last.when=some", "process.backend=emulated", "process.on_error=skip"}) {
    EXPECT_NE(identityWith(other), identity) << other;
  }
  directory.write("input", "two");
  EXPECT_NE(identityWith("process.threads=1"), identity);
}

std::string withFilePerEvent(const std::filesystem::path& folder, const std::string& setting) {
  return diaryOf({"outputs.b.type=TestFilePerEvent", "outputs.b.numbers=first", "outputs.b.folder=" + folder.string(),
                  "process.keep=last", setting});
}

TEST(Resume, AProductsMethodHoldsOnlyTheModulesBehindIt) {
  const TempDirectory directory;
  const auto methodWith = [&](const std::string& setting) {
    withFilePerEvent(directory.path(), setting);
    return TestFilePerEvent::method;
  };
  const std::string method = methodWith("process.threads=1");
  EXPECT_THAT(method, HasSubstr("code of "));
  for (const char* same : {"modules.last.times=7", "process.keep=after", "process.on_error=skip", "source.count=61"})
    EXPECT_EQ(methodWith(same), method) << same;
  EXPECT_NE(methodWith("modules.first.times=4"), method);
}

TEST(Overwrite, FilesOfSingleEventsAreCheckedAtTheStart) {
  const TempDirectory directory;
  const std::filesystem::path file = directory.write("2", "the first shard's");
  EXPECT_THAT(withFilePerEvent(directory.path(), "process.shard=0/2"), HasSubstr("--overwrite"));
  EXPECT_THAT(withFilePerEvent(file / "below", "process.shard=1/2"), HasSubstr("Not a directory"));
  std::filesystem::create_directory(directory.path() / "5.partial");
  directory.write("5.partial/lock", "");
  directory.write("5.partial/new-1", "left by a kill");
  EXPECT_EQ(withFilePerEvent(directory.path(), "process.shard=1/2"), "4 5 6 7 finish");
  EXPECT_FALSE(std::filesystem::exists(directory.path() / "5.partial"));
}

TEST(Resume, TheResolvedJobIsTheSameJob) {
  diaryOf({"process.keep=after", "modules.last.when=some", "conditions.shift.a b.valid=1",
           "conditions.shift.a b.amount=2"});
  const std::string identity = TestDiary::identity;
  EXPECT_THAT(TestDiary::resolved, HasSubstr("most_rows = 4294967295"));
  EXPECT_EQ(failureOf(JobFile::parse(TestDiary::resolved, "resolved")), "(no error)");
  EXPECT_EQ(TestDiary::identity, identity);
}

TEST(Overwrite, IsNeededForAnOutputThatExists) {
  const TempDirectory directory;
  const std::string path = "outputs.a.path=" + directory.write("out", "").string();
  EXPECT_THAT(diaryOf({path}), HasSubstr("--overwrite"));
  EXPECT_EQ(diaryOf({path, "process.overwrite=true", "process.events=1"}), "0 finish");
}

TEST(Shards, ShareTheEventsAndKeepGroupsWhole) {
  const auto shards = [](const std::string& setting) {
    std::vector<std::string> diaries;
    for (const char* shard : {"0/3", "1/3", "2/3"})
      diaries.push_back(diaryOf({setting, fmt::format("process.shard={}", shard)}));
    return diaries;
  };
  EXPECT_THAT(shards("source.group=1"), ElementsAre("0 1 2 finish", "3 4 5 finish", "6 7 finish"));
  EXPECT_THAT(shards("source.group=4"), ElementsAre("0 1 2 3 finish", "4 5 6 7 finish", "finish"));
  EXPECT_THAT(shards("process.only_events=9,20-21"), ElementsAre("9 finish", "20 finish", "21 finish"));
  for (const char* shard : {"3/3", "0/0", "1", "-1/2", "a/b", "1/2/3"}) {
    EXPECT_THAT(diaryOf({fmt::format("process.shard={}", shard)}), HasSubstr("with I from 0 to N-1")) << shard;
  }
}

TEST(EventSelection, AgreesWithASet) {
  std::mt19937 random(9);
  const auto draw = [&](std::set<std::uint64_t>& numbers) {
    std::vector<EventRange> ranges(random() % 6);
    for (EventRange& range : ranges) {
      range.first = random() % 40;
      range.end = range.first + random() % 9;
      for (std::uint64_t number = range.first; number < range.end; ++number) numbers.insert(number);
    }
    return detail::EventSelection(ranges);
  };
  for (int trial = 0; trial < 300; ++trial) {
    std::set<std::uint64_t> kept;
    std::set<std::uint64_t> removed;
    const detail::EventSelection selection = draw(kept).without(draw(removed));
    std::erase_if(kept, [&](std::uint64_t number) { return removed.contains(number); });
    ASSERT_EQ(selection.size(), kept.size());
    for (std::uint64_t number = 0, below = 0; number < 50; below += kept.count(number++)) {
      ASSERT_EQ(selection.contains(number), kept.contains(number));
      ASSERT_EQ(selection.countBelow(number), below);
      if (!kept.contains(number)) continue;
      ASSERT_EQ(selection[below], number);
      ASSERT_EQ(selection.slice(below, kept.size())[0], number);
      ASSERT_EQ(selection.slice(0, below).size(), below);
    }
  }
}

}  // namespace
}  // namespace penstock::test
