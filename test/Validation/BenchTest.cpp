#include <cmath>
#include <random>

#include "Framework/Error.h"
#include "Framework/Support/LatencyHistogram.h"
#include "Validation/Bench/ChildProcess.h"
#include "Validation/Bench/Results.h"
#include "Validation/Bench/ScanReport.h"
#include "Validation/Bench/Statistics.h"
#include "Validation/Bench/Table.h"
#include "Validation/Bench/Trial.h"
#include "test/Validation/FakeProgram.h"

namespace penstock::bench {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Statistics, MatchTheTextbook) {
  EXPECT_DOUBLE_EQ(mean({1, 2, 6}), 3);
  EXPECT_DOUBLE_EQ(median({9, 1, 2, 4}), 3);
  EXPECT_DOUBLE_EQ(standardDeviation({1, 3, 5}).value(), 2);
  EXPECT_FALSE(standardDeviation({1}));
  // Logarithms 0, 1 and 2; Student's t is 4.302653 for two degrees of freedom.
  const Ratio ratio = pairedRatio({5, 7 * std::exp(1), std::exp(2)}, {5, 7, 1}, 0.95);
  EXPECT_NEAR(std::log(ratio.estimate), 1, 1e-12);
  EXPECT_NEAR(std::log(ratio.interval.value().most), 1 + 4.302653 / std::sqrt(3), 1e-6);
  EXPECT_FALSE(pairedRatio({2}, {1}, 0.95).interval);
}

TEST(Statistics, TheIntervalCoversTheTruthAsOftenAsItSaysUnderDrift) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.01);
  int covered = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> slower;
    std::vector<double> baseline;
    for (int round = 0; round < 10; ++round) {
      slower.push_back(0.95 * (100 - 3 * round) * noise(random));
      baseline.push_back((100 - 3 * round) * noise(random));
    }
    const Ratio::Interval interval = pairedRatio(slower, baseline, 0.95).interval.value();
    covered += static_cast<int>(interval.least < 0.95 && interval.most > 0.95);
    ASSERT_LT(interval.most, 1);
  }
  EXPECT_NEAR(covered, 1900, 40);
}

TEST(LatencyHistogram, QuantilesAreCloseToThoseOfTheSortedDurations) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> exponent(0, 13);
  std::array<detail::LatencyHistogram, 2> lanes;
  EXPECT_EQ(lanes[0].quantileSeconds(0.5), 0);
  std::vector<std::int64_t> durations(1024);
  for (std::int64_t& duration : durations) {
    duration = std::llround(std::pow(10, exponent(random)));
    lanes.at(random() % 2).add(std::chrono::nanoseconds(duration));
  }
  lanes[0].merge(lanes[1]);
  std::ranges::sort(durations);
  for (std::size_t rank = 1; rank <= durations.size(); ++rank) {
    const double exact = 1e-9 * static_cast<double>(durations[rank - 1]);
    ASSERT_NEAR(lanes[0].quantileSeconds(static_cast<double>(rank) / 1024), exact, rank == 1024 ? 0 : 0.016 * exact);
  }
}

TEST(Table, UsersTextStaysText) {
  EXPECT_EQ(csvLine({"=1+1", "-5.00%", "a,\"b\"", "@x", ""}), "'=1+1,-5.00%,\"a,\"\"b\"\"\",'@x,\n");
  EXPECT_EQ(markdownLine({"<b>|\n*"}), "| \\<b\\>\\| \\* |\n");
}

TEST(ChildProcess, WordsReachTheProgramUnchangedAndPrintAsAShellCommand) {
  const Invocation invocation{{"printenv", "TEXT"}, {"TEXT=old", "TEXT=it's $HOME; *"}, "/"};
  EXPECT_EQ(runChild(invocation).output, "it's $HOME; *\n");
  EXPECT_EQ(runChild(throughShell(invocation.toText())).output, "it's $HOME; *\n");
  EXPECT_EQ(runChild({{"/no/such/program"}}).status, 127);
  EXPECT_EQ(runChild(throughShell("kill -9 $$")).status, 137);
}

std::string closingLine(const std::string& rate) {
  return "Processed 10 events in 1.000000e+00 seconds, throughput " + rate + " events/s, CPU usage per thread: 98.5%\n";
}

