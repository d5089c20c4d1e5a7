#include <csignal>
#include <nlohmann/json.hpp>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string exampleJob() { return sourceDirectory() / "jobs/example.toml"; }

TEST(Commands, RunPrintsPlacementAndSummaryAndWritesJson) {
  const TempDirectory directory;
  const std::string json = directory.path() / "summary.json";
  const ProgramRun run =
      runPenstock({"run", exampleJob(), "--events", "12", "--threads=2", "--backend", "cpu", "--summary", json});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, AllOf(testing::ContainsRegex("scaled +ExampleScale +cpu"), Not(HasSubstr("\r"))));
  EXPECT_THAT(run.out, AllOf(testing::StartsWith("12 events in "), HasSubstr("Memory peaks: host"),
                             HasSubstr("Warnings: none")));
  const auto summary = nlohmann::json::parse(readFile(json));
  EXPECT_EQ(summary.at("format"), 1);
  EXPECT_EQ(summary.at("events"), 12);
  EXPECT_EQ(summary.at("modules").at(1).at("label"), "scaled");
  EXPECT_THAT(run.out, HasSubstr(summary.at("modules").at(2).at("results").at("scaled.scaled").get<std::string>()));
}

TEST(Commands, TheSummaryIsJsonEvenIfALabelIsNotUtf8) {
  const TempDirectory directory;
  const std::string json = directory.path() / "summary.json";
  runPenstock({"run", exampleJob(), "--events=1", "--summary", json, "--set=outputs.caf\xE9.type=Count",
               "--set=outputs.caf\xE9.keep=scaled"});
  EXPECT_THAT(nlohmann::json::parse(readFile(json)).dump(), HasSubstr("caf\uFFFD"));
}

TEST(Commands, TheExampleGivesTheSameBytesOnTheGpu) {
  SKIP_WITHOUT_GPU();
  const auto checksum = [](const char* backend) {
    const std::string out = runPenstock({"run", exampleJob(), "--backend", backend, "--batch", "7"}).out;
    return out.substr(out.find("sum: scaled"));
  };
  EXPECT_EQ(checksum("cuda"), checksum("cpu"));
}

TEST(Commands, WithoutADeviceAutoSaysWhyAndCudaIsAnError) {
  const auto run = [](const char* backend) {
    return runProgram(
        {"env", "CUDA_VISIBLE_DEVICES=", binDirectory() / "penstock", "run", exampleJob(), "--backend", backend});
  };
  const ProgramRun automatic = run("auto");
  EXPECT_EQ(automatic.status, 0);
  EXPECT_THAT(automatic.err, HasSubstr("Back end auto chose the CPU: "));
  const ProgramRun forced = run("cuda");
  EXPECT_EQ(forced.status, 1);
  EXPECT_THAT(forced.err, HasSubstr("needs the cuda back end, but "));
  EXPECT_EQ(forced.out, "");
}

