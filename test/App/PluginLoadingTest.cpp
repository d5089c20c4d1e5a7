#include <set>
#include <sstream>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

// The shipped plugins that a command loads, but for the CUDA back end.
std::set<std::string> pluginsLoadedBy(std::vector<std::string> words) {
  words.insert(words.begin(), {"env", "LD_DEBUG=files", binDirectory() / "penstock"});
  const ProgramRun run = runProgram(words);
  EXPECT_EQ(run.status, 0) << words.at(3);
  const std::string prefix = "/penstock/libPenstock";
  std::set<std::string> plugins;
  std::istringstream lines(run.err);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("calling init") == std::string::npos || line.find(prefix) == std::string::npos) continue;
    const std::size_t start = line.rfind(prefix) + prefix.size();
    plugins.insert(line.substr(start, line.rfind(".so") - start));
  }
  plugins.erase("CUDACore");
  return plugins;
}

TEST(ShippedPlugins, LoadOnlyWhenACommandOrAJobNamesThem) {
  using testing::ElementsAre;
  EXPECT_THAT(pluginsLoadedBy({"--version"}), ElementsAre());
  EXPECT_THAT(pluginsLoadedBy({"describe", "Count"}), ElementsAre());
  EXPECT_THAT(pluginsLoadedBy({"pixeltrack", "--help"}), ElementsAre("Pixel"));
  EXPECT_THAT(pluginsLoadedBy({"check", sourceDirectory() / "jobs/pixel.toml"}), ElementsAre("Pixel", "Tracking"));
  EXPECT_THAT(pluginsLoadedBy({"describe"}), testing::IsSupersetOf({"Example", "Pixel", "Poseidon", "Tracking"}));
}

TEST(ShippedPlugins, AreAllKnownToSuggestions) {
  EXPECT_THAT(runPenstock({"describe", "PixelTrakFinder"}).err, testing::HasSubstr("PixelTrackFinder"));
  EXPECT_THAT(runPenstock({"pixeltrak"}).err, testing::HasSubstr("pixeltrack"));
}

TEST(ShippedPlugins, OneThatCannotBeLoadedSaysWhyAndTroublesNoOtherJob) {
  namespace fs = std::filesystem;
  const TempDirectory copy;
  for (const char* file : {"bin/penstock", "lib/libPenstockFramework.so"}) {
    fs::create_directories((copy.path() / file).parent_path());
    fs::copy_file(binDirectory() / ".." / file, copy.path() / file);
  }
  copy.write("lib/penstock/libPenstockExample.so", "damaged");
  const std::string program = copy.path() / "bin/penstock";
  EXPECT_EQ(runProgram({program, "describe", "Count"}).err, "");
  const ProgramRun run = runProgram({program, "check", sourceDirectory() / "jobs/example.toml"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, testing::HasSubstr("is in the Example plugin; cannot load the plugin"));
}

}  // namespace
}  // namespace penstock::test
