// What a job takes of its machine by default: cores, memory and devices.

#include <thread>

#include "Framework/Parallel.h"
#include "Framework/Run/Defaults.h"
#include "Framework/Run/Runner.h"
#include "Framework/Scheduler/Roster.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t mebibyte = 1 << 20;

detail::HostLimits limitsOfTree(const std::map<std::string, std::string>& files) {
  const TempDirectory root;
  root.write("proc/meminfo", "MemTotal:        1048576 kB\nMemFree: 5 kB\n");
  for (const auto& [name, content] : files) root.write(name, content + "\n");
  return detail::readHostLimits(root.path());
}

TEST(HostLimits, AreTheTightestOnTheWayToACgroupOfVersion2) {
  const detail::HostLimits limits = limitsOfTree({{"proc/self/cgroup", "0::/job/step/task"},
                                                  {"proc/self/mountinfo",
                                                   "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
                                                   "2 1 0:26 / /c\\040g rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"},
                                                  {"c g/job/cpu.max", "250000 100000"},
                                                  {"c g/job/memory.max", "7000"},
                                                  {"c g/job/step/cpu.max", "800000 100000"},
                                                  {"c g/job/step/memory.high", "6000"},
                                                  {"c g/job/step/task/cpu.max", "max 100000"},
                                                  {"c g/job/step/task/memory.max", "max"},
                                                  {"c g/job/other/memory.max", "1"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memoryBytes, 6000);
}

TEST(HostLimits, AreFoundInAContainersMountsOfVersion1) {
  std::map<std::string, std::string> files{
      {"proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/a:b/inner\n3:cpu,cpuacct:/docker/a:b\n0::/"},
      {"proc/self/mountinfo",
       "2 1 0:2 /docker/a:b /c/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
       "3 1 0:3 /docker/a:b /c/memory ro - cgroup cgroup rw,memory\n"
       "4 1 0:3 /elsewhere /foreign ro - cgroup cgroup rw,memory"},
      {"c/cpu/cpu.cfs_quota_us", "50000"},
      {"c/cpu/cpu.cfs_period_us", "100000"},
      {"c/memory/memory.limit_in_bytes", "9223372036854771712"},
      {"c/memory/inner/memory.limit_in_bytes", "9000"},
      {"foreign/memory.limit_in_bytes", "1"}};
  EXPECT_EQ(limitsOfTree(files).cores, 1);
  EXPECT_EQ(limitsOfTree(files).memoryBytes, 9000);
  files["c/cpu/cpu.cfs_quota_us"] = "-1";
  files["c/memory/memory.stat"] = "cache 0\nhierarchical_memory_limit 8000";
  EXPECT_EQ(limitsOfTree(files).cores, detail::HostLimits().cores);
  EXPECT_EQ(limitsOfTree(files).memoryBytes, 8000);
}

TEST(HostLimits, AreTheMachinesWithoutASoundCgroup) {
  for (const char* mounts : {"", "- cgroup2 a b", "1 2 3 / /c -", "1 2 3 \\ /c\\ rw - cgroup2 cgroup2 rw"}) {
    const detail::HostLimits limits =
        limitsOfTree({{"proc/self/cgroup", "0::/../up\nnonsense"}, {"proc/self/mountinfo", mounts}});
    EXPECT_EQ(limits.cores, detail::HostLimits().cores);
    EXPECT_EQ(limits.memoryBytes, 1024 * mebibyte);
  }
}

class HostShare : public testing::Test {
 protected:
  static std::vector<int> devicesOfRank(unsigned rank, unsigned ranks, const std::string& setting) {
    const auto job = emulatedJob({"process.keep=first", setting}, {rank, ranks, rank, ranks, 0, true});
    detail::openDevices(*job);
    return job->deviceIndices;
  }

  std::shared_ptr<detail::HostDeviceState> device_ = emulateDevice();
};

TEST_F(HostShare, TasksDivideTheCoresAndTheQuotaAndTheMemory) {
  const auto job = emulatedJob({"process.keep=first"}, {.tasks = 8, .localTasks = 4, .localCores = 4});
  job->limits = {1000, 8 * mebibyte};
  EXPECT_EQ(detail::chooseThreads(*job), 1);
  job->place.localCores = 8;
  EXPECT_EQ(detail::chooseThreads(*job), std::min(2U, coreCount()));
  job->limits.cores = 3;
  EXPECT_EQ(detail::chooseThreads(*job), 1);
  EXPECT_EQ(detail::hostMemoryOf(*job).share, 2 * mebibyte);
}

TEST_F(HostShare, EachChosenDeviceBelongsToARank) {
  EXPECT_THAT(devicesOfRank(0, 2, "process.devices=[7,5,3]"), ElementsAre(7, 3));
  EXPECT_THAT(devicesOfRank(1, 2, "process.devices=[7,5,3]"), ElementsAre(5));
  EXPECT_THAT(devicesOfRank(3, 4, "process.devices=[7,5]"), ElementsAre(5));
  device_->devices = 4;
  EXPECT_THAT(devicesOfRank(1, 2, "process.batch=1"), ElementsAre(1));
  device_->oldDevices = 1;
  EXPECT_THAT(devicesOfRank(0, 1, "process.batch=1"), ElementsAre(1));
  EXPECT_THAT(devicesOfRank(3, 4, "process.batch=1"), ElementsAre(1));
}

TEST_F(HostShare, EveryChosenDeviceGetsEventsThoughThereAreFewerStreams) {
  const auto job = emulatedJob({"process.keep=first", "process.devices=[0,1,2,5]", "process.streams=1",
                                "process.batch=1", "source.blocking=true"});
  job->limits.memoryBytes = 65536 * mebibyte;
  ASSERT_EQ(detail::chooseStreams(job->plan, 1, 1, 4), 4);
  std::atomic<int> begun = 0;  // or one slot might take every event
  onProduce = [&](const std::string& /*name*/, Event& event) {
    if (event.number() < 4) ++begun;
    while (begun < 4) std::this_thread::yield();
  };
  detail::runToEnd(job, {});
  onProduce = nullptr;
  EXPECT_EQ(device_->devicesUsed, 0b100111);
}

TEST_F(HostShare, PinnedMemoryStaysWithinHalfOfTheHostsAndALargeEventRunsAlone) {
  const auto run = [&](std::uint64_t limit, const std::string& sizes, const std::string& pinned) {
    device_ = emulateDevice();
    const auto job = emulatedJob({"process.keep=last", "process.transfer=true", "process.streams=16", "process.batch=1",
                                  "source.sizes=" + sizes, "source.pinned=" + pinned});
    job->limits.memoryBytes = limit;
    EXPECT_EQ(detail::runToEnd(job, {}).events, 60);
    return device_->peakPinnedBytes.load();
  };
  // Each of the 16 slots would pin over 256 KiB.
  EXPECT_LE(run(4 * mebibyte, "4000", "false"), 2 * mebibyte);
  EXPECT_LE(run(4 * mebibyte, "4000", "true"), 3 * mebibyte);  // rows that are pinned later come on top
  EXPECT_THAT(run(2 * mebibyte, "[5,5,5,5,5,5,5,5,5,13000]", "false"),
              testing::AllOf(testing::Gt(mebibyte), testing::Le(2 * mebibyte)));
  EXPECT_THAT([&] { run(mebibyte, "200000", "true"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("its cgroup")));
}

// A held slot may never come back, so it cannot be the one that is left at work.
TEST_F(HostShare, RationingLeavesASlotAtWorkThatNobodyHolds) {
  const auto job = emulatedJob({"process.keep=first"});
  detail::Roster roster;
  std::deque<detail::ScheduledSlot> slots;
  for (std::uint32_t number = 0; number < 4; ++number) {
    slots.emplace_back(job->plan, job->tables, 1).number = number;
    roster.add(slots.back());
  }
  ASSERT_EQ(roster.callUp(4).size(), 4);
  ASSERT_TRUE(roster.tryToHold(slots[0]));
  EXPECT_TRUE(roster.dismisses(slots[1], 1));
  EXPECT_TRUE(roster.dismisses(slots[2], 1));
  EXPECT_FALSE(roster.dismisses(slots[3], 1));
  EXPECT_FALSE(roster.tryToHold(slots[3]));
}

TEST_F(HostShare, OneSlotRunsWhereNoSecondFits) {
  std::atomic<int> atOnce = 0;
  std::atomic<bool> haveOverlapped = false;
  onProduce = [&](const std::string& name, Event& /*event*/) {
    if (name == "source" && ++atOnce > 1) haveOverlapped = true;
    if (name != "source") --atOnce;
  };
  const auto job = emulatedJob({"process.backend=cpu", "process.streams=8", "process.threads=4", "source.blocking=true",
                                "source.sizes=100000", "modules.hook.type=TestHook", "process.keep=hook"});
  job->limits.memoryBytes = 3 * mebibyte;
  EXPECT_EQ(detail::runToEnd(job, {}).events, 60);
  onProduce = nullptr;
  EXPECT_FALSE(haveOverlapped);
}

}  // namespace
}  // namespace penstock::test
