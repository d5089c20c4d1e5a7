#include "Framework/Error.h"
#include "Validation/Experiment/Kernels.h"
#include "Validation/Experiment/Timing.h"
#include "test/Validation/FakeProgram.h"

namespace penstock::experiment {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Experiments : public testing::Test {
 protected:
  test::ProgramRun run(const std::string& text, Texts options = {}) const {
    options.insert(options.begin(), {"experiment", folder.write("trial.toml", text), "-o", results});
    return test::runPenstock(options);
  }

  test::ProgramRun runScripted(const std::string& baseline, const std::string& modified,
                               const std::string& settings = "") const {
    std::filesystem::remove(folder.path() / "calls");
    test::scriptedCommand(folder, "a", "1\n" + baseline);
    test::scriptedCommand(folder, "b", "1000\n" + modified);
    return run("format = 1\n[baseline]\ncommand = './a'\n[modified]\ncommand = './b'\n[experiment]\nrepeats = 4\n" +
               settings);
  }

  // The file then stands in [modified].
  std::string jobExperiment(const std::string& moreOfTheJob = "") const {
    folder.write(
        "job.toml",
        "[process]\nbackend = 'cpu'\nstreams = 2\nkeep = ['scaled']\n[source]\ntype = 'ExampleSource'\nlength = 5\n"
        "[modules.scaled]\ntype = 'ExampleScale'\nsamples = 'source'\nfactor = 2.0\n" +
            moreOfTheJob);
    return "[experiment]\nrepeats = 2\nwarmup_runs = 0\nevents = 5\nseconds = 0.001\n[kernels]\nevents = 2\n"
           "[both]\njob = 'job.toml'\n[modified]\n";
  }

  test::TempDirectory folder;
  std::filesystem::path results = folder.path() / "results";
};

TEST_F(Experiments, NoiseAndDriftAreNoDifference) {
  const test::ProgramRun result = runScripted("100\n91\n80\n71\n", "101\n90\n82\n70\n");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("Result: no difference: +0.24% (99% interval -"));
  EXPECT_EQ(test::readFile(folder.path() / "calls"), "a\nb\na\nb\nb\na\na\nb\nb\na\n");
  EXPECT_THAT(runScripted("5\n5\n5\n5\n", "5\n5\n5\n5\n").out, HasSubstr("no difference: +0.00%"));
  EXPECT_THAT(runScripted("5\n5\n5\n5\n", "5.01\n5.01\n5.01\n5.01\n").out, HasSubstr("no difference: +0.20%"));
}

TEST_F(Experiments, FivePercentIsFoundBeneathALargerDrift) {
  const std::string baseline = "100\n90\n80\n70\n";
  const std::string modified = "95.2\n85.3\n76.1\n66.42\n";
  EXPECT_THAT(runScripted(baseline, modified).out, HasSubstr("Result: worse: -5.00%"));
  EXPECT_THAT(runScripted(baseline, modified, "better = 'lower'\nnote = '=<b>|'").out,
              HasSubstr("Result: better: -5.00%"));
  const std::string csv = test::readFile(results / "experiments.csv");
  EXPECT_EQ(std::ranges::count(csv, '\n'), 3);
  EXPECT_THAT(csv, AllOf(HasSubstr(",trial,worse,-5.00%,"), HasSubstr("command: ./a -> ./b"), HasSubstr(",'=<b>|\n")));
  EXPECT_THAT(test::readFile(results / "experiments.md"), HasSubstr("| =\\<b\\>\\| |\n"));
  EXPECT_THAT(test::readFile(results / "trial" / "scores.csv"), HasSubstr("1,2,90,85.3\n"));
}

TEST_F(Experiments, AnArmWithoutAScoreLeavesNoRow) {
  const test::ProgramRun result = runScripted("1\n1\n1\n1\n", "1\noops\n");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("[modified] must succeed"), HasSubstr("oops")));
  EXPECT_FALSE(exists(results / "experiments.csv"));
}

TEST_F(Experiments, AnotherFileIsNotAppendedTo) {
  folder.write("results/experiments.md", "My notes\n");
  EXPECT_THAT(runScripted("", "").err, HasSubstr("experiments.md' exists and holds something else"));
  EXPECT_EQ(test::readFile(results / "experiments.md"), "My notes\n");
}

