// The asynchronous machinery, on the emulated device and on a GPU.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <random>

#include "Framework/Memory/MemoryPool.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {

INSTANTIATE_TEST_SUITE_P(Backends, OnDevice, testing::Values("emulated", "cuda"),
                         [](auto named) { return named.param; });

namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST_P(OnDevice, GivesTheRightValues) {
  const Collected run = collect(pipeline(), {"last", "after"}, with({"batch=4", "events=3"}));
  ASSERT_EQ(run.events.size(), 3);
  EXPECT_EQ(run.events[0].get<Numbers>("last.repeated").size, 0);
  const auto last = run.events[1].get<Numbers>("last.repeated");
  ASSERT_EQ(last.size, 18);
  EXPECT_EQ(last.value[17], eventStride + 2 + 5);
  EXPECT_EQ(last.tag[17][2], 2);
  EXPECT_EQ(run.events[1].get<Numbers>("after.sums").value[0], 18 * (eventStride + 1 + 5) + 1 + 5);
}

TEST_P(OnDevice, GivesTheSameBytesUnderAnySettings) {
  std::mt19937 random(7);
  const auto pick = [&](std::vector<std::string> options) { return options[random() % options.size()]; };
  for (unsigned seed = 0; seed < 25; ++seed) {
    emulateDevice(seed);
    runAndCompare(
        {pick({"after", "last"}), pick({"first", "middle"})},
        {"threads=" + pick({"1", "2", "5"}), "streams=" + pick({"1", "3", "16"}), "batch=" + pick({"1", "4", "64"}),
         "devices=" + pick({"[0]", "[0,0]"}), "memory_debug=" + pick({"off", "off", "poison", "separate"}),
         "sync=" + pick({"false", "false", "true"}), "source.blocking=" + pick({"false", "true"}),
         "source." + pick({"pinned=false", "pinned=true", "held=true"}),
         pick({"modules.middle.backend=cpu", "warmup=9", "graphs=false"})});
  }
}

// A GPU fetches small, aligned pieces with a kernel, and copies the others.
TEST_P(OnDevice, PinnedRowsOfAnySizeArriveWhole) {
  std::mt19937 random(11);
  for (const char* batch : {"batch=3", "batch=16", "batch=100"}) {
    std::vector<unsigned> sizes{0, 1, 2048, 2049, 140'000};
    while (sizes.size() < 37) sizes.push_back(random() % (1U << random() % 14));
    std::ranges::shuffle(sizes, random);
    runAndCompare({"first"}, {batch, "streams=2", "source.count=120", "source.pinned=true",
                              fmt::format("source.sizes=[{}]", fmt::join(sizes, ","))});
  }
}

TEST_P(OnDevice, GrowsRoomsAndReplaysOnceTheyFit) {
  const Summary summary = runAndCompare({"last"}, {"streams=1", "batch=7", "source.count=140"});
  EXPECT_EQ(summary.redoneChains, 2);
  EXPECT_GE(summary.replayedChains, 15);
  EXPECT_EQ(runAndCompare({"last"}, {"streams=1", "batch=7", "graphs=false"}).replayedChains, 0);
}

TEST_P(OnDevice, CountsAWarningOnceThoughItsChainIsRedone) {
  const Summary summary = runAndCompare({"last"}, {"batch=6", "modules.first.warns=true"});
  EXPECT_GT(summary.redoneChains, 0);
  EXPECT_EQ(summary.warnings.at(0).count, 10);
}

TEST_P(OnDevice, DoesNotReplayWhatDependsOnTheEventsOrCannotBeRecorded) {
  EXPECT_EQ(runAndCompare({"total"}, {"streams=1", "batch=7"}).replayedChains, 0);
  EXPECT_EQ(
      runAndCompare({"first"}, {"streams=1", "batch=7", "keep=wrong", "modules.wrong.mistake=wait"}).replayedChains, 0);
}

TEST_P(OnDevice, CallsNoDriverAllocationAfterWarmUp) {
  const std::vector<std::string> settings{"streams=1", "batch=7", "source.count=700", "source.sizes=[900,5,2000]"};
  EXPECT_GT(runAndCompare({"last"}, settings).driverAllocations, 0);
  std::vector<std::string> warmed = settings;
  warmed.emplace_back("warmup=70");
  EXPECT_EQ(runAndCompare({"last"}, warmed).driverAllocations, 0);
}

// The large events need most of the budget, while younger slots wait for their turn with memory in hand.
TEST_P(OnDevice, StaysWithinATightBudget) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const auto emulated = emulateDevice(seed);
    const unsigned budget = seed < 3 ? 2'000'000 : 2'700'000;  // a module on the CPU adds 0.7 MB of host buffers
    const Summary summary = runAndCompare(
        {"last", "after"},
        {"streams=8", fmt::format("batch={}", 1 + seed % 3 * 2), fmt::format("memory={}B", budget), "source.count=40",
         "source.sizes=[10,4000,10,10,4000,4000,10]", seed < 3 ? "graphs=true" : "modules.middle.backend=cpu"});
    EXPECT_LE(std::max(summary.peakDeviceBytes, summary.peakPinnedBytes), budget);
    EXPECT_LE(emulated->peakBytes, budget);
  }
}

