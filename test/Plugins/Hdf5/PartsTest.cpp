// Shards and ranks give the data of a single process.

#include "Plugins/Hdf5/Store/Journal.h"
#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;

class Hdf5Parts : public StoredJob {
 protected:
  std::string shard(int index) const { return folder.path() / ("out.shard-" + std::to_string(index) + "-of-3.h5"); }
  ProgramRun merge(const Words& shards) const { return runPenstock(Words{"merge", "-o", output} + shards); }

  Words large{"--set", "source.rows=1000"};
};

TEST_F(Hdf5Parts, ThreeShardsMergeIntoTheDataOfOneJob) {
  const Content expected = unbrokenContent(large);
  for (const std::string level : {"0", "1"}) {
    for (const std::string index : {"0", "1", "2"}) {
      runWell(large + Words{"--shard", index + "/3", "--overwrite", "--set", "outputs.file.compression=" + level});
    }
    const ProgramRun merged = merge({shard(2), shard(0), shard(1), "--overwrite"});
    EXPECT_THAT(merged.out, testing::StartsWith("238 events in")) << merged.err;
    EXPECT_EQ(differences(contentOf(output), expected), "");
  }
  EXPECT_THAT(runPenstock({"inspect", output, "--job"}).out, testing::HasSubstr("shard = \"0/1\""));
}

TEST_F(Hdf5Parts, ShardsMayReadCopiesOfOneInputFromOtherFolders) {
  runWell();
  const fs::path input = folder.path() / "input.h5";
  fs::rename(output, input);
  job = readingJob(input, "[outputs.file]\ntype = 'Hdf5Output'\npath = 'out.h5'\nkeep = ['source']\n");
  const Content expected = unbrokenContent();
  for (const std::string index : {"0", "1", "2"}) {
    const TempDirectory node;
    const std::string copy = node.write("staged.h5", readFile(input));
    runWell({"--shard", index + "/3", "--set", "source.path=" + copy});
  }
  const ProgramRun merged = merge({shard(0), shard(1), shard(2)});
  ASSERT_EQ(merged.status, 0) << merged.err;
  EXPECT_EQ(differences(contentOf(output), expected), "");
}

TEST_F(Hdf5Parts, OutputsOfDifferentInputsMergeInTheOrderGiven) {
  const fs::path first = folder.path() / "first.h5";
  runWell({"--events", "20", "--set", "source.rows=5", "--set", "outputs.file.path=" + first.string()});
  const Content front = contentOf(first);
  const Content back = unbrokenContent();
  for (const std::string index : {"0", "1", "2"}) runWell({"--shard", index + "/3"});
  const ProgramRun merged = merge({first, shard(1), shard(0), shard(2)});
  ASSERT_EQ(merged.status, 0) << merged.err;

  for (const auto& [name, bytes] : contentOf(output)) {
    if (name == "judge") {
      EXPECT_EQ(bytes, "62");
    } else if (name.ends_with("/number") || name.ends_with("/offsets")) {
      std::vector<std::uint64_t> expected = countsOf(front.at(name));
      const std::uint64_t shift = name.ends_with("/number") ? 20 : expected.back();
      if (name.ends_with("/offsets")) expected.pop_back();
      for (const std::uint64_t value : countsOf(back.at(name))) expected.push_back(shift + value);
      EXPECT_EQ(countsOf(bytes), expected) << name;
    } else {
      EXPECT_TRUE(bytes == front.at(name) + back.at(name)) << name;
    }
  }
  expectRefusal(runPenstock({"merge", "-o", folder.path() / "twice.h5", output, first}), 1, "events of one input");
}

TEST_F(Hdf5Parts, MoreShardsMergeThanFilesMayBeOpen) {
  constexpr int shards = 20;
  const Content expected = unbrokenContent();
  Words command{"prlimit", "--nofile=16", binDirectory() / "penstock", "merge", "-o", output};
  for (int index = 0; index < shards; ++index) {
    runWell({"--shard", std::to_string(index) + "/" + std::to_string(shards)});
    command.push_back(shardPath(output, index, shards));
  }
  const ProgramRun merged = runProgram(command);
  ASSERT_EQ(merged.status, 0) << merged.err;
  EXPECT_EQ(differences(contentOf(output), expected), "");
}

TEST_F(Hdf5Parts, AnyNumberOfRanksGivesTheDataOfOneProcess) {
  if (!haveMpi()) GTEST_SKIP() << "needs MPI";
  const Content expected = unbrokenContent(large);
  for (const unsigned ranks : {1, 2, 4}) {
    runWell(large + Words{"--overwrite"}, underMpirun(ranks, {}));
    EXPECT_EQ(differences(contentOf(output), expected), "") << ranks;
  }
}

TEST_F(Hdf5Parts, AJobThatLosesARankResumesWithOtherRanks) {
  if (!haveMpi()) GTEST_SKIP() << "needs MPI";
  const Words flags = large + Words{"--set", "outputs.file.checkpoint_seconds=0.002", "--resume", "--streams", "2"};
  const Content expected = unbrokenContent(flags);
  for (const unsigned ranks : {3, 2}) {
    EXPECT_NE(run(flags, underMpirun(ranks, failingDisk("DISK_KILL_AT", 30))).status, 0);
    EXPECT_FALSE(fs::exists(output));
  }
  ASSERT_TRUE(hdf5::Journal::partsIn(workFolder).size() > 1);
  runWell(flags + summaryFlags);
  EXPECT_GT(fromSummary("resumed_events"), 0U);
  EXPECT_EQ(differences(contentOf(output), expected), "");
}

TEST_F(Hdf5Parts, MergeRefusesAllButEachShardOfOneJobOnce) {
  for (const std::string index : {"0", "1", "2"}) runWell({"--shard", index + "/3"});
  const Words all{shard(0), shard(1), shard(2)};
  expectRefusal(merge({shard(0), shard(2)}), 1, "--shard 1/3");
  expectRefusal(merge(all + Words{shard(1)}), 1, "are both shard 1");
  expectRefusal(merge({}), 2, "is missing");
  expectRefusal(runPenstock(Words{"merge"} + all), 2, "--output");
  expectRefusal(
      runProgram(failingDisk("DISK_FULL_AT", 5) + Words{binDirectory() / "penstock", "merge", "-o", output} + all), 1,
      "No space left");
  EXPECT_FALSE(fs::exists(output) || fs::exists(workFolder));
  EXPECT_EQ(merge(all).status, 0);
  expectRefusal(merge(all), 2, "--overwrite");
  expectRefusal(runPenstock(Words{"merge", "--overwrite", "-o", shard(0)} + all), 2, "cannot also write it");
  fs::copy_file(shard(0), shard(1), fs::copy_options::overwrite_existing);
  expectRefusal(run({"--shard", "1/3", "--resume"}), 2, "it had: shard 0/3");
  runWell({"--shard", "1/3", "--overwrite", "--set", "source.rows=4"});
  expectRefusal(merge(all + Words{"--overwrite"}), 1, "rows = 4");
}

}  // namespace
}  // namespace penstock::test
