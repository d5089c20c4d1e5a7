// Nothing is lost, doubled or replaced, however a job ends.

#include <chrono>
#include <csignal>
#include <fstream>
#include <random>

#include "Plugins/Hdf5/Store/WorkFolder.h"
#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;

constexpr int killedStatus = 128 + SIGKILL;

class Hdf5Resume : public StoredJob {
 protected:
  // Leaves the events before the first that fails.
  void runUntilFailure(const Words& flags = {}) const {
    expectRefusal(run(stopping + flags), 1, "unlucky");
    ASSERT_TRUE(fs::exists(workFolder));
  }

  // Whatever has the final name is whole, and --resume makes it so.
  void expectRecovery(const Words& flags, const Content& expected) const {
    if (fs::exists(output)) {
      EXPECT_EQ(differences(contentOf(output), expected), "");
    }
    runWell(flags + Words{"--resume"});
    EXPECT_EQ(differences(contentOf(output), expected), "");
    fs::remove(output);
  }

  Words stopping{"--set", "modules.judge.on_error=stop", "--streams", "1"};
  // Few enough steps to try them all, with a full chunk and a checkpoint among them.
  Words brief{"--only-events", "4,13",
              "--set",         "source.rows=50000",
              "--set",         "outputs.file.checkpoint_seconds=0",
              "--set",         "outputs.file.keep=['source.records']"};
};

TEST_F(Hdf5Resume, SurvivesFiftyKillsAtRandomMoments) {
  using Seconds = std::chrono::duration<double>;
  std::mt19937 random(6);
  std::uint64_t resumedEvents = 0;
  for (const std::string level : {"0", "1"}) {
    const Words flags{"--set", "source.rows=600",
                      "--set", "outputs.file.checkpoint_seconds=0.002",
                      "--set", "outputs.file.compression=" + level};
    const auto start = std::chrono::steady_clock::now();
    runWell(flags);
    std::uniform_real_distribution moment(1e-3, Seconds(std::chrono::steady_clock::now() - start).count());
    const Content expected = contentOf(output);
    fs::remove(output);

    // A job is killed again and again until it gets through. Kills before it has begun to write do not count.
    for (int kills = 0; kills < 25 && !HasFailure();) {
      const Words varied{"--resume", "--batch", std::to_string(1 + random() % 9), "--streams",
                         std::to_string(1 + random() % 5)};
      const ProgramRun ran = run(flags + varied + summaryFlags, {"timeout", "--foreground", "--preserve-status",
                                                                 "-sKILL", std::to_string(moment(random))});
      ASSERT_THAT(ran.status, testing::AnyOf(0, killedStatus)) << ran.err;
      if (ran.status == 0) resumedEvents += fromSummary("resumed_events");
      if (ran.status == killedStatus && fs::exists(workFolder)) ++kills;
      if (fs::exists(output)) expectRecovery(flags, expected);
    }
    expectRecovery(flags, expected);
  }
  EXPECT_GT(resumedEvents, 0U);
}

TEST_F(Hdf5Resume, SurvivesAKillAtEachStep) {
  const Content expected = unbrokenContent(brief);
  long step = 1;
  for (; !HasFailure() && run(brief, failingDisk("DISK_KILL_AT", step)).status == killedStatus; ++step) {
    SCOPED_TRACE(step);
    expectRecovery(brief, expected);
  }
  EXPECT_GT(step, 30);
  EXPECT_TRUE(fs::exists(output));
}

TEST_F(Hdf5Resume, SurvivesADiskThatFillsAtAnyStep) {
  const Content expected = unbrokenContent(brief);
  long step = 1;
  for (; !HasFailure(); step += 2) {
    SCOPED_TRACE(step);
    const ProgramRun ran = run(brief, failingDisk("DISK_FULL_AT", step));
    if (ran.status == 0) break;
    expectRefusal(ran, 1, "No space left on device; make room, then go on with --resume");
    expectRecovery(brief, expected);
  }
  EXPECT_GT(step, 30);
}