TEST_P(OnDevice, FailsOnlyTheEventBeyondTheBudget) {
  const auto settings =
      with({"keep=last", "batch=8", "memory=1MiB", "source.sizes=[9,9,9,9,9,9,9,9,9,9,9,20000]", "events=20"});
  EXPECT_THAT(failureOf(pipeline(), settings), AllOf(StartsWith("event 11, module '"), HasSubstr("raise --memory")));
  EXPECT_THAT(failureOf(pipeline(), with({"keep=first", "batch=4", "events=4", "source.sizes=[0,0,3,0]",
                                          "modules.first.times=4000000000"})),
              AllOf(StartsWith("event 2, module 'first'"), HasSubstr("2147483647 rows")));
}

TEST_P(OnDevice, NamesTheEventThatAKernelFails) {
  EXPECT_EQ(failureOf(pipeline(), with({"keep=last", "batch=4", "events=9", "modules.last.most_rows=1000"})),
            "event 5, module 'last' (TestRepeat), on the device: too many rows; raise most_rows");
}

TEST_P(OnDevice, NamesAModulesMistake) {
  const auto failure = [](const std::string& mistake) {
    return failureOf(pipeline(), with({"keep=wrong", "transfer=true", "events=2", "batch=2", "memory_debug=poison",
                                       "modules.wrong.mistake=" + mistake}));
  };
  EXPECT_EQ(failure("throw"), "events 0 to 1, module 'wrong' (TestMistake), acquire: thrown on purpose");
  EXPECT_THAT(failure("no_output"), HasSubstr("did not create its output 'out'"));
  EXPECT_THAT(failure("no_offsets"), HasSubstr("the offsets of 'out' must rise"));
  EXPECT_THAT(failure("host_read"), HasSubstr("declare a HostInput"));
}

TEST_P(OnDevice, PoisonShowsRowsThatNobodyWrote) {
  for (const std::string& backend : {GetParam(), std::string("cpu")}) {
    const Collected run = collect(pipeline(), {"wrong"}, with({"memory_debug=poison", "backend=" + backend}));
    EXPECT_EQ(run.events[58].get<Numbers>().value[49], 0x7B7B7B7B7B7B7B7B) << backend;
  }
}

template <class Reader>
concept ReadsPinnedResult = requires(Reader& reader, PinnedResult<Numbers>& result) {
  reader.get(result);
};
static_assert(ReadsPinnedResult<CompletedEvent> && !ReadsPinnedResult<Event> && !ReadsPinnedResult<Batch>);

TEST(EmulatedDevice, AChainCostsOneCopyAndOneCallbackAndConditionsAreCopiedOnce) {
  const auto device = emulateDevice();
  offsetLoads = 0;
  collect(pipeline(), {"last"},
          {"process.backend=emulated", "process.devices=[0,1]", "process.streams=2", "process.batch=3",
           "source.sizes=2", "modules.first.room=6", "modules.last.room=12"});
  EXPECT_EQ(offsetLoads, 1);
  EXPECT_EQ(device->callbacks, 20);
  EXPECT_EQ(device->copies, 20 + 2);
  EXPECT_EQ(device->allocatedBytes, 0);
}