TEST(Commands, ShowsAProgressBarOnATerminal) {
  const std::string command = "\"$PROGRAM\" run \"$JOB\" --backend cpu --events -1 --set process.seconds=1";
  const ProgramRun run = runProgram({"env", "PROGRAM=" + (binDirectory() / "penstock").string(), "JOB=" + exampleJob(),
                                     "SHELL=/bin/sh", "script", "-qec", command, "/dev/null"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, testing::ContainsRegex("\\[=* *\\] +[0-9]+% +[0-9]+ events"));
}

TEST(Commands, CheckGraphDescribeHelpAndVersion) {
  EXPECT_THAT(runPenstock({"check", exampleJob()}).out, HasSubstr("has no faults"));
  EXPECT_THAT(runPenstock({"graph", exampleJob()}).out,
              AllOf(testing::StartsWith("digraph"), HasSubstr("n0 -> n1 [label=\"samples\"")));
  EXPECT_THAT(runPenstock({"describe"}).out, AllOf(HasSubstr("ExampleSource"), HasSubstr("Checksum")));
  EXPECT_THAT(runPenstock({"describe", "ExampleScale"}).out,
              AllOf(HasSubstr("factor = 2"), HasSubstr("voltage: float32, V")));
  EXPECT_THAT(runPenstock({"describe", "process"}).out, HasSubstr("streams = 0"));
  EXPECT_THAT(runPenstock({"--help"}).out, HasSubstr("describe"));
  EXPECT_THAT(runPenstock({"run", "-h"}).out, HasSubstr("--only-events LIST"));
  EXPECT_THAT(runPenstock({"--version"}).out, testing::StartsWith("penstock 0."));
}

TEST(Commands, WrongUsageGivesStatusTwoAndAdvice) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "a command is missing"},
      {{"rnu"}, "did you mean 'run'?"},
      {{"run"}, "JOB is missing"},
      {{"run", "absent.toml"}, "cannot read the job file absent.toml"},
      {{"run", exampleJob(), "extra"}, "unexpected argument 'extra'"},
      {{"run", exampleJob(), "--thread", "2"}, "did you mean '--threads'?"},
      {{"run", exampleJob(), "--threads", "two"}, "--threads: process.threads must be a whole number"},
      {{"run", exampleJob(), "--threads"}, "threads"},
      {{"run", exampleJob(), "--only-events", ""}, "empty"},
      {{"run", exampleJob(), "--set", "threads=2"}, "write it as process.threads"},
      {{"check", exampleJob(), "--set", "modules.scaled.facter=2"}, "did you mean 'factor'?"},
      {{"run", exampleJob(), "--summary", exampleJob(), "--overwrite"}, "the job reads"},
      {{"run", exampleJob(), "--summary", "both.json", "--trace", "./both.json"}, "give each its own path"},
      {{"run", exampleJob(), "--only-events", "5-2"}, "--only-events: '5-2'"},
      {{"describe", "examplescale"}, "did you mean 'ExampleScale'?"},
  };
  for (const auto& [arguments, advice] : cases) {
    const ProgramRun run = runPenstock(arguments);
    EXPECT_EQ(run.status, 2) << advice;
    EXPECT_THAT(run.err, HasSubstr(advice));
    EXPECT_EQ(run.out, "");
  }
}

TEST(Commands, ReportMakesAPageOfTheMergedSummariesOfAMenu) {
  const TempDirectory directory;
  const auto file = [&](const char* name) { return (directory.path() / name).string(); };
  for (const char* shard : {"0/2", "1/2"}) {
    const ProgramRun run =
        runPenstock({"run", sourceDirectory() / "jobs/pixel-menu.toml", "--backend=cpu", "--events=4",
                     "--set=source.pileup=2", "--set=source.pool=4", "--set=process.warmup_seconds=0",
                     "--set=modules.menu.paths.zero_bias=prescale(2)", "--shard", shard, "--summary", file("s.json")});
    ASSERT_EQ(run.status, 0) << run.err;
  }
  runPenstock({"merge", "--output", file("s.json"), file("s.shard-0-of-2.json"), file("s.shard-1-of-2.json")});
  const Summary whole = Summary::fromJson(readFile(file("s.json")));
  EXPECT_EQ(whole.menus.at(0).paths.size(), 100);
  EXPECT_EQ(whole.menus.at(1).paths.size(), 3);
  for (int again = 0; again < 2; ++again)
    EXPECT_EQ(runPenstock({"report", file("s.json"), "-o", file("s.html")}).status, 0);
  EXPECT_THAT(readFile(file("s.html")), HasSubstr("<td>zero_bias</td><td>2</td><td>50 +- 22</td>"));
  EXPECT_EQ(runPenstock({"report", file("s.json"), "-o", file("s.json"), "--overwrite"}).status, 2);
  EXPECT_THAT(runPenstock({"report", file("s.html"), "-o", file("t.html")}).err,
              HasSubstr("s.html': this is no summary"));
}

TEST(Commands, ValidateComparesMenusAndSelectorsWithTheirPrescales) {
  const TempDirectory directory;
  const std::string job = directory.write("job.toml", R"toml(
    source.type = "TestNumbers"
    outputs.count = {type = "Count", keep = ["good", "menu"], when = "menu.big or count(first) == 0"}
    [modules]
    first = {type = "TestRepeat", numbers = "source"}
    good = {type = "Selector", rows = "first", cut = "first.tag[0] > 1", when = "prescale(2)"}
    menu = {type = "Menu", paths = {big = "count(first.tag[1] > 3) > 2 and prescale(2)", small = "not big"}})toml");
  for (const std::vector<std::string>& flags :
       {std::vector<std::string>{"--mode", "chain"}, {"--mode", "module"}, {"--repeat", "2"}}) {
    const ProgramRun run =
        runPenstock({"validate", job, "--backend=emulated", flags[0], flags[1],
                     "--set=process.plugins=" + (binDirectory() / "../lib/libTestModules.so").string()});
    EXPECT_EQ(run.status, 0) << run.out << run.err;
    EXPECT_THAT(run.out, AllOf(HasSubstr("menu.small"), HasSubstr("good.rows")));
  }
}

