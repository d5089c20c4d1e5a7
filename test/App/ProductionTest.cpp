// Whole programs that are interrupted, stuck or started by mpirun.

#include <fmt/format.h>
#include <sched.h>

#include <csignal>
#include <random>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Production : public testing::Test {
 protected:
  std::vector<std::string> command(const std::vector<std::string>& flags) const {
    std::vector<std::string> words{binDirectory() / "penstock", "run", job_};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  // Sends the signal once events are running.
  ProgramRun interrupt(const std::string& signal, const std::vector<std::string>& flags) const {
    const char* script = R"sh(signal=$1 log=$2; shift 2; : >"$log"
      (until grep -q 'was skipped' "$log"; do sleep 0.01; done; kill -s "$signal" $$) &
      exec env --default-signal "$@" 2>"$log")sh";
    std::vector<std::string> words{"sh", "-c", script, "sh", signal, directory_.path() / "log"};
    for (const std::string& word : command(flags)) words.push_back(word);
    ProgramRun run = runProgram(words);
    run.err = readFile(directory_.path() / "log");
    return run;
  }

  TempDirectory directory_;
  std::string job_ = directory_.write("job.toml", fmt::format(R"(
    process = {{plugins = "{}", backend = "emulated", threads = 2, streams = 3, batch = 4, on_error = "skip", keep = "slow"}}
    source = {{type = "TestNumbers", count = 700}}
    outputs.sums = {{type = "Checksum", keep = "more"}}
    outputs.rows = {{type = "Count", keep = "more"}}
    [conditions.shift]
    type = "TestOffset"
    early = {{valid = "1:0-1:99", amount = 1}}
    late = {{valid = "1:100-", amount = 2}}
    [modules]
    slow = {{type = "TestStall"}}
    added = {{type = "TestAdd", numbers = "source"}}
    some = {{type = "TestFilter", numbers = "added", least = 2}}
    more = {{type = "TestRepeat", numbers = "added", when = "some", most_rows = 100}})",
                                                              (binDirectory() / "../lib/libTestModules.so").string()));
};

TEST_F(Production, AHundredJobsExitCleanlyAfterErrorsAndInterrupts) {
  std::mt19937 random(1);
  for (int run = 0; run < 100; ++run) {
    std::vector<std::string> flags{fmt::format("--streams={}", 1 + random() % 8),
                                   fmt::format("--batch={}", 1 + random() % 8), "--set=source.count=1000000000",
                                   run % 3 == 0 ? "--backend=cpu" : "--backend=emulated"};
    if (run % 2 == 0) {
      flags.emplace_back("--set=process.on_error=stop");
      const ProgramRun failed = runProgram(command(flags));
      ASSERT_EQ(failed.status, 1) << failed.err;
      ASSERT_THAT(failed.err, HasSubstr("too many rows"));
    } else {
      const ProgramRun interrupted = interrupt(run % 4 == 1 ? "INT" : "TERM", flags);
      ASSERT_EQ(interrupted.status, 128 + (run % 4 == 1 ? SIGINT : SIGTERM)) << interrupted.err;
      ASSERT_THAT(interrupted.err, AllOf(HasSubstr("error: interrupted by SIG"), HasSubstr("--resume")));
    }
  }
}

TEST_F(Production, TheWatchdogEndsAJobWhoseModuleNeverReturns) {
  const ProgramRun run =
      runProgram(command({"--set=modules.slow.seconds=1000", "--set=modules.slow.event=9",
                          "--set=process.module_seconds=0.5", "--summary", directory_.path() / "summary.json"}));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("error: event 9, module 'slow' (TestStall): it has run for more than the 0.5 s"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory_.path()), {}), 1);
}

TEST_F(Production, ASummaryNeverReplacesData) {
  const std::string data = directory_.write("old.h5", "\x89HDF");
  EXPECT_THAT(runProgram(command({"--summary", data})).err, HasSubstr("exists and holds something else"));
  EXPECT_EQ(readFile(data), "\x89HDF");
  const ProgramRun run = runProgram(command({"--trace", data + "2", "--summary", data + "2"}));
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("give each its own path"));
}