TEST(EmulatedDevice, PinnedRowsAreCopiedFromWhereTheyAreAndCountAgainstTheBudget) {
  const auto device = emulateDevice();
  std::vector<std::string> settings{"process.backend=emulated", "process.streams=4", "source.pinned=true",
                                    "source.sizes=10000", "modules.first.room=30000"};
  collect(pipeline(), {"some"}, settings);
  EXPECT_GE(device->copies, 3 * 60);
  settings.insert(settings.end(), {"process.memory=100kB", "process.keep=some", "process.on_error=skip"});
  EXPECT_THAT(failureOf(pipeline(), settings),
              AllOf(HasSubstr("the source (TestNumbers)"), HasSubstr("pinned rows ask for")));
}

TEST(EmulatedDevice, TheSmallEventsOfABatchSharePinnedMemory) {
  const auto allocationsWith = [](const std::string& pinned, const std::string& sizes) {
    emulateDevice();
    return collect(pipeline(), {"first"},
                   {"process.backend=emulated", "process.streams=1", "process.batch=20", "modules.first.room=3000",
                    "source.pinned=" + pinned, "source.sizes=" + sizes})
        .summary.driverAllocations;
  };
  EXPECT_LE(allocationsWith("true", "[900,1000,1100]"), allocationsWith("false", "[900,1000,1100]") + 2);
}

TEST(EmulatedDevice, OneLargeEventDoesNotSizeThePinnedMemoryOfItsBatch) {
  std::string sizes = "source.sizes=[90000";
  for (int event = 1; event < 32; ++event) sizes += ",100";
  emulateDevice(1, 0);
  const Summary summary = collect(pipeline(), {"first"},
                                  {"process.backend=emulated", "process.batch=32", "process.memory=200MiB",
                                   "source.count=256", "source.pinned=true", sizes + "]"})
                              .summary;
  EXPECT_EQ(summary.events, 256);
  EXPECT_LT(summary.peakPinnedBytes, 64 << 20);
}

TEST(EmulatedDevice, ASlotKeepsItsLeaseAndItsGraphWhileOthersWaitForTheDriver) {
  emulateDevice(1, 0)->allocationTime = std::chrono::milliseconds(5);
  const Summary summary = collect(pipeline(), {"first"},
                                  {"process.backend=emulated", "process.streams=6", "process.batch=1", "source.sizes=7",
                                   "modules.first.room=100"})
                              .summary;
  EXPECT_GE(summary.replayedChains, summary.events - 6);
}

TEST(EmulatedDevice, LargeBatchesHaveFewerSlots) {
  const auto streamsWith = [](const std::string& batch, const std::string& blocking = "false") {
    emulateDevice();
    return collect(pipeline(), {"first"},
                   {"process.backend=emulated", "process.batch=" + batch, "source.blocking=" + blocking})
        .summary.streams;
  };
  EXPECT_EQ(streamsWith("31"), 16);
  EXPECT_EQ(streamsWith("32"), 8);
  EXPECT_EQ(streamsWith("63"), 8);
  EXPECT_EQ(streamsWith("64"), 6);
  EXPECT_EQ(streamsWith("64", "true"), 8);
}

TEST(EmulatedDevice, ASmallBudgetLowersOnlyALargeDefaultBatch) {
  const auto batchWith = [](const std::string& memory, const std::string& preferred, const std::string& given = "0") {
    emulateDevice();
    return collect(pipeline(), {"middle"},
                   {"process.backend=emulated", "process.memory=" + memory, "process.batch=" + given,
                    "modules.middle.prefers=" + preferred})
        .summary.batch;
  };
  EXPECT_EQ(batchWith("4GiB", "64"), 64);
  EXPECT_EQ(batchWith("2GB", "64"), 16);
  EXPECT_EQ(batchWith("64MiB", "64"), 8);
  EXPECT_EQ(batchWith("64MiB", "2"), 2);
  EXPECT_EQ(batchWith("64MiB", "64", "40"), 40);
}

TEST(EmulatedDevice, ACardWithLittleFreeMemoryLowersTheDefaultBatch) {
  const auto batchWith = [](std::size_t gibibytes) {
    emulateDevice()->memoryBytes = gibibytes << 30;
    return collect(pipeline(), {"middle"}, {"process.backend=emulated", "process.batch=0", "modules.middle.prefers=64"})
        .summary.batch;
  };
  EXPECT_EQ(batchWith(5), 64);
  EXPECT_EQ(batchWith(4), 32);
  EXPECT_EQ(batchWith(1), 8);
}

