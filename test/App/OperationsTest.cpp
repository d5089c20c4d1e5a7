// Jobs as people run them: two at once, on inputs that change, with broken streams, and merged afterwards.

#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "Framework/Module.h"
#include "Framework/OutputFile.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Operations : public testing::Test {
 protected:
  // In the folder, with the program on the PATH.
  ProgramRun shell(const std::string& script) const {
    return runProgram(
        {"bash", "-c", R"(cd "$1" && PATH=$2:$PATH && )" + script, "bash", folder_.path(), binDirectory()});
  }
  std::string read(const std::string& name) const { return readFile(folder_.path() / name); }

  TempDirectory folder_;
  fs::path job_ = folder_.write("job.toml", R"(
    process = {backend = "cpu", events = 2}
    source = {type = "ExampleSource", length = 2}
    outputs.tables = {type = "CsvOutput", directory = "tables", keep = "source"})");
  const std::string table_ = "tables/source.samples.csv";
};

TEST_F(Operations, ClosedAndBrokenStreamsCostNoOutput) {
  ASSERT_EQ(shell("penstock run job.toml").status, 0);
  const std::string whole = read(table_);
  for (const char* streams : {">&-", "2>&-", ">&- 2>&- <&-", ">&3", "2>&3", ">/dev/full 2>&1"}) {
    // Descriptor 3 is a pipe whose reader has gone.
    shell(
        fmt::format("rm -rf tables s.json; exec 3> >(:); wait $!; penstock run job.toml --summary s.json {}", streams));
    EXPECT_EQ(read(table_), whole) << streams;
    EXPECT_EQ(Summary::fromJson(read("s.json")).events, 2U) << streams;
  }
}

TEST_F(Operations, WorkLeftUndoneGivesStatusThreeAndAdviceThatWorks) {
  const std::string command =
      "penstock run job.toml --events 300 --threads 1 --set process.keep=slow --set modules.slow.type=ExampleSpin "
      "--set modules.slow.microseconds=500";
  const ProgramRun cut = shell(command + " --set process.seconds=0.001 --summary cut.json");
  EXPECT_EQ(cut.status, 3) << cut.err;
  EXPECT_THAT(cut.err, HasSubstr("--resume"));
  EXPECT_FALSE(fs::exists(folder_.path() / table_));
  EXPECT_THAT(cut.err, HasSubstr("with time for all events: output 'tables'"));
  EXPECT_THAT(shell("penstock merge --output all.json cut.json").err, HasSubstr("has not finished"));
  const ProgramRun resumed = shell(command + " --resume");
  ASSERT_EQ(resumed.status, 0) << resumed.err;
  EXPECT_EQ(std::ranges::count(read(table_), '\n'), 1 + 300 * 2);
}

const std::string watchedJob = R"toml(
    process = {backend = "cpu", events = 50}
    source = {type = "ExampleSource", length = 20}
    modules.menu = {type = "Menu", paths = {third = "prescale(3)", early = "event.number < 20"}}
    modules.'odd "\ label' = {type = "Filter", cut = "menu.third or menu.early"}
    outputs.voltage = {type = "Histogram", value = "source.voltage", range = [5, 2005], path = "voltage.csv", when = 'odd "\ label'})toml";

TEST_F(Operations, ASignalStillGivesTheSummaryAndTheLastFigures) {
  folder_.write("job.toml", watchedJob);
  const ProgramRun run = shell(R"({
    penstock run job.toml --events 1000000000000 --set process.seconds=200 --threads 1 \
      --metrics job.prom --monitor job.html --summary job.json &
    until grep -qs '^penstock_events_total.* [1-9]' job.prom; do kill -0 $! || exit; sleep 0.05; done
    kill -TERM $!; wait $!; })");
  EXPECT_EQ(run.status, 128 + SIGTERM) << run.err;
  EXPECT_THAT(run.out, HasSubstr("Menu 'menu': "));
  EXPECT_THAT(read("job.prom"), AllOf(HasSubstr("state=\"unfinished\"} 1"),
                                      HasSubstr(fmt::format("penstock_events_total{{file=\"job.prom\"}} {}\n",
                                                            Summary::fromJson(read("job.json")).events))));
  EXPECT_THAT(read("job.html"), HasSubstr("<h1>Penstock monitor: unfinished"));
  EXPECT_EQ(shell("ls -A").out, "job.html\njob.json\njob.prom\njob.toml\n");
}

TEST_F(Operations, PromtoolAcceptsTheMetrics) {
  if (shell("command -v promtool").status != 0) GTEST_SKIP() << "needs promtool, from Debian's prometheus";
  folder_.write("job.toml", watchedJob);
  ASSERT_EQ(shell("penstock run job.toml --metrics $'caf\\xE9\\n.prom'").status, 0);
  const ProgramRun check = shell("cat *.prom | tee copy | promtool check metrics");
  EXPECT_EQ(check.status, 0) << check.out << check.err;
  EXPECT_THAT(read("copy"), HasSubstr(R"(module="odd \"\\ label",output="decision"} 50)"));
}

