// Nothing is lost, doubled or replaced, however a job ends.

#include <csignal>
#include <fstream>
#include <random>

#include "Framework/OutputFile.h"
#include "Plugins/Hdf5/Store/Journal.h"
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
              "--set",         "source.rows=11000",
              "--set",         "outputs.file.checkpoint_seconds=0",
              "--set",         "outputs.file.keep=['source.records']"};
};

TEST_F(Hdf5Resume, SurvivesFiftyKillsAtRandomMoments) {
  std::mt19937 random(6);
  std::uint64_t resumedEvents = 0;
  // It follows the machine's speed, so that about one run in four gets through.
  double latestMicroseconds = 20'000;
  for (const std::string level : {"0", "1"}) {
    const Words flags = summaryFlags + Words{"--set", level == "0" ? "source.rows=600" : "source.rows=200",
                                             "--set", "outputs.file.checkpoint_seconds=0.002",
                                             "--set", "outputs.file.compression=" + level};
    const Content expected = unbrokenContent(flags);
    for (int kills = 0; kills < 25 && !HasFailure();) {
      const auto moment = static_cast<long>(std::uniform_real_distribution(1.0, latestMicroseconds)(random));
      const Words varied{"--resume", "--batch", std::to_string(1 + random() % 9), "--streams",
                         std::to_string(1 + random() % 5)};
      const ProgramRun ran = run(flags + varied, failingDisk("DISK_KILL_AFTER_US", moment));
      ASSERT_THAT(ran.status, testing::AnyOf(0, killedStatus)) << ran.err;
      latestMicroseconds *= ran.status == 0 ? 0.75 : 1.1;
      if (ran.status == 0) resumedEvents += fromSummary("resumed_events");
      if (ran.status == killedStatus) ++kills;
      if (!fs::exists(output)) continue;
      EXPECT_EQ(differences(contentOf(output), expected), "");
      fs::remove(output);
    }
    expectRecovery(flags, expected);
    resumedEvents += fromSummary("resumed_events");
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

TEST_F(Hdf5Resume, SurvivesAKillWhileItDropsCheckpoints) {
  const Words other{"--events", "1"};
  const Content expected = unbrokenContent(other);
  // The first step only notes that they are to go.
  for (long step = 2; step < 7 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    runUntilFailure();
    EXPECT_EQ(run(other + Words{"--overwrite"}, failingDisk("DISK_KILL_AT", step)).status, killedStatus);
    expectRecovery(other, expected);
  }
}

TEST_F(Hdf5Resume, SurvivesADiskThatFillsAtAnyStep) {
  const Content expected = unbrokenContent(brief);
  long step = 1;
  for (; !HasFailure(); step += 3) {
    SCOPED_TRACE(step);
    const ProgramRun ran = run(brief, failingDisk("DISK_FULL_AT", step));
    if (ran.status == 0) break;
    expectRefusal(ran, 1, "No space left on device; make room");
    expectRecovery(brief, expected);
  }
  EXPECT_GT(step, 30);
}

TEST_F(Hdf5Resume, KeepsItsCheckpointsAtALimitOnFileSize) {
  const Words flags{
      "--set", "source.rows=10000",          "--events", "20", "--set", "outputs.file.checkpoint_seconds=0",
      "--set", "outputs.file.direct_io=true"};
  const Content expected = unbrokenContent(flags);
  expectRefusal(run(flags, {"prlimit", "--fsize=3000001"}), 1, "File too large");
  expectRecovery(flags + summaryFlags, expected);
  EXPECT_GT(fromSummary("resumed_events"), 0U);
}

TEST_F(Hdf5Resume, KeepsWhatItRanWhenTerminated) {
  const Words flags{"--events", "20000", "--set", "outputs.file.checkpoint_seconds=1e6"};
  const Content expected = unbrokenContent(flags);
  const ProgramRun ran = run(flags, failingDisk("DISK_TERMINATE_AT", 1));
  ASSERT_EQ(ran.status, 128 + SIGTERM) << ran.err;
  expectRecovery(flags + summaryFlags, expected);
  EXPECT_GT(fromSummary("resumed_events"), 0U);
}

TEST_F(Hdf5Resume, CompletesOneOutputWhenAnotherIsFinished) {
  std::ofstream(job, std::ios::app) << "[outputs.other]\ntype = 'Hdf5Output'\npath = 'other.h5'\nkeep = ['marked']\n";
  const Content expected = unbrokenContent();
  const std::string other = readFile(folder.path() / "other.h5");
  expectRecovery({}, expected);
  EXPECT_TRUE(readFile(folder.path() / "other.h5") == other);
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
  const fs::path part = hdf5::Journal::partsIn(workFolder).at(0);
  const fs::path journal = hdf5::Journal::pathFor(part);
  const std::string saved = readFile(journal);
  for (const std::string& damaged : {saved.substr(0, saved.size() / 2), std::string(saved).replace(40, 1, "\xFF")}) {
    folder.write(journal, damaged);
    expectRefusal(run(stopping + Words{"--resume"}), 1, ".journal': it is damaged");
  }
  folder.write(journal, saved);
  fs::resize_file(part, 100);
  expectRefusal(run(stopping + Words{"--resume"}), 1, "its part has only 100");
}

TEST_F(Hdf5Resume, ReplacesAFinishedFileOnlyWithOverwrite) {
  runWell();
  const std::string finished = readFile(output);
  expectRefusal(run(), 2, "--overwrite");
  expectRefusal(run({"--resume", "--events", "301"}), 2, "it had: process.events = 300");
  runWell(Words{"--resume"} + summaryFlags);
  EXPECT_EQ(fromSummary("events"), 0U);

  // It stays until its successor is whole, which a resumed job may then put in its place.
  EXPECT_EQ(run(brief + Words{"--overwrite"}, failingDisk("DISK_KILL_AT", 20)).status, killedStatus);
  EXPECT_TRUE(readFile(output) == finished);
  runWell(brief + Words{"--resume"});
  EXPECT_EQ(contentOf(output).at("events/number").size(), sizeof(std::uint64_t));

  // Even with no checkpoint of its own, a job that was told to replace it does.
  const Content expected = contentOf(output);
  std::string damaged = readFile(output);
  damaged[hdf5::ChunkStore::firstAddress] ^= 1;
  folder.write("out.h5", damaged);
  expectRefusal(run(brief + Words{"--resume"}), 2, "is damaged in rows");
  const Words rarely{"--overwrite", "--set", "outputs.file.checkpoint_seconds=1e6"};
  EXPECT_EQ(run(brief + rarely, failingDisk("DISK_KILL_AT", 20)).status, killedStatus);
  runWell(brief + summaryFlags + Words{"--resume"});
  EXPECT_EQ(fromSummary("resumed_events"), 0U);
  EXPECT_EQ(differences(contentOf(output), expected), "");

  folder.write("out.h5", "somebody's notes");
  expectRefusal(run({"--resume"}), 2, "not an HDF5 file");
  EXPECT_EQ(readFile(output), "somebody's notes");
}

TEST_F(Hdf5Resume, GoesByTheContentsOfItsInput) {
  runWell();
  const fs::path input = folder.path() / "input.h5";
  const fs::path moved = folder.path() / "moved.h5";
  fs::rename(output, input);
  job = readingJob(input, "[outputs.file]\ntype = 'Hdf5Output'\npath = 'out.h5'\nkeep = ['source.records']\n");
  const Words often{"--set", "outputs.file.checkpoint_seconds=0", "--streams", "1"};
  const Content expected = unbrokenContent();
  ASSERT_EQ(run(often, failingDisk("DISK_KILL_AT", 40)).status, killedStatus);

  fs::copy_file(input, moved);
  const fs::file_time_type written = fs::last_write_time(input);
  changeValues(input, "products/source.records/channel", {0, 1}, 99);
  fs::last_write_time(input, written);
  expectRefusal(run({"--resume"}), 2, "another input");
  expectRecovery(summaryFlags + Words{"--set", "source.path=" + moved.string()}, expected);
  EXPECT_GT(fromSummary("resumed_events"), 0U);
}

TEST_F(Hdf5Resume, LetsOnlyOneJobWriteAnOutput) {
  fs::create_symlink(output, folder.path() / "link.h5");
  const OutputClaim owner(output);
  for (const Words& flags : {Words{}, Words{"--resume"}, Words{"--overwrite"},
                             Words{"--set", "outputs.file.path=" + (folder.path() / "link.h5").string()}}) {
    expectRefusal(run(flags), 1, "another job or output is writing");
  }
}

TEST_F(Hdf5Resume, RefusesAPathThatCannotBeAFile) {
  expectRefusal(run({"--set", "outputs.file.path=" + folder.path().string()}), 2, "not a plain file");
  expectRefusal(run({"--set", "outputs.file.path=" + (folder.path() / "no/out.h5").string()}), 1, "its folder exists");
}

}  // namespace
}  // namespace penstock::test
