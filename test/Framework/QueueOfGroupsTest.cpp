// A source whose groups are inputs of their own, such as sectors, each with a file that its output writes.

#include <fmt/format.h>

#include <fstream>

#include "Framework/Fold.h"
#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

constexpr std::uint64_t eventsOfQueuedGroup = 100;

struct QueueOfTwoGroups : Source {
  Parameter<std::filesystem::path> input{this, "input", "", "Never read"};
  Parameter<std::filesystem::path> target{this, "target", "", "For the output"};
  Output<Numbers> numbers{this, "numbers", "No rows"};
  mutable std::atomic<std::uint64_t> produced = 0;

  std::uint64_t size() const override { return 2 * eventsOfQueuedGroup; }
  std::uint64_t groupEnd(std::uint64_t number) const override {
    return (number / eventsOfQueuedGroup + 1) * eventsOfQueuedGroup;
  }
  bool groupsFailAlone() const override { return true; }
  std::vector<std::string> incidentalKeys() const override { return {"target"}; }
  void produce(Event& event) const override {
    ++produced;
    event.create(numbers);
  }
};

struct RefusesFirstGroup : Fold<std::uint64_t> {
  std::function<void(const JobInfo&)> onPrepare = [](const JobInfo& /*job*/) {};
  std::vector<std::string> groups;

  void prepare(Setup& setup) override { onPrepare(setup.job()); }
  std::uint64_t begin(EventRange group, const Event& /*first*/) override {
    if (group.first == 0) throw Error("no room");
    return 0;
  }
  void add(std::uint64_t& events, const Event& /*event*/) override { ++events; }
  void end(std::uint64_t& events, EventRange /*group*/) override { groups.push_back(std::to_string(events)); }
  void abandon(EventRange /*group*/, const std::string& cause) override { groups.push_back(cause); }
};

class QueueOfGroups : public testing::Test {
 protected:
  Summary run(const std::string& keys, const std::filesystem::path& summary = {}) {
    source = std::make_shared<QueueOfTwoGroups>();
    const auto output = std::make_shared<RefusesFirstGroup>();
    if (onPrepare) output->onPrepare = onPrepare;
    fold = output;
    return Job(JobFile::parse(keys, "the test"),
               {.components = {{"source", source}, {"outputs.fold", output}}, .summaryPath = summary})
        .run();
  }

  TempDirectory folder;
  std::function<void(const JobInfo&)> onPrepare;
  std::shared_ptr<QueueOfTwoGroups> source;
  std::shared_ptr<const RefusesFirstGroup> fold;
};

TEST_F(QueueOfGroups, TheRestOfAGroupThatTheFoldAbandonsIsNotRead) {
  run("process = {streams = 1, batch = 3}");
  EXPECT_THAT(fold->groups, testing::ElementsAre("no room", "100"));
  EXPECT_EQ(source->produced, 3 + eventsOfQueuedGroup);
}

TEST_F(QueueOfGroups, AShardKnowsItsGroupsAndItsSummaryDependsOnNoInput) {
  std::vector<bool> selected;
  onPrepare = [&](const JobInfo& job) { selected = {job.selects(99), job.selects(100), job.selects(200)}; };
  const auto identityWith = [&](std::string_view content) {
    const std::filesystem::path summary = folder.path() / "summary.json";
    run(fmt::format("process.shard = '1/2'\nsource.input = '{}'", folder.write("input", content).string()), summary);
    return Summary::fromJson(readFile(shardPath(summary, 1, 2))).provenance;
  };
  EXPECT_EQ(identityWith("one").differenceFrom(identityWith("other")), std::nullopt);
  EXPECT_EQ(identityWith("one").shard, 1U);
  EXPECT_THAT(selected, testing::ElementsAre(false, true, false));
}

TEST_F(QueueOfGroups, AnOutputMayTakeAnInputsPlaceOnlyIfItSaysSo) {
  const std::filesystem::path input = folder.write("input", "old");
  const std::filesystem::path target = folder.write("target", "old");
  const auto replace = [&](const std::filesystem::path& path, bool replacesInput) {
    onPrepare = [&](const JobInfo& /*job*/) {
      const OutputClaim claim(path, {.replacesInput = replacesInput});
      EXPECT_TRUE(claim.mayReplace());
      const std::filesystem::path scratch = claim.newScratch();
      std::ofstream(scratch) << "new";
      claim.publish(scratch);
    };
    run(fmt::format("process.overwrite = true\nsource = {{input = '{}', target = '{}'}}", input.string(),
                    target.string()));
    return readFile(path);
  };
  EXPECT_EQ(replace(target, false), "new");
  EXPECT_THROW(replace(input, false), UsageError);
  EXPECT_EQ(replace(input, true), "new");
}

}  // namespace
}  // namespace penstock::test