TEST_F(Operations, RanksAddUpTheirHistogramsAndMenus) {
  if (!haveMpi()) GTEST_SKIP() << "needs MPI";
  folder_.write("job.toml", watchedJob);
  ASSERT_EQ(shell("penstock run job.toml --events 2000 --summary one.json && mv voltage.csv one.csv").status, 0);
  const ProgramRun run =
      runProgram(underMpirun(2, {binDirectory() / "penstock", "run", job_, "--events=2000", "--threads=1", "--summary",
                                 folder_.path() / "two.json", "--metrics", folder_.path() / "two.prom"}));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(read("voltage.csv"), read("one.csv"));
  const auto countsIn = [&](const std::string& name) {
    const Summary::Menu menu = Summary::fromJson(read(name)).menus.at(0);
    return std::tuple(menu.events, menu.accepted, menu.paths.at(0).unique, menu.paths.at(1).overlaps);
  };
  EXPECT_EQ(countsIn("two.json"), countsIn("one.json"));
  EXPECT_THAT(read("two.prom"), HasSubstr("penstock_events_total{file=\"two.prom\"} 2000\n"));
}

TEST_F(Operations, AnOverwrittenFolderHoldsOneRunAndTheUsersOwnFiles) {
  ASSERT_EQ(shell("penstock run job.toml --set modules.twice.type=ExampleScale --set modules.twice.samples=source "
                  "--set outputs.tables.keep=twice")
                .status,
            0);
  folder_.write("tables/notes.txt", "mine");
  ASSERT_EQ(shell("penstock run job.toml --overwrite").status, 0);
  EXPECT_EQ(shell("ls tables").out, "notes.txt\nskipped.csv\nsource.samples.csv\n");
}

TEST_F(Operations, MergeTakesMoreShardsThanFilesMayBeOpen) {
  const ProgramRun merged = shell(R"(
    for shard in {0..39}; do penstock run job.toml --events 40 --shard $shard/40 || exit; done
    penstock run job.toml --events 40 --set outputs.tables.directory=whole
    ulimit -Sn 24 && penstock merge --output merged tables)");
  ASSERT_EQ(merged.status, 0) << merged.err;
  EXPECT_EQ(read("merged/source.samples.csv"), read("whole/source.samples.csv"));
}

TEST_F(Operations, MergeJoinsDifferentInputsButNoneTwice) {
  const ProgramRun merged = shell(R"(
    penstock run job.toml && penstock run job.toml --set source.length=3 --set outputs.tables.directory=longer &&
    penstock merge --output both tables longer)");
  ASSERT_EQ(merged.status, 0) << merged.err;
  const std::string longer = read("longer/source.samples.csv");
  EXPECT_EQ(read("both/source.samples.csv"), read(table_) + longer.substr(longer.find('\n') + 1));
  const ProgramRun twice = shell("penstock merge --output again both longer");
  EXPECT_EQ(twice.status, 1);
  EXPECT_THAT(twice.err, HasSubstr("hold the events of one input"));
}

TEST_F(Operations, MergeTakesNoEventTwice) {
  const ProgramRun parts = shell(R"(
    run() { penstock run job.toml --set outputs.tables.directory="$@"; }
    run two && run three --events 3 && run third --only-events 2 && penstock merge --output merged two third)");
  ASSERT_EQ(parts.status, 0) << parts.err;
  EXPECT_EQ(read("merged/source.samples.csv"), read("three/source.samples.csv"));
  for (const char* inputs : {"two three", "third three", "merged third"}) {
    EXPECT_THAT(shell(fmt::format("penstock merge --output again {}", inputs)).err, HasSubstr("events of one input"));
  }
}

TEST_F(Operations, MergeNeverPrefersStaleShards) {
  const std::string shards = "penstock run job.toml --shard 0/2 && penstock run job.toml --shard 1/2 && ";
  ASSERT_EQ(shell(shards + "penstock merge --output tables tables && penstock merge --output copy tables").status, 0);
  EXPECT_EQ(read("copy/source.samples.csv"), read(table_));
  const ProgramRun mixed =
      shell("penstock run job.toml --set source.length=5 --overwrite && penstock merge -o all tables");
  EXPECT_THAT(mixed.err, HasSubstr("holds the files of different jobs"));
  ASSERT_EQ(shell("rm tables/*.shard-* && penstock merge --output all tables").status, 0);
  EXPECT_EQ(read("all/source.samples.csv"), read(table_));
}

TEST_F(Operations, ResumingAFinishedJobLeavesItsSummary) {
  const std::string command = "penstock run job.toml --resume --summary s.json";
  ASSERT_EQ(shell(command).status, 0);
  const std::string first = read("s.json");
  ASSERT_EQ(shell(command).status, 0);
  EXPECT_EQ(read("s.json"), first);
}

TEST_F(Operations, TakingBatchesLeavesTheIdentityAlone) {
  Job(JobFile::read(job_), {.batches = {"source"}}).run();
  EXPECT_THAT(shell("penstock run job.toml --resume").out, HasSubstr("already complete"));
}