TEST_F(Experiments, RecordsTheCommitDirtyFilesAndEnvironment) {
  folder.write("new/kernel.cu", "1");
  const auto git =
      bench::throughShell("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first");
  if (bench::runChild({git.words, {}, folder.path() / "new"}).status != 0) GTEST_SKIP() << "needs git";
  folder.write("new/kernel.cu", "2");
  const test::ProgramRun result =
      run("[both]\ncommand = 'echo $RATE'\nenvironment = ['RATE=4']\n[modified]\ncheckout = 'new'\nenvironment = "
          "['RATE=6']");
  EXPECT_THAT(result.out, AllOf(HasSubstr("$RATE: 4 -> 6"), HasSubstr("-> M kernel.cu"), HasSubstr("better: +50.00%"),
                                testing::ContainsRegex("commit: .* -> [0-9a-f]{12}")));
}

TEST_F(Experiments, ProductsMustAgreeWithinTheirTolerances) {
  EXPECT_THAT(run(jobExperiment() + "set = ['process.batch=3']").out,
              AllOf(HasSubstr("Products: agree, in 16 events"), HasSubstr("process.batch: (not set) -> 3")));
  const std::string change = "set = ['modules.scaled.factor=2.001']";
  const test::ProgramRun differing = run(jobExperiment() + change);
  EXPECT_EQ(differing.status, 1);
  EXPECT_THAT(differing.out, HasSubstr("event 0, row 1, voltage: 2 (baseline) against 2.001 (modified)"));
  EXPECT_THAT(test::readFile(results / "experiments.csv"), HasSubstr(",DIFFER,"));
  const test::ProgramRun tolerated = run(jobExperiment("[tolerances.scaled]\nrelative = 1e-3\n") + change);
  EXPECT_EQ(tolerated.status, 0) << tolerated.out << tolerated.err;
  EXPECT_THAT(tolerated.out, HasSubstr("within tolerance"));

  std::filesystem::resize_file(results / "trial/modified-products/products.dump", 100);
  EXPECT_THAT(run(jobExperiment("[tolerances.scaled]\nrelative = 1e-3\n") + change).err,
              HasSubstr("ends in the middle"));
}

TEST_F(Experiments, NoStageWritesTheJobsOutputs) {
  const std::string text = jobExperiment("[outputs.csv]\ntype = 'CsvOutput'\nkeep = 'scaled'\ndirectory = 'tables'\n");
  const test::ProgramRun result = run(text);
  EXPECT_THAT(result.out, HasSubstr("Products: agree")) << result.err;
  test::writeScript(folder, "old/bin/penstock", "echo threads");
  EXPECT_THAT(run(text + "build = 'old'").err,
              HasSubstr("too old to keep a trial away from the files of [outputs.csv]"));
  for (const std::filesystem::path& entry : std::filesystem::recursive_directory_iterator(folder.path()))
    EXPECT_THAT(entry.filename().string(), AllOf(Not(HasSubstr("tables")), Not(HasSubstr("scaled"))));
}

TEST_F(Experiments, EditingOneArmMakesOnlyItsStagesStale) {
  const auto stale = [&](const std::string& text) {
    Texts names;
    std::istringstream lines(run(text, {"--status"}).out);
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with("stale")) names.push_back(line.substr(0, line.find(' ')));
    }
    return names;
  };
  const std::string wrapper = "exec " + (test::binDirectory() / "penstock").string() + " \"$@\"";
  test::writeScript(folder, "other/bin/penstock", wrapper);
  folder.write("table.txt", "1");
  const std::string text = jobExperiment() + "build = 'other'\ninputs = ['table.txt']\n";
  EXPECT_EQ(stale(text).size(), 4U);
  EXPECT_FALSE(exists(results));
  ASSERT_EQ(run(text).status, 0);
  EXPECT_THAT(test::readFile(results / "trial/modified-kernels/log.txt"), HasSubstr("1 stream,"));
  jobExperiment("# A comment changes nothing.\n");
  EXPECT_THAT(run(text).err, AllOf(Not(HasSubstr("running")), HasSubstr("timing [2/2]")));

  const auto modifiedOnly = ElementsAre("modified-products", "modified-kernels");
  EXPECT_THAT(stale(text + "set = ['process.batch=2']"), modifiedOnly);
  EXPECT_THAT(stale(text + "environment = ['A=1']"), modifiedOnly);
  folder.write("table.txt", "2");
  EXPECT_THAT(stale(text), modifiedOnly);
  folder.write("table.txt", "1");
  EXPECT_THAT(stale(text), ElementsAre());
  folder.write("other/lib/penstock/plugin.so", "rebuilt");
  EXPECT_EQ(run(text, {"--stage=modified-kernels"}).status, 0);
  EXPECT_THAT(stale(text), ElementsAre("modified-products"));
  EXPECT_THAT(run(text, {"--stage=timing"}).out, HasSubstr("Products: not checked: a stage is stale"));
  EXPECT_THAT(run(text, {"--stage=modified-kernel"}).err, HasSubstr("did you mean 'modified-kernels'?"));
}

