// Writing, reading back, and the files that are refused.

#include <fstream>

#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

using Hdf5File = StoredJob;

constexpr const char* copySections = R"(
[modules.marked]
type = "MarkRecords"
records = "source.records"
[outputs.file]
type = "Hdf5Output"
path = "copy.h5"
keep = ["source.records", "marked"]
)";

TEST_F(Hdf5File, IsReadByH5pyAlone) {
  const std::string python = "/usr/bin/python3";
  if (!fs::exists(python) || runProgram({python, "-c", "import h5py"}).status != 0) GTEST_SKIP() << "needs h5py";
  for (const auto& [level, filter] : {std::pair("0", "None\n"), std::pair("1", "gzip\n")}) {
    runWell({"--overwrite", "--set", "source.rows=1000", "--set", std::string("outputs.file.compression=") + level});
    const ProgramRun checked =
        runProgram({python, sourceDirectory() / "test/Plugins/Hdf5/check_file.py", output, "300", "1000"});
    EXPECT_EQ(checked.out, filter) << checked.err;
  }
}

TEST_F(Hdf5File, DoesNotDependOnSchedulingCompressionOrCheckpoints) {
  const Words large{"--set", "source.rows=1000"};
  const Content expected = unbrokenContent(large + Words{"--threads", "1", "--streams", "1"});
  for (const Words& flags :
       {Words{"--threads", "4", "--streams", "9", "--batch", "7"},
        Words{"--set", "outputs.file.compression=1", "--batch", "16"},
        Words{"--set", "outputs.file.checkpoint_seconds=0.002", "--set", "outputs.file.direct_io=true"}}) {
    EXPECT_EQ(differences(unbrokenContent(large + flags), expected), "") << flags[1];
  }
}

TEST_F(Hdf5File, ALargeOneIsTheSameInMemoryAsOnADiskAndResumesThere) {
  std::error_code unknown;
  if (fs::space("/dev/shm", unknown).available < 512 << 20 || unknown) GTEST_SKIP() << "needs 512 MiB in /dev/shm";
  const Words large{"--set", "source.rows=16000", "--set", "outputs.file.checkpoint_seconds=0.02"};
  const TempDirectory disk("/var/tmp");
  output = disk.path() / "out.h5";
  const Content expected = unbrokenContent(large + Words{"--set", "outputs.file.path=" + output.string()});
  std::size_t mostBytes = 8 << 20;  // for the metadata and the last chunks' unused ends
  for (const auto& [name, bytes] : expected) mostBytes += bytes.size();
  const TempDirectory memory("/dev/shm");
  output = memory.path() / "out.h5";
  const Words inMemory = large + Words{"--batch", "5", "--set", "outputs.file.path=" + output.string()};
  EXPECT_NE(run(inMemory, failingDisk("DISK_TERMINATE_AT", 12)).status, 0);  // once it is mapped, each 2 MiB is a call
  EXPECT_EQ(run(inMemory + Words{"--resume"}, {"prlimit", "--fsize=" + std::to_string(mostBytes)}).status, 0);
  EXPECT_GT(fs::file_size(output), 100'000'000);
  EXPECT_EQ(differences(contentOf(output), expected), "");
}

TEST_F(Hdf5File, FeedsAJobWithItsCollectionsAndIdentifiers) {
  for (const std::string level : {"0", "2"}) {
    runWell({"--overwrite", "--set", "source.rows=1000", "--set", "outputs.file.compression=" + level});
    const ProgramRun ran = runPenstock({"run", readingJob(output, copySections), "--overwrite", "--batch", "5"});
    ASSERT_EQ(ran.status, 0) << ran.err;
    const Content original = contentOf(output);
    for (const auto& [name, bytes] : contentOf(folder.path() / "copy.h5")) {
      if (name == "events/number" || name.starts_with("skipped")) continue;
      EXPECT_TRUE(bytes == original.at(name)) << name;
    }
  }
  const std::string counting = "[outputs.count]\ntype = 'Count'\nkeep = ";
  EXPECT_THAT(runPenstock({"run", readingJob(output, counting + "['source.source.marks']")}).out, HasSubstr(" 0 rows"));
  expectRefusal(runPenstock({"run", readingJob(output, counting + "['source.marks']")}), 2, "no output 'source.marks'");
}

TEST_F(Hdf5File, MayHaveNoEventsAndAnyLabel) {
  runWell({"--events", "0"});
  EXPECT_THAT(runPenstock({"inspect", output}).out, HasSubstr("Events: 0\n"));
  std::ofstream(job, std::ios::app) << "[modules.'a/b %']\ntype = 'MarkRecords'\nrecords = 'source'\n";
  runWell({"--overwrite", "--set", "outputs.file.keep=['a/b %']"});
  EXPECT_FALSE(contentOf(output).at("products/a%2Fb %25.marks/mark").empty());
}