TEST(ClosingLine, TheLastOneCounts) {
  const ClosingLine line = findClosingLine(closingLine("1") + closingLine("1.5e+06") + "bye\n").value();
  EXPECT_EQ(line.eventsPerSecond, 1.5e6);
  EXPECT_EQ(line.cpuPercentPerThread, 98.5);
  for (const char* rate : {"0", "inf", "-nan", "1,000", ""}) EXPECT_FALSE(findClosingLine(closingLine(rate))) << rate;
}

ScanResult::Point pointAt(unsigned batch, const std::vector<std::uint64_t>& rates) {
  ScanResult::Point point;
  for (const std::uint64_t rate : rates) {
    Summary& run = point.runs.emplace_back();
    run.events = rate;
    run.seconds = 1;
    run.cpuSeconds = 1.5;
    run.threads = 2;
    run.streams = 4;
    run.batch = batch;
    run.latency = {0.001, 0.002, 0.003, 1};
    run.peakDeviceBytes = rate;
  }
  return point;
}

TEST(ScanReport, NamesTheBestSettingAndItsRatioToTheBestPeer) {
  const ScanResult result{
      {pointAt(1, {90, 100, 110}), {{}, {}, "failed"}, pointAt(8, {400, 500, 600}), pointAt(64, {9, 700, 9})},
      {{"slow", {{1, {}}, {1, {}}, {1, {}}}}, {"fast", {{40, 50}, {50, 50}, {60, 50}}}}};
  const std::string text = scanText(result);
  EXPECT_THAT(text, HasSubstr("Best: --threads 2 --streams 4 --batch 8, at 500.0 events/s"));
  EXPECT_THAT(text, HasSubstr("to peer 2: 10.000 (95% interval 10.000 to 10.000)"));
  EXPECT_THAT(scanCsv(result),
              HasSubstr(",penstock,500,100,500,400 500 600,75,2,4,8,0.001,0.002,0.003,0,600,0,,10.000\n"));
  EXPECT_THAT(scanCsv(result), HasSubstr(",fast,50,10,50,40 50 60,50,,"));
  const Plot plot = scanPlot(result, "title");
  EXPECT_EQ(plot.x.label, "batch");
  EXPECT_EQ(plot.series.front().points.at(1).y, 500);
  EXPECT_EQ(plot.series.back().points.at(0).y, 50);
}

class Bench : public testing::Test {
 protected:
  test::ProgramRun bench(std::vector<std::string> options) const {
    options.insert(options.begin(), {"bench", job, "--events=10", "--seconds=0.001", "-o", results});
    return test::runPenstock(options);
  }

  test::TempDirectory folder;
  std::filesystem::path job = folder.write("a job.toml", "[source]\ntype = 'EmptySource'\n");
  std::filesystem::path results = folder.path() / "results";
};

TEST_F(Bench, RunsEveryCombinationBesideThePeersInAlternatingOrder) {
  const std::string lines = closingLine("10") + closingLine("20") + closingLine("60");
  const test::ProgramRun run =
      bench({"--threads=1,2", "--streams=3", "--batch=1,5", "--peer", test::scriptedCommand(folder, "a", lines),
             "--peer", test::scriptedCommand(folder, "b", lines)});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("Peer 1: 30.0 events/s, spread 88.2%, median 20.0"));
  EXPECT_EQ(test::readFile(folder.path() / "calls"), "a\nb\nb\na\na\nb\n");
  for (const char* setting : {",1,3,1,", ",1,3,5,", ",2,3,1,", ",2,3,5,"}) {
    EXPECT_THAT(test::readFile(results / "bench.csv"), HasSubstr(setting));
  }
  EXPECT_THAT(test::readFile(results / "bench.svg"), HasSubstr("best peer"));
}

TEST_F(Bench, ResumesOnlyAnUnfinishedScanOfTheSameJob) {
  const std::string good = closingLine("10");
  const std::string cutShort = good + "no closing line\n";
  const std::vector<std::string> options{
      "--threads=1", "--repeats=2", "--peer",
      test::scriptedCommand(folder, "peer", cutShort + good + good + good + cutShort + good + good)};
  EXPECT_THAT(bench(options).err, HasSubstr("a peer must succeed, and print 'Processed"));
  EXPECT_FALSE(exists(results / "bench.csv"));
  EXPECT_THAT(bench(options).out, HasSubstr("Runs kept from an interrupted scan: 3"));
  EXPECT_THAT(bench(options).out, testing::AllOf(HasSubstr("Best:"), Not(HasSubstr("Runs kept"))));
  EXPECT_EQ(bench(options).status, 1);
  folder.write("a job.toml", "[source]\ntype = 'EmptySource'\n[process]\nbatch = 2\n");
  EXPECT_THAT(bench(options).out, testing::AllOf(HasSubstr("Best:"), Not(HasSubstr("Runs kept"))));
}