TEST(Commands, ALeadingTildeIsTheHomeFolder) {
  const TempDirectory home;
  const TempDirectory elsewhere;
  home.write("base.toml", "process.events = 1\nsource.type = 'ExampleSource'");
  const std::string job = elsewhere.write(
      "job.toml",
      "include = '~/base.toml'\noutputs.csv = {type = 'CsvOutput', keep = 'source', directory = '~/tables'}");
  const std::string program = binDirectory() / "penstock";
  const ProgramRun run = runProgram({"env", "HOME=" + home.path().string(), program, "run", job, "--summary=~/s.json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_TRUE(exists(home.path() / "tables/source.samples.csv") && exists(home.path() / "s.json"));
  EXPECT_THAT(runProgram({"env", "-u", "HOME", program, "check", job}).err, HasSubstr("needs the variable HOME"));
}

TEST(Commands, AnInterruptLeavesOnlyASummaryThatSaysSo) {
  const TempDirectory directory;
  const std::string script = R"sh("$1" run "$2" --backend cpu --events 1000000000000 --summary "$3/summary.json" &
    until ls -l /proc/$!/fd | grep -qF "$3"; do sleep 0.05; done
    until [ "$(cut -d ' ' -f 14 /proc/$!/stat)" -gt 30 ]; do sleep 0.05; done; kill $!; wait $!)sh";
  const ProgramRun run =
      runProgram({"sh", "-c", script, "sh", binDirectory() / "penstock", exampleJob(), directory.path()});
  EXPECT_EQ(run.status, 128 + SIGTERM);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory.path()), {}), 1);
  EXPECT_THAT(Summary::fromJson(readFile(directory.path() / "summary.json")).undone, HasSubstr("--resume"));
}

TEST(Commands, ASummaryOnStandardOutputFollowsTheText) {
  EXPECT_THAT(runPenstock({"run", exampleJob(), "--backend", "cpu", "--summary", "/dev/stdout"}).out,
              AllOf(testing::StartsWith("1000 events in"), HasSubstr("{\"format\":1,")));
}

// In a process of its own, since a real fault spoils the CUDA context for good.
void expectFaultEndsJob(const std::string& backend) {
  const TempDirectory directory;
  const std::string summary = directory.path() / "summary.json";
  const std::string job = directory.write("fault.toml", R"(
    process = {keep = ["good", "bad"], streams = 16, threads = 4}
    source = {type = "TestNumbers", count = 1000000000, sizes = [300]}
    modules.good = {type = "TestRepeat", numbers = "source"}
    modules.bad = {type = "TestMistake", numbers = "source", mistake = "fault", faulting_event = 200}
  )");
  std::vector<std::string> command{"timeout",
                                   "60",
                                   binDirectory() / "penstock",
                                   "run",
                                   job,
                                   "--backend",
                                   backend,
                                   "--summary",
                                   summary,
                                   "--set",
                                   "process.plugins=" + (binDirectory() / "../lib/libTestModules.so").string()};
  const ProgramRun run = runProgram(command);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err,
              AllOf(HasSubstr("error: the device faulted: "), HasSubstr("In flight were:"), HasSubstr(": good, bad")));
  EXPECT_EQ(run.err.find("faulted"), run.err.rfind("faulted")) << run.err;
  EXPECT_FALSE(std::filesystem::exists(summary));

  command.emplace_back("--sync");
  const ProgramRun synchronous = runProgram(command);
  EXPECT_EQ(synchronous.status, 1);
  EXPECT_THAT(synchronous.err, HasSubstr("error: event 200, module 'bad' (TestMistake), on the device: "));
}

TEST(DeviceFault, EndsTheJobOnTheEmulatedDevice) { expectFaultEndsJob("emulated"); }

TEST(DeviceFault, EndsTheJobOnTheGpu) {
  SKIP_WITHOUT_GPU();
  expectFaultEndsJob("cuda");
}

}  // namespace
}  // namespace penstock::test