TEST_F(Experiments, AQuotedScriptIsAnInputAndAFailedRunKeepsTheLastReport) {
  test::writeScript(folder, "nsys", "touch \"${3#--output=}\"");
  folder.write("score.sh", "echo 5");
  const std::string text =
      "experiment.repeats = 2\nnsys.program = 'nsys'\nboth.command = 'sh \"score.sh\";'\n[baseline]\n[modified]\n";
  const test::ProgramRun first = run(text);
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_THAT(run(text, {"--status"}).out, Not(HasSubstr("stale")));
  folder.write("score.sh", "exit 1");
  EXPECT_THAT(run(text, {"--status"}).out, HasSubstr("stale"));
  EXPECT_EQ(run(text).status, 1);
  EXPECT_THAT(test::readFile(results / "trial/report.txt"), HasSubstr("no difference"));
}

constexpr const char* ncuHeader = R"("ID","Kernel Name","Metric Name","Metric Unit","Metric Value")"
                                  "\n";

TEST_F(Experiments, RunsBothProfilersAndKeepsAFailedStageStale) {
  folder.write("canned.csv", std::string(ncuHeader) + R"csv("0","fit(int)","spills","inst","1,024")csv");
  test::writeScript(folder, "ncu", "for word; do case $word in --log-file=*) cp canned.csv ${word#*=};; esac; done");
  test::writeScript(folder, "nsys", "for word; do case $word in --output=*) touch ${word#*=};; esac; done");
  const std::string arms = "[both]\ncommand = 'echo 1'\n[ncu]\nprogram = 'ncu'\n[nsys]\n";
  EXPECT_THAT(run(arms + "program = 'absent'").err,
              AllOf(HasSubstr("stage baseline-nsys failed"), HasSubstr("absent: not found")));
  EXPECT_THAT(run(arms + "program = 'absent'", {"--status"}).out, Not(HasSubstr("fresh")));
  EXPECT_THAT(run(arms + "program = 'nsys'").out, HasSubstr("modified-nsys/report.nsys-rep"));
  EXPECT_THAT(test::readFile(results / "trial/metrics.csv"), HasSubstr("1,fit,spills,inst,1024,1024,+0.00%\n"));
}

TEST_F(Experiments, FaultsOfTheFileSayWhereAndWhatToTry) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"format = 2", "trial.toml:1: this Penstock reads experiment files with format = 1"},
      {"[baselin]", "trial.toml:1: unknown section 'baselin'; did you mean 'baseline'?"},
      {"[experiment]\nrepeat = 3", "trial.toml:2: [experiment] has no key 'repeat'; did you mean 'repeats'?"},
      {"[experiment]\nrepeats = 1", "from 2 to 1000, not 1"},
      {"", "[modified] needs either a 'job' or a 'command'"},
      {"[both]\njob = 'absent.toml'", "trial.toml:2: job: there is no"},
      {"[both]\ncommand = 'x'\n[modified]\nset = ['a=1']", "trial.toml:4: 'set' is only for a job"},
      {"[both]\nenvironment = ['A']", "is written like \"NAME=VALUE\""},
      {jobExperiment() + "build = '.'", "bin/penstock"},
      {jobExperiment() + "set = ['process.btch=1']", "trial.toml:11: [process] has no key 'btch'"},
      {jobExperiment() + "[products]\nmodules = ['scale']", "did you mean 'scaled'?"}};
  for (const auto& [text, message] : cases) {
    const test::ProgramRun result = run(text);
    EXPECT_EQ(result.status, 2) << text;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  EXPECT_FALSE(exists(results));
}