TEST_F(Production, NeitherDoesAReportOfValidate) {
  const std::string data = directory_.write("old.h5", "\x89HDF");
  for (const char* flag : {"--json", "--html"}) {
    for (const std::string& path : {data, job_}) {
      const std::string before = readFile(path);
      const ProgramRun run = runPenstock({"validate", job_, "--repeat=2", flag, path});
      EXPECT_EQ(run.status, 2) << run.err;
      EXPECT_THAT(run.err, HasSubstr(path + "'"));
      EXPECT_EQ(readFile(path), before);
    }
  }
}

class UnderMpi : public Production {
 protected:
  void SetUp() override {
    if (!haveMpi()) GTEST_SKIP() << "needs mpirun and the Mpi plugin";
  }

  static std::string afterTimings(const std::string& summary) { return summary.substr(summary.find("Warnings")); }
};

TEST_F(UnderMpi, RanksGiveTheSummaryOfOneProcess) {
  const ProgramRun alone = runProgram(command({}));
  ASSERT_THAT(alone.out,
              AllOf(HasSubstr("Skipped: 100 events"), HasSubstr("accepted 300 of 600"), HasSubstr("18000 rows")));
  for (const unsigned ranks : {2U, 4U}) {
    const ProgramRun run = runProgram(underMpirun(ranks, command({})));
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, AllOf(testing::StartsWith("700 events in "), HasSubstr(fmt::format("{} ranks", ranks))));
    EXPECT_EQ(afterTimings(run.out), afterTimings(alone.out));
  }
}

TEST_F(UnderMpi, RanksShareTheChosenDevicesAndTheCoresOfTheirLauncher) {
  const std::filesystem::path summary = directory_.path() / "summary.json";
  std::vector<std::string> words =
      underMpirun(2, command({"--devices=0,1,2,3,4", "--threads=0", "--summary", summary}));
  words.insert(words.begin(), {"taskset", "--cpu-list", std::to_string(sched_getcpu())});
  const ProgramRun run = runProgram(words);
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(Summary::fromJson(readFile(summary)).devices.size(), 5);
  EXPECT_THAT(run.out, HasSubstr("each with 1 thread, 3 streams"));
}

TEST_F(UnderMpi, AFailureOnAnyRankEndsTheJobWithOneMessage) {
  // Rank 1 is served first, so it gets event 5.
  const ProgramRun run =
      runProgram(underMpirun(2, command({"--set=process.on_error=stop", "--events=12", "--set=source.group=6"})));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("error: rank 1: event 5, module 'more'"));
  const std::string lines = "\n" + run.err;  // among them mpirun's own
  EXPECT_EQ(lines.find("\nerror: "), lines.rfind("\nerror: ")) << run.err;
  EXPECT_EQ(run.out, "");
}

TEST_F(UnderMpi, ALostRankEndsTheJob) {
  std::vector<std::string> words{"sh", "-c", R"([ "$OMPI_COMM_WORLD_RANK" = 0 ] || (sleep 1; kill -9 $$) & exec "$@")",
                                 "sh"};
  for (const std::string& word : command({"--set=source.count=1000000000"})) words.push_back(word);
  EXPECT_EQ(runProgram(underMpirun(2, words)).status, 128 + SIGKILL);
}

TEST_F(UnderMpi, RanksWithDifferentJobsAreRefused) {
  std::vector<std::string> words{"sh", "-c", R"(exec "$@" --set modules.more.times=1$OMPI_COMM_WORLD_RANK)", "sh"};
  for (const std::string& word : command({})) words.push_back(word);
  const ProgramRun run = runProgram(underMpirun(2, words));
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("it has: modules.more.times = 11\n  rank 0: modules.more.times = 10"));
}

}  // namespace
}  // namespace penstock::test
