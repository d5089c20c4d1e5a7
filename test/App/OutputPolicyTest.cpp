// Every type of output, through all that can befall one. A new type that writes files needs a row in `outputTypes`.

#include <fmt/format.h>

#include <csignal>
#include <map>
#include <sstream>

#include "Framework/Types.h"
#include "test/App/OutputTypes.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

class OutputPolicy : public testing::TestWithParam<OutputType> {
 protected:
  using Files = std::map<std::string, std::string>;

  void SetUp() override {
    loadPlugins();
    if (!GetParam().needs.empty() && !hasType(GetParam().needs)) GTEST_SKIP() << "needs " << GetParam().needs;
    inputs_.write("job.toml", GetParam().job);
    if (GetParam().makeInputs != nullptr) GetParam().makeInputs(inputs_.path());
    fs::create_directory(outputs());
  }

  fs::path outputs() const { return scratch_.path() / "outputs"; }
  fs::path target() const { return outputs() / GetParam().name; }

  // Runs the job with its output at `path`. `disk` is a setting of FailingDisk.
  ProgramRun runTo(const fs::path& path, const std::vector<std::string>& flags, const std::string& disk = "") const {
    std::vector<std::string> words{"env"};
    if (!disk.empty()) words.insert(words.end(), {disk, "LD_PRELOAD=" + library("FailingDisk")});
    words.insert(words.end(),
                 {binDirectory() / "penstock", "run", inputs_.path() / "job.toml", "--backend=cpu", "--threads=2",
                  "--set=process.plugins=" + library("ManualSink"), GetParam().pathFlag + path.string()});
    if (!GetParam().secondFlag.empty())
      words.push_back(fmt::format(fmt::runtime(GetParam().secondFlag), path.string()));
    words.insert(words.end(), flags.begin(), flags.end());
    return runProgram(words);
  }
  ProgramRun run(const std::vector<std::string>& flags = {}, const std::string& disk = "") const {
    return runTo(target(), flags, disk);
  }

  // The results in a folder's files, by name. Records and work folders hold none.
  static Files resultsIn(const fs::path& folder) {
    Files files;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      const std::string name = entry.path().lexically_relative(folder);
      if (!entry.is_regular_file() || name.ends_with(".penstock") || name.find(".partial") != std::string::npos)
        continue;
      files[name] = GetParam().resultOf(entry.path());
    }
    return files;
  }

  Files wholeResult() const {
    const TempDirectory folder;
    const ProgramRun whole = runTo(folder.path() / GetParam().name, {});
    EXPECT_EQ(whole.status, 0) << whole.err;
    Files files = resultsIn(folder.path());
    EXPECT_FALSE(files.empty());
    return files;
  }

  std::vector<std::string> partialFiles() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(outputs())) {
      if (entry.path().string().find(".partial") != std::string::npos) names.push_back(entry.path());
    }
    return names;
  }

  // Strikes at ever later calls to the disk, until the job gets through. `--resume` must mend each.
  void strikeEverywhere(const std::string& setting, const std::function<void(const ProgramRun&)>& expectStruck) const {
    const Files whole = wholeResult();
    int call = 1;
    for (;; call += 1 + call / 8) {
      SCOPED_TRACE(fmt::format("{}={}", setting, call));
      fs::remove_all(outputs());
      fs::create_directory(outputs());
      const ProgramRun struck = run({}, fmt::format("{}={}", setting, call));
      if (struck.status == 0) break;
      expectStruck(struck);
      for (const auto& [name, result] : resultsIn(outputs())) ASSERT_TRUE(result == whole.at(name)) << name;
      const ProgramRun resumed = run({"--resume"});
      ASSERT_EQ(resumed.status, 0) << resumed.err;
      ASSERT_TRUE(resultsIn(outputs()) == whole);
      ASSERT_THAT(partialFiles(), IsEmpty());
    }
    EXPECT_GT(call, 2);
    EXPECT_TRUE(resultsIn(outputs()) == whole);
  }

  TempDirectory inputs_;
  TempDirectory scratch_;

 private:
  static std::string library(const std::string& name) { return binDirectory() / ("../lib/lib" + name + ".so"); }
};

