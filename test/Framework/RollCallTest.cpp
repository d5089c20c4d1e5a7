#include "Framework/Run/RollCall.h"

#include <future>
#include <random>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using detail::callRoll;
using detail::Errand;
using detail::PlaceInJob;

constexpr double patientSeconds = 120;

// Each goes on to its next job without waiting for the others, as a script's tasks do.
TEST(RollCall, TasksWithOneJobShareItInEveryRound) {
  const TempDirectory folder;
  constexpr unsigned tasks = 5;
  constexpr unsigned rounds = 12;
  std::mt19937 random(3);
  std::vector<std::vector<Errand>> errands(rounds);
  for (unsigned round = 0; round < rounds; ++round) {
    for (unsigned task = 0; task < tasks; ++task) errands[round].push_back({random() % 3, task * (round % 2ULL)});
  }
  std::vector<std::future<void>> running;
  running.reserve(tasks);
  for (unsigned task = 0; task < tasks; ++task) {
    running.push_back(std::async(std::launch::async, [&, task] {
      for (unsigned round = 0; round < rounds; ++round) {
        const std::vector<Errand>& all = errands[round];
        const PlaceInJob place = callRoll(folder.path(), {task, tasks}, all[task], patientSeconds);
        EXPECT_EQ(place.count, std::ranges::count(all, all[task].job, &Errand::job));
        EXPECT_EQ(place.index, std::ranges::count(all.begin(), all.begin() + task, all[task].job, &Errand::job));
        EXPECT_EQ(place.allHaveSameDevices, round % 2 == 0);
      }
    }));
  }
  for (std::future<void>& task : running) task.get();
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(RollCall, ATaskIsRefusedWhenTheOthersAreNotOfItsLaunch) {
  const TempDirectory folder;
  const auto expectRefusal = [&](unsigned task, const std::string& launch) {
    const auto call = [&] { callRoll(folder.path(), {.task = task, .tasks = 2, .launch = launch}, {}, 0.1); };
    EXPECT_THAT(call, testing::ThrowsMessage<UsageError>(testing::HasSubstr("not all came")));
  };
  std::future<void> other = std::async(std::launch::async, expectRefusal, 1, "one");
  expectRefusal(0, "another");
  other.get();
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(RollCall, SaysWhyTheTasksCannotMeet) {
  const TempDirectory folder;
  const auto call = [&] { callRoll(folder.write("file", ""), {0, 2}, {}, patientSeconds); };
  EXPECT_THAT(call, testing::ThrowsMessage<UsageError>(testing::HasSubstr("Not a directory")));
}

}  // namespace
}  // namespace penstock::test