TEST_F(Operations, ALinkThatLeadsToItselfIsAnError) {
  EXPECT_EQ(shell("ln -s nowhere/../loop loop && penstock run job.toml --summary loop").status, 2);
}

TEST_F(Operations, MergeRefusesAFileThatWasEdited) {
  const ProgramRun merged = shell(R"(
    penstock run job.toml --shard 0/2 && penstock run job.toml --shard 1/2 &&
    echo 1,2,3 >>tables/source.samples.shard-1-of-2.csv && penstock merge --output merged tables)");
  EXPECT_EQ(merged.status, 1);
  EXPECT_THAT(merged.err, HasSubstr("shard-1-of-2.csv' has changed"));
  EXPECT_FALSE(fs::exists(folder_.path() / "merged"));
}

TEST_F(Operations, TwoOutputsOfAJobNeverShareAPath) {
  const ProgramRun run = shell(
      "ln -s tables link && mkdir tables && penstock run job.toml --overwrite --set outputs.again.type=CsvOutput "
      "--set outputs.again.keep=source --set outputs.again.directory=link");
  EXPECT_EQ(run.status, 2) << run.err;
  EXPECT_EQ(shell("ls -A tables").out, "");
}

TEST_F(Operations, ThePeakOfHostMemoryIsTheJobsOwn) {
  const std::string ballast(std::size_t{600} << 20, 'x');
  ASSERT_EQ(runPenstock({"run", job_, "--summary", folder_.path() / "s.json"}).status, 0);
  EXPECT_LT(Summary::fromJson(read("s.json")).peakHostBytes, ballast.size() / 2);
}

struct ReadsAFile : Source {
  Parameter<fs::path> file{this, "file", required, "The job's input"};

  std::uint64_t size() const override { return 3; }
  void produce(Event& /*event*/) const override {}
};

// Lets a test act in the middle of a job.
struct ActsMeanwhile : Sink {
  Parameter<fs::path> path{this, "path", required, "The file to write"};
  Parameter<bool> commits{this, "commits", true, "Whether it remembers to"};
  std::function<void()> act = [] {};
  std::optional<OutputFile> file;

  void prepare(Setup& /*setup*/) override { file.emplace(*path); }
  void consume(const Event& event) override {
    if (event.number() == 1) act();
    file->write("line\n");
  }
  void finish(Results& /*results*/) override {
    if (*commits) file->commit();
  }
};

class Meanwhile : public Operations {
 protected:
  void run(const std::function<void()>& act, const std::string& keys = "") const {
    const auto sink = std::make_shared<ActsMeanwhile>();
    sink->act = act;
    const std::string text =
        fmt::format("source.file = '{}'\noutputs.lines.path = '{}'\n{}", input_.string(), output_.string(), keys);
    Job(JobFile::parse(text, "the test"),
        {.components = {{"source", std::make_shared<ReadsAFile>()}, {"outputs.lines", sink}}})
        .run();
  }

  fs::path input_ = folder_.write("input", "the first contents");
  fs::path output_ = folder_.path() / "lines.txt";
};

TEST_F(Meanwhile, AnInputThatChangesFailsTheJobBeforeAnythingIsCommitted) {
  const std::vector<std::function<void()>> changes{
      [&] { fs::resize_file(input_, 3); },
      [&] { std::ofstream(input_, std::ios::app) << "more"; },
      [&] { fs::rename(folder_.write("other", read("input")), input_); },
  };
  for (const auto& change : changes) {
    EXPECT_THAT([&] { run(change); },
                ThrowsMessage<Error>(AllOf(HasSubstr(input_), HasSubstr("while the job read it"))));
    EXPECT_FALSE(fs::exists(output_));
  }
  run([&] { fs::permissions(input_, fs::perms::owner_read); });
  EXPECT_EQ(readFile(output_), "line\nline\nline\n");
}

TEST_F(Meanwhile, ASecondJobIsRefusedTheSameOutput) {
  run([&] {
    const ProgramRun second = shell("penstock run job.toml --overwrite --summary lines.txt");
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.err, HasSubstr("another job or output is writing"));
  });
  EXPECT_EQ(readFile(output_), "line\nline\nline\n");
}

TEST_F(Meanwhile, AnOutputThatForgetsToCommitOrDeclaresLateFailsTheJob) {
  EXPECT_THAT([&] { run([] {}, "outputs.lines.commits = false"); }, ThrowsMessage<Error>(HasSubstr("did not commit")));
  EXPECT_THAT([&] { run([&] { OutputFile(folder_.path() / "late").commit(); }); },
              ThrowsMessage<Error>(HasSubstr("do so in prepare")));
}

TEST_F(Meanwhile, ResumeKnowsAnInputByItsContentsAlone) {
  run([] {});
  input_ = folder_.write("a copy", read("input"));
  run([] { ADD_FAILURE() << "a finished output was shown an event"; }, "process.resume = true");
  input_ = folder_.write("a copy", "the later contents");
  EXPECT_THAT([&] { run([] {}, "process.resume = true"); }, ThrowsMessage<UsageError>(HasSubstr("another input")));
}

}  // namespace
}  // namespace penstock::test