TEST_F(Bench, AJobThatFailsGivesItsOwnMessage) {
  const test::ProgramRun run =
      bench({"--threads=1", "--set=outputs.dump.type=ProductDump", "--set=source.type=ExampleSource",
             "--set=outputs.dump.keep=source", "--set=outputs.dump.path=" + std::string(300, 'x')});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, testing::AllOf(HasSubstr("every setting failed"), HasSubstr("too long")));
}

TEST_F(Bench, LeavesTheJobsOutputsAndOtherPeoplesFilesAlone) {
  folder.write("a job.toml", R"(process = {overwrite = true, events = 2}
    source.type = "ExampleSource"
    outputs.csv = {type = "CsvOutput", keep = "source", directory = "tables"})");
  ASSERT_EQ(test::runPenstock({"run", job}).status, 0);
  const std::string table = test::readFile(folder.path() / "tables/source.samples.csv");
  folder.write("results/bench.csv", "mine");
  EXPECT_THAT(bench({"--threads=1"}).err, HasSubstr("bench.csv' exists and holds something else"));
  const test::ProgramRun run = bench({"--threads=1", "--overwrite"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(test::readFile(folder.path() / "tables/source.samples.csv"), table);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(results)), 2);
}

TEST_F(Bench, KeepsTheSummaryOfARunThatTimedOutButNotOfOneThatWasStopped) {
  const std::filesystem::path summary = folder.path() / "summary.json";
  for (const auto& [ending, isKept] : {std::pair("exit 3", true), {"kill $$", false}}) {
    const std::string program = test::writeScript(folder, "run", std::string("touch \"${1#*=}\"; ") + ending);
    EXPECT_EQ(runTimedTrial({{program}}, results, summary).status == 0, isKept);
    EXPECT_EQ(exists(summary), isKept);
  }
}

TEST_F(Bench, RefusesBadOptionsBeforeRunning) {
  for (const char* option : {"--threads=1,,2", "--threads=1.5", "--batch=5000", "--streams=-1", "--repeats=0",
                             "--seconds=nan", "--events=0", "--set=process.thread=1"}) {
    EXPECT_EQ(bench({option}).status, 2) << option;
  }
  EXPECT_FALSE(exists(results));
  const std::vector<unsigned> eleven(11);
  EXPECT_THROW(combine(eleven, eleven, eleven), UsageError);
}

// Each process of the peer holds the pipe open, so `cat` ends only when all of them have.
TEST_F(Bench, LeavesNoProcessBehindHoweverItEnds) {
  const std::string script = R"sh(cd "$1" && rm -f pipe && mkfifo pipe
    "$2" bench "$3" --threads=1 --fresh --peer "exec > pipe; trap '' TERM; sleep 100 & echo started; $5" &
    exec 3< pipe; read -r _ <&3; kill -$4 $!; timeout 50 cat <&3)sh";
  for (const auto& [signal, ending] : {std::pair("TERM", "wait"), {"KILL", "wait"}, {"CONT", "exit"}}) {
    const test::ProgramRun run = test::runProgram(
        {"sh", "-c", script, "sh", folder.path(), test::binDirectory() / "penstock", job, signal, ending});
    EXPECT_EQ(run.status, 0) << signal << run.err;
  }
}

TEST_F(Bench, RefusesAFolderInUse) {
  const OutputFile inUse = claimResult(results / "bench.csv", "");
  EXPECT_THAT(bench({}).err, HasSubstr("is writing"));
}

TEST_F(Bench, ATimedWarmUpLeavesTheCountedEventsAlone) {
  const std::filesystem::path path = folder.path() / "summary.json";
  test::runPenstock({"run", job, "--events=7", "--set=process.warmup_seconds=0.001", "--summary", path});
  const Summary summary = readSummary(path);
  EXPECT_EQ(summary.events, 7U);
  EXPECT_GT(summary.latency.median, 0);
  EXPECT_LE(summary.latency.median, summary.latency.longest);
}

}  // namespace
}  // namespace penstock::bench