TEST(EmulatedDevice, HeldRowsArePinnedForTheJobAndABatchOfThemIsOneCopyForEachColumn) {
  const auto copiesWith = [](const std::string& setting) {
    const auto device = emulateDevice();
    const Collected run = collect(pipeline(), {"some"},
                                  {"process.backend=emulated", "process.streams=1", "process.batch=6", "source.sizes=7",
                                   "modules.first.room=100", setting});
    EXPECT_EQ(device->heldBytes, 0);
    return device->copies.load();
  };
  const unsigned staged = copiesWith("source.held=false");
  EXPECT_EQ(copiesWith("source.held=true"), staged + 2 * 10);
  EXPECT_GE(copiesWith("source.pinned=true"), staged + 2 * 60);
}

TEST(EmulatedDevice, AGrowingLeaseFreesItsOldBlocksUnlessTheyAreTiny) {
  const std::unique_ptr<Device> device = detail::makeHostBackend(emulateDevice())->open(0);
  constexpr std::size_t budget = 1 << 30;
  detail::MemoryPool pool(*device, budget, 1, [] {});
  pool.limitPinned(budget, budget);
  const auto peakAfterLeasing = [&](std::size_t bytes) {
    const auto granted = std::make_shared<std::promise<detail::Lease>>();
    pool.request({bytes, bytes}, 0, [granted](auto lease, auto /*error*/) { granted->set_value(lease.value()); });
    pool.release(granted->get_future().get());
    return pool.statistics().peak.device;
  };
  constexpr std::size_t tiny = 64 << 10;
  constexpr std::size_t large = 4 << 20;
  EXPECT_EQ(peakAfterLeasing(tiny), tiny);
  EXPECT_EQ(peakAfterLeasing(large), tiny + large);
  EXPECT_EQ(peakAfterLeasing(3 * large), 3 * large);
}

TEST(EmulatedDevice, OnlyOneSlotFindsTheSizeOfALeaseByTrial) {
  const auto allocationsWith = [](unsigned streams) {
    emulateDevice();
    return collect(pipeline(), {"last"},
                   {"process.backend=emulated", "process.streams=" + std::to_string(streams), "source.sizes=20000",
                    "source.count=8", "modules.first.room=60000", "modules.last.room=120000"})
        .summary.driverAllocations;
  };
  const auto alone = allocationsWith(1);
  EXPECT_GT(alone, 6);
  EXPECT_LE(allocationsWith(8), alone + 2 * 7);
}

TEST(EmulatedDevice, ASlotReturnsWhatOneLargeEventMadeItTake) {
  std::string sizes = "source.sizes=[20000";
  for (int event = 0; event < 79; ++event) sizes += ",5";
  sizes += "]";
  emulateDevice(1, 0);
  const auto redone = [&](int events) {
    return collect(pipeline(), {"first"},
                   {"process.backend=emulated", "process.streams=1", sizes, fmt::format("source.count={}", events)})
        .summary;
  };
  const Summary once = redone(80);
  const Summary thrice = redone(240);
  EXPECT_EQ(thrice.redoneChains, 3 * once.redoneChains);
  EXPECT_EQ(redone(480).driverAllocations, thrice.driverAllocations);
}

TEST(EmulatedDevice, AFaultAnywhereEndsTheJobAndFreesItsMemory) {
  for (int work = 1; work < 200; work += 7) {
    const auto device = emulateDevice(work, 30);
    device->faultAtWork = work;
    const std::string failure =
        failureOf(pipeline(), {"process.backend=emulated", "process.streams=16", "process.threads=3",
                               "outputs.rows.type=Count", "outputs.rows.keep=after"});
    EXPECT_THAT(failure, AllOf(StartsWith("the device faulted: an emulated kernel failed"), HasSubstr("--sync")))
        << work;
    EXPECT_EQ(device->allocatedBytes, 0);
  }
}

TEST(EmulatedDevice, SaysSoWhenTheDriverHasLessThanTheBudget) {
  emulateDevice()->memoryBytes = 400000;
  EXPECT_THAT(failureOf(pipeline(), {"process.backend=emulated", "process.memory=1GiB", "process.keep=last",
                                     "source.sizes=[5,9000]", "process.events=2"}),
              AllOf(StartsWith("event 1,"), HasSubstr("cannot allocate")));
}

}  // namespace
}  // namespace penstock::test