TEST_F(Hdf5Resume, KeepsItsCheckpointsAtALimitOnFileSize) {
  const Words flags{"--set", "source.rows=3000",           "--set", "outputs.file.checkpoint_seconds=0.001",
                    "--set", "outputs.file.direct_io=true"};
  const Content expected = unbrokenContent(flags);
  expectRefusal(run(flags, {"env", "--ignore-signal=XFSZ", "prlimit", "--fsize=15000001"}), 1, "File too large");
  expectRecovery(flags + summaryFlags, expected);
  EXPECT_GT(fromSummary("resumed_events"), 0U);
}

TEST_F(Hdf5Resume, KeepsUnfinishedWorkUntilToldOtherwise) {
  runUntilFailure();
  EXPECT_FALSE(fs::exists(output));
  expectRefusal(run(), 2, "holds the work of an unfinished job");
  expectRefusal(runPenstock({"inspect", output}), 1, "has not finished");
  expectRefusal(run(stopping + Words{"--resume", "--set", "source.rows=4"}), 2, "rows = 4");
  runWell({"--overwrite", "--set", "source.rows=4"});
}

TEST_F(Hdf5Resume, RefusesDamagedWork) {
  runUntilFailure();
  const fs::path journal = workFolder / "part-0.journal";
  const std::string saved = readFile(journal);
  for (const std::string& damaged : {saved.substr(0, saved.size() / 2), std::string(saved).replace(40, 1, "\xFF")}) {
    folder.write(journal, damaged);
    expectRefusal(run(stopping + Words{"--resume"}), 1, "part-0.journal': it is damaged");
  }
  folder.write(journal, saved);
  fs::resize_file(workFolder / "part-0", 100);
  expectRefusal(run(stopping + Words{"--resume"}), 1, "its part has only 100");
}

TEST_F(Hdf5Resume, ReplacesAFinishedFileOnlyWithOverwrite) {
  runWell();
  const std::string finished = readFile(output);
  expectRefusal(run(), 2, "--overwrite");
  expectRefusal(run({"--resume", "--events", "301"}), 2, "other parameters or another input");
  runWell(Words{"--resume"} + summaryFlags);
  EXPECT_EQ(fromSummary("events"), 0U);

  // It stays until its successor is whole, which a resumed job may then put in its place.
  EXPECT_EQ(run(brief + Words{"--overwrite"}, failingDisk("DISK_KILL_AT", 20)).status, killedStatus);
  EXPECT_TRUE(readFile(output) == finished);
  runWell(brief + Words{"--resume"});
  EXPECT_EQ(contentOf(output).at("events/number").size(), sizeof(std::uint64_t));

  folder.write("out.h5", "somebody's notes");
  expectRefusal(run({"--resume"}), 1, "not an HDF5 file");
  EXPECT_EQ(readFile(output), "somebody's notes");
}

TEST_F(Hdf5Resume, LetsOnlyOneJobWriteAnOutput) {
  using hdf5::WorkFolder;
  fs::create_symlink(output, folder.path() / "link.h5");
  std::optional<WorkFolder> owner(std::in_place, output, WorkFolder::Role::Owner);
  for (const Words& flags : {Words{}, Words{"--resume"}, Words{"--overwrite"},
                             Words{"--set", "outputs.file.path=" + (folder.path() / "link.h5").string()}}) {
    expectRefusal(run(flags), 1, "another job or output is writing");
  }
  folder.write(workFolder / "part-0.journal", "");  // so that the folder outlasts its owner
  const WorkFolder survivor(output, WorkFolder::Role::OtherRank);
  owner.reset();
  expectRefusal(run({"--overwrite"}), 1, "another job or output is writing");
}

TEST_F(Hdf5Resume, RefusesAPathThatCannotBeAFile) {
  expectRefusal(run({"--set", "outputs.file.path=" + folder.path().string()}), 2, "not a plain file");
  expectRefusal(run({"--set", "outputs.file.path=" + (folder.path() / "no/out.h5").string()}), 1, "its folder exists");
}

}  // namespace
}  // namespace penstock::test