TEST_F(Hdf5File, IsSummarisedByInspect) {
  runWell();
  const ProgramRun inspected = runPenstock({"inspect", output});
  for (const char* line : {"Events: 238, from 0 (run 7, event 0) to 299 (run 9, event 897)", "Rejected by 'judge': 59",
                           "Skipped: 3\n  13 (run 7, event 39): judge: ", "float32[3]   µm", "row of Records"}) {
    EXPECT_THAT(inspected.out, HasSubstr(line));
  }
  const Content expected = contentOf(output);
  job = folder.write("again.toml", runPenstock({"inspect", output, "--job"}).out);
  fs::remove(output);
  EXPECT_EQ(differences(unbrokenContent(), expected), "");
}

TEST_F(Hdf5File, IsRefusedWithTheCauseIfTruncatedForeignOrNewer) {
  runWell();
  const std::string whole = readFile(output);
  const fs::path bad = folder.path() / "bad.h5";
  const std::vector<Words> commands{{"inspect", bad},
                                    {"run", readingJob(bad, copySections)},
                                    {"merge", "-o", folder.path() / "copy.h5", bad},
                                    {"validate", job, "--reference", bad}};
  std::size_t turn = 0;
  const auto expectRefused = [&](const std::string& cause) {
    expectRefusal(runPenstock(commands[turn++ % commands.size()]), 1, "bad.h5': " + cause);
    EXPECT_FALSE(fs::exists(folder.path() / "copy.h5"));
  };
  expectRefused("there is no such file");
  for (const std::size_t bytes : {std::size_t{20}, whole.size() / 2, whole.size() - 1}) {
    folder.write("bad.h5", whole.substr(0, bytes));
    expectRefused("it is truncated");
  }
  folder.write("bad.h5", "run,event\n1,2\n");
  expectRefused("it is not an HDF5 file");

  folder.write("bad.h5", whole);
  changeFile(bad, [](hid_t file) { hdf5::checked(H5Lmove(file, "skipped/run", file, "short", 0, 0)); });
  changeFile(bad, [](hid_t file) { hdf5::checked(H5Lcreate_hard(file, "events/run", file, "skipped/run", 0, 0)); });
  expectRefused("it is damaged: /skipped/run has 238 rows, not 3");
  changeFile(bad, [](hid_t file) {
    hdf5::checked(H5Adelete(file, "format_version"));
    hdf5::writeAttribute(file, "format_version", std::uint64_t{2});
  });
  expectRefused("its format has version 2");
  changeFile(bad, [](hid_t file) { hdf5::checked(H5Adelete(file, "format")); });
  expectRefused("it is an HDF5 file, but not one of Penstock's");
}

TEST_F(Hdf5File, KeepsSkippedEventsOnRecordThroughLaterJobs) {
  runWell();
  const Content first = contentOf(output);
  for (int generation = 0; generation < 2; ++generation) {
    fs::rename(output, folder.path() / "input.h5");
    job = readingJob(folder.path() / "input.h5", R"([outputs]
file = {type = 'Hdf5Output', path = 'out.h5', keep = 'source'}
csv = {type = 'CsvOutput', directory = 'tables', keep = 'source'})");
    EXPECT_THAT(run({"--overwrite"}).out, HasSubstr("lacks 3 events"));
    const Content later = contentOf(output);
    EXPECT_THAT(countsOf(later.at("skipped_earlier/event")), testing::ElementsAre(39, 330, 621));
    EXPECT_EQ(later.at("skipped_earlier/reason/utf8"), first.at("skipped/reason/utf8"));
    EXPECT_THAT(readFile(folder.path() / "tables/skipped.csv"), HasSubstr("\n13,7,39,\"in judge of an earlier job: "));
  }
  EXPECT_THAT(runPenstock({"inspect", output}).out, HasSubstr("Skipped by earlier jobs: 3\n  13 (run 7, event 39)"));
}

TEST_F(Hdf5File, IsAReferenceForValidate) {
  runWell();
  const Words validate{"validate", job, "--reference", output};
  const ProgramRun same = runPenstock(validate + Words{"--events", "200", "--batch", "4"});
  EXPECT_EQ(same.status, 0) << same.err;
  EXPECT_THAT(same.out,
              testing::AllOf(HasSubstr("159 events"), HasSubstr("79 of the reference's events"),
                             HasSubstr("41 of the job's events"), HasSubstr("judge.decision: the reference")));

  const ProgramRun changed = runPenstock(validate + Words{"--set", "modules.marked.wrong_at=50000002"});
  EXPECT_EQ(changed.status, 1) << changed.err;
  EXPECT_THAT(changed.out, testing::AllOf(HasSubstr("event 50, row 2, mark: 52"), HasSubstr("departs is 'marked'")));
  expectRefusal(runPenstock(validate + Words{"--only-events", "3"}), 1, "has none of the job's 1 events");
  expectRefusal(runPenstock(validate + Words{"--repeat", "2"}), 2, "--reference");
  expectRefusal(runPenstock({"validate", sourceDirectory() / "jobs/example.toml", "--reference", output}), 1,
                "makes none of the reference's products");

  runWell({"--overwrite", "--set", "outputs.file.keep=judge", "--set", "outputs.file.when=[]"});
  EXPECT_THAT(runPenstock(validate).out, testing::AllOf(HasSubstr("297 events"), HasSubstr("PASSED")));
  expectRefusal(runPenstock(validate + Words{"--set", "modules.judge.also_fails=50"}), 1,
                "the reference has this event");
}

