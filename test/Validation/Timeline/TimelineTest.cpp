// Traces and audits without a GPU: on the CPU, and on the emulated device with a probe that tests speak through.

#include "Framework/Timeline.h"

#include <random>
#include <set>

#include "Framework/Module.h"
#include "Framework/Timeline/BusyTime.h"
#include "Framework/Timeline/DeviceProbe.h"
#include "Framework/Timeline/Trace.h"
#include "Validation/Timeline/Audit.h"
#include "test/Modules/HostQueue.h"
#include "test/Support/Environment.h"
#include "test/Validation/Timeline/Traces.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;
using testing::StartsWith;
using testing::ThrowsMessage;
using Fault = validation::Audit::Fault;

DeviceListener listener;

// It stands in for both a module and the driver that reports on it.
struct Pretender : Module {
  Parameter<std::string> fault{this, "fault", "", "What to report"};
  mutable std::atomic<bool> hasRun = false;

  void acquire(Batch& /*batch*/) const override {
    const TimelineRange range("a \"quoted\" <b>");
    if (!listener.onWork) return;
    DeviceWork work;
    work.name = "pretend";
    work.cause = currentCause();
    work.start = timelineNow();
    work.end = work.start + 1'000'000;  // as late stamps do, it overlaps the next
    work.registers = 40;
    work.usesPageableMemory = *fault == "pageable";
    work.usesDefaultStream = *fault == "default stream";
    listener.onWork(work);
    if (*fault == "loss") listener.onLoss(1);
    if (*fault == "wait") listener.onCall(DriverCall::Wait, "synchronize");
    if (*fault == "allocation" || (*fault == "first allocation" && !hasRun.exchange(true))) {
      listener.onCall(DriverCall::Allocation, "allocate");
    }
  }
  void produce(CompletedEvent& /*event*/) const {}
};
PENSTOCK_REGISTER(Pretender, "Reports made-up device work");

class Timeline : public testing::Test {
 protected:
  Timeline() {
    for (const char* name : {"watched", "unwatched"}) {
      registerBackend(name, detail::makeHostBackend(std::make_shared<detail::HostDeviceState>()));
    }
    listener = {};
    registerDeviceProbe("watched", [](DeviceListener given) {
      listener = std::move(given);
      return std::make_unique<DeviceProbe>();
    });
  }

  static JobFile pretending(const std::string& fault, const std::string& process = "graphs = false",
                            const std::string& backend = "watched") {
    return jobWith("type = 'Pretender'\nfault = '" + fault + "'",
                   "events = 20\nwarmup = 40\nbatch = 2\nstreams = 2\nbackend = '" + backend + "'\n" + process);
  }
};

TEST_F(Timeline, ACpuTraceHoldsEachEventOnceAndNoWarmup) {
  const TempDirectory directory;
  const std::string path = directory.path() / "trace.json";
  const ProgramRun run = runPenstock({"run", sourceDirectory() / "jobs/example.toml", "--backend", "cpu", "--events",
                                      "50", "--warmup", "30", "--threads", "3", "--trace", path});
  ASSERT_EQ(run.status, 0) << run.err;
  const ParsedTrace trace(readFile(path));
  EXPECT_EQ(trace.format, 1);
  EXPECT_THAT(trace.omissions, IsEmpty());
  EXPECT_TRUE(trace.slicesNest());
  EXPECT_THAT(trace.slices, AllOf(SizeIs(150), Each(Field(&TraceEvent::row, StartsWith("worker ")))));
  for (const char* name : {"source produce", "scaled produce", "sum consume"}) {
    std::set<int> events;
    for (const TraceEvent& slice : trace.named(name)) events.insert(std::stoi(slice.arguments.at("event")));
    ASSERT_THAT(events, SizeIs(50)) << name;
    EXPECT_EQ(*events.rbegin(), 49);
  }
}