TEST(Score, IsFoundOrRefusedButNeverMisread) {
  EXPECT_EQ(findScore("starting 3\n 2.5e1 \r\n\n", ""), 25);
  EXPECT_EQ(findScore("Processed 1 events in 2 seconds, throughput 0.5 events/s\n7\n", ""), 0.5);
  EXPECT_EQ(findScore("SYPD: 1\nSYPD: 0.32, in 9 steps", "SYPD"), 0.32);
  EXPECT_EQ(findScore("rate=12events/s", "rate"), 12);
  for (const char* output : {"", "\n", "1,234", "0", "-1", "nan", "3 steps"})
    EXPECT_FALSE(findScore(output, "")) << output;
  for (const char* output : {"rate", "rate 1,234", "rate 0,5", "5"}) EXPECT_FALSE(findScore(output, "rate")) << output;
}

TEST_F(Experiments, TheKernelTableAddsLaunchesByModuleAndName) {
  const auto launch = [](const std::string& name, const std::string& microseconds, const std::string& registers) {
    return R"(,{"cat":"kernel","name":")" + name + R"(","dur":)" + microseconds +
           R"(,"args":{"module":"tracks","local_bytes":8,"registers":)" + registers + "}}";
  };
  const std::string start =
      R"({"format":1,"omissions":["it was full"],"traceEvents":[{"ph":"M"},{"cat":"copy","dur":1000})";
  const auto [table, omissions] =
      kernelTable({folder.write("a", start + launch("old", "10", "16") + launch("fit", "10", "64") +
                                         launch("fit", "20.0", "64") + "]}"),
                   folder.write("b", start + launch("fit", "15", "48") + "]}")});
  EXPECT_EQ(table.toCsv(),
            "kernel,module,arm,launches,total_us,mean_us,share,registers,local_bytes,change\n"
            "fit,tracks,baseline,2,30.0,15.00,75.0%,64,8,\nfit,tracks,modified,1,15.0,15.00,100.0%,48,8,-50.00%\n"
            "old,tracks,baseline,1,10.0,10.00,25.0%,16,8,\nold,tracks,modified,0,,,,,,gone\n");
  EXPECT_EQ(omissions.at(1), "In the modified trace, it was full");
  EXPECT_THROW(kernelTable({folder.path() / "a", folder.write("b", start)}), Error);
}

TEST_F(Experiments, NcuValuesMayHaveThousandsSeparators) {
  const auto file = [&](const char* name, const std::string& kernel, const Texts& values) {
    std::string text = std::string("==PROF== Connected\n") + ncuHeader;
    for (const std::string& value : values) text += R"("0",")" + kernel + R"(","spills","inst",")" + value + "\"\r\n";
    return folder.write(name, text);
  };
  const auto baseline =
      file("a", "void fit<(int)3, float>(Hits, void (*)(int))", {"1,000,000", "3,000,000.0", "n/a", ""});
  EXPECT_THAT(metricTable({baseline, file("b", "void unnamed>::fit<(int)3, float>(unnamed>::Hits)", {"500000"})}).rows,
              ElementsAre(ElementsAre("fit<(int)3, float>", "spills", "inst", "2000000", "500000", "-75.00%")));
  for (const char* foreign : {"1.234,5", "12,5", "1,2345", "1.234.567", "1 234"}) {
    EXPECT_THAT(
        [&] {
          metricTable({baseline, file("b", "fit", {foreign})});
        },
        ThrowsMessage<Error>(HasSubstr("b:3: '")))
        << foreign;
  }
  EXPECT_THAT(
      [&] {
        metricTable({baseline, file("b", "fit", {})});
      },
      ThrowsMessage<Error>(HasSubstr("measured no kernel")));
}

}  // namespace
}  // namespace penstock::experiment