TEST_P(OutputPolicy, ReplacesItsEarlierResultOnlyIfAskedOrAReport) {
  const ProgramRun whole = run();
  ASSERT_EQ(whole.status, 0) << whole.err;
  const Files first = resultsIn(outputs());
  const ProgramRun again = run();
  EXPECT_EQ(again.status, GetParam().isReport ? 0 : 2) << again.err;
  if (!GetParam().isReport) {
    EXPECT_THAT(again.err, HasSubstr("--overwrite"));
  }
  EXPECT_TRUE(resultsIn(outputs()) == first);
  for (const char* flag : {"--overwrite", "--resume"}) {
    const ProgramRun asked = run({flag});
    EXPECT_EQ(asked.status, 0) << flag << asked.err;
    EXPECT_TRUE(resultsIn(outputs()) == first) << flag;
  }
  EXPECT_THAT(partialFiles(), IsEmpty());
}

TEST_P(OutputPolicy, LeavesAnothersFileAndKeepsTheModeOfOneThatItReplaces) {
  const std::string name = wholeResult().begin()->first;
  const fs::path notes = scratch_.write("outputs/" + name, "Notes that exist nowhere else.\n");
  constexpr fs::perms onlyMine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(notes, onlyMine);
  for (const std::vector<std::string>& flags : {std::vector<std::string>{}, {"--resume"}}) {
    EXPECT_NE(run(flags).status, 0);
    EXPECT_EQ(readFile(notes), "Notes that exist nowhere else.\n");
  }
  if (GetParam().ownsItsFolder) return;
  const ProgramRun replaced = run({"--overwrite"});
  ASSERT_EQ(replaced.status, 0) << replaced.err;
  EXPECT_EQ(fs::status(notes).permissions(), onlyMine);
}

TEST_P(OutputPolicy, NeverReplacesTheJobFile) {
  EXPECT_NE(runTo(inputs_.path() / "job.toml", {"--overwrite"}).status, 0);
  EXPECT_EQ(readFile(inputs_.path() / "job.toml"), GetParam().job);
}

TEST_P(OutputPolicy, ShardsAddUpToTheWholeOrAreRefused) {
  const ProgramRun first = run({"--shard=0/2"});
  if (GetParam().shards == Shards::Refused) {
    EXPECT_EQ(first.status, 2) << first.err;
    EXPECT_THAT(resultsIn(outputs()), IsEmpty());
    return;
  }
  ASSERT_EQ(first.status, 0) << first.err;
  const ProgramRun second = run({"--shard=1/2"});
  ASSERT_EQ(second.status, 0) << second.err;
  if (GetParam().shards == Shards::WriteOwnFiles) {
    EXPECT_TRUE(resultsIn(outputs()) == wholeResult());
    return;
  }

  const TempDirectory merged;
  std::vector<std::string> merge{"merge", "--output", merged.path() / GetParam().name};
  for (const auto& entry : fs::directory_iterator(outputs())) {
    if (!entry.path().filename().string().starts_with('.')) merge.push_back(entry.path());
  }
  if (GetParam().name == ".") {
    merge.resize(3);
    merge.push_back(outputs());
  } else {
    const ProgramRun lacking = runPenstock({merge.begin(), merge.end() - 1});
    EXPECT_NE(lacking.status, 0);
    EXPECT_THAT(lacking.err, HasSubstr("shard"));
  }
  const ProgramRun joined = runPenstock(merge);
  ASSERT_EQ(joined.status, 0) << joined.err;
  EXPECT_TRUE(resultsIn(merged.path()) == wholeResult());
}

TEST_P(OutputPolicy, IsWholeOrAbsentAfterAKill) {
  strikeEverywhere("DISK_KILL_AT", [](const ProgramRun& run) { EXPECT_EQ(run.status, 128 + SIGKILL) << run.err; });
}

TEST_P(OutputPolicy, IsWholeOrAbsentOnAFullDisk) {
  strikeEverywhere("DISK_FULL_AT",
                   [](const ProgramRun& run) { EXPECT_THAT(run.out + run.err, HasSubstr("No space left")); });
}

INSTANTIATE_TEST_SUITE_P(, OutputPolicy, testing::ValuesIn(outputTypes()),
                         [](const auto& each) { return each.param.type; });

TEST(OutputTypes, AreAllInTheTable) {
  const std::string listing = runPenstock({"describe"}).out;
  std::istringstream lines(listing.substr(listing.find("Outputs:\n")));
  std::vector<std::string> writers;
  for (std::string type, rest; std::getline(lines, rest) && lines >> type;) {
    if (type == "PixelCountValidator") continue;  // it only reads its folder
    if (runPenstock({"describe", type}).out.find("(a path)") == std::string::npos) continue;
    writers.push_back(type);
    EXPECT_EQ(std::ranges::count(outputTypes(), type, &OutputType::type), 1) << type;
  }
  EXPECT_THAT(writers, testing::Contains("CsvOutput"));
}

}  // namespace
}  // namespace penstock::test