TEST_F(Timeline, AFailedJobLeavesNoTrace) {
  const TempDirectory directory;
  const ProgramRun run = runPenstock({"run", sourceDirectory() / "jobs/example.toml", "--set", "modules.scaled.typo=1",
                                      "--trace", directory.path() / "trace.json"});
  EXPECT_EQ(run.status, 2);
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST_F(Timeline, ArrowsRunFromAChainThroughItsCallbackToProduce) {
  const ParsedTrace trace = traceOf(pretending(""));
  EXPECT_TRUE(trace.slicesNest());
  ASSERT_THAT(trace.flows(), SizeIs(10));
  for (const std::vector<TraceEvent>& flow : trace.flows()) {
    ASSERT_THAT(flow, ElementsAre(Field(&TraceEvent::name, "chain"), Field(&TraceEvent::name, "callback"),
                                  Field(&TraceEvent::name, "planted produce")));
    EXPECT_THAT(flow, Each(Field(&TraceEvent::arguments, Contains(Pair("event", flow[0].arguments.at("event"))))));
    EXPECT_LE(flow[0].end, flow[1].start);
    EXPECT_LE(flow[1].end, flow[2].start);
  }
}

TEST_F(Timeline, RangesAndKernelsCarryTheirModule) {
  const ParsedTrace trace = traceOf(pretending(""));
  const auto hasArgument = [](const char* key, const char* value) {
    return Each(Field(&TraceEvent::arguments, Contains(Pair(key, value))));
  };
  EXPECT_THAT(trace.named("a \"quoted\" <b>"), AllOf(SizeIs(10), hasArgument("module", "planted")));
  EXPECT_THAT(trace.named("pretend"), AllOf(SizeIs(10), Each(Field(&TraceEvent::category, "kernel")),
                                            hasArgument("module", "planted"), hasArgument("registers", "40")));
}

TEST_F(Timeline, ATraceSaysWhatItLacks) {
  const ParsedTrace hostOnly = traceOf(pretending("", "graphs = false", "unwatched"));
  EXPECT_THAT(hostOnly.omissions, ElementsAre(HasSubstr("kernels and copies are left out")));
  EXPECT_THAT(hostOnly.named("planted acquire"), SizeIs(10));
  EXPECT_THAT(traceOf(pretending("loss")).omissions, ElementsAre(HasSubstr("lost")));
}

TEST_F(Timeline, AFullTraceStopsAndSaysSo) {
  const ParsedTrace trace = traceOf(jobWith("type = 'ExampleSpin'", "events = 20000\nthreads = 1"), 100);
  EXPECT_THAT(trace.slices, SizeIs(101));
  EXPECT_THAT(trace.omissions, ElementsAre(HasSubstr("full at 100 records")));
}

TEST_F(Timeline, AnAuditCountsEachFaultAfterTheWarmup) {
  for (const auto& [name, fault] :
       {std::pair{"wait", Fault::BlockingWait}, std::pair{"pageable", Fault::PageableCopy},
        std::pair{"allocation", Fault::DriverAllocation}, std::pair{"default stream", Fault::DefaultStream}}) {
    const validation::Audit audit = validation::auditJob(pretending(name));
    EXPECT_THAT(audit.findings, ElementsAre(FieldsAre("planted", fault, testing::_, 10))) << name;
    EXPECT_THAT(audit.toText(), HasSubstr("planted"));
  }
  EXPECT_THAT(validation::auditJob(pretending("first allocation")).toText(), HasSubstr("Clean"));
}

TEST_F(Timeline, AWaitOnAServiceThreadIsNoFinding) {
  EXPECT_THAT(validation::auditJob(pretending("wait", "sync = true")).findings, IsEmpty());
}

TEST_F(Timeline, AnAuditThatSawTooLittleIsNoPass) {
  const auto refuses = [](const JobFile& job, const char* reason) {
    EXPECT_THAT([&] { validation::auditJob(job); }, ThrowsMessage<Error>(HasSubstr(reason)));
  };
  refuses(pretending("loss"), "went unseen");
  refuses(pretending("", "", "unwatched"), "cannot watch");
  const ProgramRun run = runPenstock({"audit", sourceDirectory() / "jobs/example.toml", "--backend", "cpu"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("nothing to audit"));
}

TEST(BusyTime, OfATraceCountsOverlappingKernelsOnceAndNoCopies) {
  constexpr std::uint64_t millisecond = 1'000'000;
  detail::TraceRecords records;
  EXPECT_EQ(describeBusyTime(records), "");
  for (const auto& [start, end] : {std::pair(1500, 2000), {1000, 1020}, {1200, 1400}, {1250, 1300}, {1400, 1500}}) {
    DeviceWork& work = records.deviceWork.emplace_back();
    work.start = start * millisecond;
    work.end = end * millisecond;
  }
  records.deviceWork.back().kind = DeviceWork::Kind::Copy;
  EXPECT_EQ(describeBusyTime(records),
            "Trace: GPU 0 ran kernels for 72.0% of the 1.000 s from the first to the last, and 75.0% of the middle "
            "four fifths\n");
}

TEST(BusyTime, IsTheUnionOfItsIntervals) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  for (const std::size_t mostIntervals : {32, 10'000}) {
    BusyTime busy(mostIntervals);
    std::vector<bool> covered(10'100);
    for (std::uint64_t now = 0; now < 10'000; now += 5) {
      const std::uint64_t start = now + random() % 50;
      const std::uint64_t end = start + random() % 10;
      busy.add(start, end);
      for (std::uint64_t moment = start; moment < end; ++moment) covered[moment] = true;
    }
    EXPECT_EQ(busy.total(), std::count(covered.begin(), covered.end(), true));
  }
}

}  // namespace
}  // namespace penstock::test
