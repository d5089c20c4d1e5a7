#include <csignal>
#include <cstring>

#include "DataFormats/Digis.h"
#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Testing.h"
#include "test/Support/Environment.h"

namespace penstock::pixel {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::uint32_t> readCounts(const fs::path& path) {
  const std::string bytes = test::readFile(path);
  std::vector<std::uint32_t> counts(bytes.size() / sizeof(std::uint32_t));
  std::memcpy(counts.data(), bytes.data(), counts.size() * sizeof(std::uint32_t));
  return counts;
}

std::ptrdiff_t entriesIn(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

test::Collected reconstruct(const std::string& job, const std::vector<std::string>& overrides) {
  return test::collect(JobFile::read(test::sourceDirectory() / "jobs" / job), {"digis", "hits", "tracks", "vertices"},
                       overrides);
}

TEST(SimulatePixel, TheFolderReconstructsLikeTheSimulationItself) {
  const test::TempDirectory folder;
  const test::ProgramRun run = test::runPenstock(
      {"simulate-pixel", folder.path().string() + "/", "--events", "2", "--pileup", "10", "--seed", "5"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(entriesIn(folder.path()), 9);
  EXPECT_EQ(fs::file_size(folder.path() / "cablingMap.bin"), 1'497'732);
  EXPECT_EQ(fs::file_size(folder.path() / "cpefast.bin"), 211'612);

  const test::Collected stored = reconstruct("pixel-data.toml", {"source.directory=" + folder.path().string()});
  const test::Collected direct =
      reconstruct("pixel.toml", {"process.events=2", "source.pool=0", "source.pileup=10", "source.seed=5"});
  ASSERT_EQ(test::firstDifference(stored, direct), "");

  const test::Collected reference = reconstruct("pixel-patatrack.toml", {"source.directory=" + folder.path().string()});
  const test::StoredEvent& first = reference.events[0];
  const test::StoredEvent& second = reference.events[1];
  EXPECT_THAT(readCounts(folder.path() / "digicluster.bin"),
              ElementsAre(testing::Gt(500), first.get<Digis>().size, first.get<Hits>().size, testing::Gt(500),
                          second.get<Digis>().size, second.get<Hits>().size));
  EXPECT_THAT(readCounts(folder.path() / "tracks.bin"),
              ElementsAre(first.get<Tracks>().size, second.get<Tracks>().size));
  EXPECT_THAT(readCounts(folder.path() / "vertices.bin"),
              ElementsAre(first.get<Vertices>().size, second.get<Vertices>().size));
}

TEST(SimulatePixel, ReplacesNothing) {
  const test::TempDirectory folder;
  const fs::path file = folder.write("raw.bin", "precious");
  for (const fs::path& target : {folder.path(), file}) {
    const test::ProgramRun run = test::runPenstock({"simulate-pixel", target, "--events", "1"});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("exists already"));
  }
  EXPECT_EQ(test::readFile(file), "precious");
  EXPECT_EQ(entriesIn(folder.path()), 1);
}

TEST(SimulatePixel, LeavesNothingBehindWhenItFails) {
  const test::TempDirectory folder;
  const std::string target = folder.path() / "data";
  EXPECT_EQ(test::runPenstock({"simulate-pixel", target, "--pileup=-1"}).status, 2);
  EXPECT_EQ(test::runPenstock({"simulate-pixel", target, "--events=-1"}).status, 2);
  EXPECT_EQ(test::runPenstock({"simulate-pixel", target + "/no/parent"}).status, 1);
  EXPECT_EQ(test::runPenstock({"simulate-pixel", target, "--set", "modules.tracks.max_tracks=10"}).status, 1);
  EXPECT_EQ(entriesIn(folder.path()), 0);
}

TEST(SimulatePixel, LeavesNothingBehindWhenItIsInterrupted) {
  const test::TempDirectory folder;
  // As soon as the folder is there, which is before the first event; and once events have been written.
  for (const std::string awaited : {R"(find "$0" -mindepth 1 -type d)", "find -L /proc/$$/fd -type f -size +20"}) {
    const std::string script =
        "(until " + awaited + R"( | grep -q .; do sleep 0.01; done; kill -s INT $$) & exec env --default-signal "$@")";
    const test::ProgramRun run =
        test::runProgram({"sh", "-c", script, folder.path(), test::binDirectory() / "penstock", "simulate-pixel",
                          folder.path() / "data", "--events=1000000", "--pileup=0"});
    EXPECT_EQ(run.status, 128 + SIGINT) << run.err;
    EXPECT_EQ(entriesIn(folder.path()), 0) << awaited;
  }
}

}  // namespace
}  // namespace penstock::pixel
