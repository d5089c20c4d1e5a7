#include <set>

#include "Validation/Timeline/Audit.h"
#include "test/Support/Environment.h"
#include "test/Validation/Timeline/Traces.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using validation::Audit;
using Fault = Audit::Fault;

JobFile planting(const std::string& fault, bool graphs) {
  return jobWith(
      "type = 'PlantedFault'\nfault = '" + fault + "'",
      std::string("events = 100\nwarmup = 100\nbatch = 1\nstreams = 2\ngraphs = ") + (graphs ? "true" : "false"));
}

TEST(GpuAudit, FindsEachPlantedFaultAndNoOther) {
  SKIP_WITHOUT_GPU();
  const std::map<std::string, std::set<Fault>> expected{{"none", {}},
                                                        {"thrust", {Fault::BlockingWait, Fault::DriverAllocation}},
                                                        {"member", {Fault::PageableCopy}},
                                                        {"wait", {Fault::BlockingWait}},
                                                        {"allocation", {Fault::DriverAllocation}},
                                                        {"default stream", {Fault::DefaultStream}}};
  for (const auto& [name, faults] : expected) {
    for (const bool graphs : {false, true}) {
      const Audit audit = validation::auditJob(planting(name, graphs));
      std::set<Fault> found;
      for (const Audit::Finding& finding : audit.findings) found.insert(finding.fault);
      EXPECT_EQ(found, faults) << name << ", graphs " << graphs << '\n' << audit.toText();
      EXPECT_THAT(audit.findings, Each(Field(&Audit::Finding::label, "planted"))) << audit.toText();
    }
  }
}

TEST(GpuAudit, ThePixelJobIsClean) {
  SKIP_WITHOUT_GPU();
  const ProgramRun run = runPenstock({"audit", sourceDirectory() / "jobs/pixel.toml"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("GPU 0 was busy"), HasSubstr("Clean")));
}

TEST(GpuAudit, AFindingFailsTheCommand) {
  SKIP_WITHOUT_GPU();
  const ProgramRun run = runPenstock({"audit", sourceDirectory() / "jobs/example.toml", "--warmup", "0"});
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(run.out, HasSubstr("driver allocation"));
}

TEST(GpuTrace, KernelsCarryTheirModuleWithAndWithoutGraphs) {
  SKIP_WITHOUT_GPU();
  for (const bool graphs : {false, true}) {
    const ParsedTrace trace = traceOf(planting("none", graphs));
    EXPECT_THAT(trace.omissions, IsEmpty());
    EXPECT_THAT(trace.named("copy to device"), SizeIs(100));
    EXPECT_THAT(trace.flows(), SizeIs(100));
    std::set<std::string> events;
    std::set<std::string> replayed;
    for (const TraceEvent& kernel : trace.named("test::useLocalMemory")) {
      EXPECT_EQ(kernel.arguments.at("module"), "planted");
      EXPECT_GT(std::stoi(kernel.arguments.at("registers")), 0);
      EXPECT_GE(std::stoi(kernel.arguments.at("local_bytes")), 1024);
      events.insert(kernel.arguments.at("event"));
      replayed.insert(kernel.arguments.at("replayed"));
    }
    EXPECT_THAT(events, SizeIs(100));
    EXPECT_EQ(replayed.contains("true"), graphs);
  }
}

TEST(GpuTrace, AChainWithAMemsetIsNotReplayed) {
  SKIP_WITHOUT_GPU();
  const ParsedTrace trace = traceOf(planting("memset", true));
  EXPECT_THAT(trace.named("fill"), SizeIs(100));
  for (const TraceEvent& fill : trace.named("fill")) EXPECT_EQ(fill.arguments.at("replayed"), "false");
}

// Its rooms grow, so that its graphs are recorded again and updated in place.
TEST(GpuTrace, EachPixelKernelHasTheSameModulesUnderReplay) {
  SKIP_WITHOUT_GPU();
  const auto kernelsOf = [](const char* graphs) {
    loadPlugins();
    JobFile job = JobFile::read(sourceDirectory() / "jobs/pixel.toml");
    job.setFromText("process.graphs", graphs, "the test");
    job.setFromText("process.batch", "1", "the test");
    job.setFromText("process.events", "400", "the test");
    std::set<std::pair<std::string, std::string>> kernels;
    const ParsedTrace trace = traceOf(job);
    EXPECT_TRUE(trace.slicesNest());
    for (const TraceEvent& slice : trace.slices) {
      EXPECT_NE(slice.category, "fill") << "a memset in a graph can crash CUPTI";
      if (slice.category == "kernel") kernels.emplace(slice.arguments.at("module"), slice.name);
    }
    return kernels;
  };
  const auto direct = kernelsOf("false");
  EXPECT_THAT(direct, Contains(testing::Key("clusters")));
  EXPECT_EQ(kernelsOf("true"), direct);
}

}  // namespace
}  // namespace penstock::test