TEST_F(Hdf5File, TakesNoMoreMemoryForAMillionEventsOrASlowDisk) {
  // A process inherits its parent's peak, and timeout's is small.
  // By default malloc keeps freed chunks in each thread's heap, which adds a share that depends on their timing.
  const Words fresh{"env", "MALLOC_MMAP_THRESHOLD_=131072", "timeout", "300"};
  const auto peakOf = [&](const Words& flags, const Words& prefix) {
    runWell(
        flags + summaryFlags + Words{"--overwrite", "--set", "outputs.file.when=[]", "--batch", "64", "--threads", "2"},
        prefix);
    return fromSummary("peak_bytes/host");
  };
  // Each of 13 datasets fills a chunk of 256 KiB, a checkpoint copies those, and 64 more may be on their way. The data
  // are 150 and 90 MB.
  const std::uint64_t bound = peakOf({"--events", "1000"}, fresh) + (40 << 20);
  const Words million{"--events", "1000000", "--set", "outputs.file.checkpoint_seconds=0.05"};
  const TempDirectory disk("/var/tmp");
  const Words onDisk{"--set", "outputs.file.path=" + (disk.path() / "out.h5").string()};
  EXPECT_LT(peakOf(million + onDisk, fresh), bound);
  EXPECT_LT(peakOf(Words{"--events", "30000", "--set", "source.rows=90"} + onDisk,
                   fresh + failingDisk("DISK_DELAY_US", 50'000)),
            bound);
  // Of a file in memory, the pages of two mappings of 52 MiB may also count as the process's.
  EXPECT_LT(peakOf(million, fresh), bound + (104 << 20));
}

TEST_F(Hdf5File, HasSmallerChunksInASmallerMemoryBudget) {
  const Words large{"--set", "source.rows=1000", "--streams", "1", "--batch", "1"};
  const Content expected = unbrokenContent(large);
  runWell(large + Words{"--memory", "8M"});
  EXPECT_EQ(differences(contentOf(output), expected), "");
  const hdf5::Reader file(output);
  EXPECT_LE(file.dataset(file.layout().kept.lists.front().column(0)).pageBytes(), 16U << 10);
  expectRefusal(run(large + Words{"--memory", "400K", "--overwrite"}), 1, "its chunks");
}

TEST_F(Hdf5File, IsReadInATenthOfItsSize) {
  runWell({"--events", "2500", "--set", "source.rows=6000"});
  const std::string reading = readingJob(output, "[outputs.count]\ntype = 'Count'\nkeep = ['source']\n");
  const ProgramRun ran =
      runProgram(Words{"timeout", "300", binDirectory() / "penstock", "run", reading, "--threads", "2"} + summaryFlags);
  ASSERT_EQ(ran.status, 0) << ran.err;
  EXPECT_LT(fromSummary("peak_bytes/host"), fs::file_size(output) / 10);
}

TEST_F(Hdf5File, HasACsvCounterpart) {
  const fs::path tables = folder.path() / "tables";
  std::ofstream(job, std::ios::app)
      << "[outputs.csv]\ntype = 'CsvOutput'\ndirectory = 'tables'\nkeep = ['source']\nwhen = 'judge'\n";
  runWell({"--only-events", "0,3,10,13"});
  EXPECT_EQ(readFile(tables / "source.records.csv"),
            "event.number,event.run,event.id,serial,sign,place[0],place[1],place[2],energy,previous,channel\n"
            "10,7,30,9223372036864775808,-1,0,0.1,0.2,3.3333333333333335,-1,10\n");
  EXPECT_EQ(readFile(tables / "source.marks.csv"), "event.number,event.run,event.id,mark\n");
  EXPECT_THAT(readFile(tables / "skipped.csv"),
              testing::AllOf(HasSubstr("\n13,7,39,\"in judge: "), testing::EndsWith("\"\"unlucky\"\", they say\"\n")));
  fs::remove(output);
  expectRefusal(run(), 2, ".csv' exists");
  runWell({"--only-events", "0,3,10,13", "--resume"});
  fs::remove(output);
  expectRefusal(run({"--only-events", "0,3,13", "--resume"}), 2, "other parameters");
  fs::remove_all(workFolder);
  runWell({"--shard", "1/2"});
  EXPECT_TRUE(fs::exists(tables / "source.records.shard-1-of-2.csv"));
}

}  // namespace
}  // namespace penstock::test
