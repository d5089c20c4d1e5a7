// scripts/check-package builds and runs what `penstock new` writes.

#include <sstream>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(NewProject, NamesItsFilesTypesAndNamespaceAfterTheFolder) {
  const TempDirectory directory;
  const std::filesystem::path folder = directory.path() / "pulse-finder_2";
  const ProgramRun run = runPenstock({"new", folder / ""});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(readFile(folder / "PulseFinder2.cu"),
              AllOf(HasSubstr("struct PulseFinder2 :"), HasSubstr("namespace penstock::pulse_finder_2_plugin")));
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    EXPECT_THAT(readFile(entry.path()), AllOf(Not(HasSubstr("MyName")), Not(HasSubstr("my_name"))));
  }
}

TEST(NewProject, RefusesANameThatWouldNotBuildAndWritesNothing) {
  const TempDirectory directory;
  for (const auto& [name, advice] : {std::pair("3d", "start with a letter"),
                                     {"my plugin", "ASCII letters"},
                                     {"détecteur", "ASCII letters"},
                                     {"module", "already has"},
                                     {"checksum", "already has"},
                                     {"example-scale", "already has"}}) {
    const ProgramRun run = runPenstock({"new", directory.path() / name});
    EXPECT_EQ(run.status, 2) << name;
    EXPECT_THAT(run.err, HasSubstr(advice));
  }
  EXPECT_THAT(runPenstock({"new", directory.path() / "absent/gain"}).err, HasSubstr("cannot create"));
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST(NewProject, LeavesAnExistingFolderAlone) {
  const TempDirectory directory;
  const std::filesystem::path job = directory.write("gain/job.toml", "mine");
  const ProgramRun run = runPenstock({"new", job.parent_path()});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("exists already"));
  EXPECT_EQ(readFile(job), "mine");
}

TEST(PluginOfAnotherVersion, IsRefusedWithBothVersions) {
  const TempDirectory directory;
  const std::filesystem::path library = directory.path() / "libOld.so";
  std::filesystem::copy_file(binDirectory() / "../lib/libOtherVersion.so", library);
  const auto saysWhy =
      HasSubstr("libOld.so: it was built for interface version " + std::to_string(detail::interfaceVersion + 1) +
                ", not " + std::to_string(detail::interfaceVersion) + "; compile it again");

  const ProgramRun named = runPenstock({"run", directory.write("job.toml", R"(
    process = {plugins = ["libOld.so"], events = 1}
    source.type = "EmptySource")")});
  EXPECT_EQ(named.status, 2);
  EXPECT_THAT(named.err, saysWhy);

  const ProgramRun found =
      runProgram({"env", "PENSTOCK_PLUGIN_PATH=" + directory.path().string(), binDirectory() / "penstock", "describe"});
  EXPECT_EQ(found.status, 0);
  EXPECT_THAT(found.err, saysWhy);
  EXPECT_THAT(found.out, Not(HasSubstr("FromOtherVersion")));
}

TEST(OwnPlugin, TakesPrecedenceOverAShippedOneButNotOverAnotherOfTheUsers) {
  const TempDirectory directory;
  const std::filesystem::path library = binDirectory() / "../lib/libSameName.so";
  std::filesystem::copy_file(library, directory.path() / "libFirst.so");
  const auto run = [&](const std::string& variable, const char* command, const char* argument) {
    return runProgram({"env", variable, binDirectory() / "penstock", command, argument});
  };
  const std::string folder = "PENSTOCK_PLUGIN_PATH=" + directory.path().string();
  // A program that links the plugin has it before the shipped ones.
  for (const std::string& loading : {folder, "LD_PRELOAD=" + library.string()}) {
    const ProgramRun described = run(loading, "describe", "ExampleScale");
    EXPECT_THAT(described.out, HasSubstr("The user's own"));
    EXPECT_EQ(described.err, "");
    EXPECT_EQ(run(loading, "inspect", "file").status, 42);
  }
  std::filesystem::copy_file(library, directory.path() / "libSecond.so");
  EXPECT_THAT(run(folder, "describe", "process").err, HasSubstr("libSecond.so: there already is a type ExampleScale"));
}

// Asks a copy of the program that has no plugins about all that this one has.
TEST(PluginThatWasNotBuilt, IsNamedWithTheWayToBuildIt) {
  namespace fs = std::filesystem;
  const TempDirectory bare;
  for (const char* file : {"bin/penstock", "lib/libPenstockFramework.so"}) {
    fs::create_directories((bare.path() / file).parent_path());
    fs::copy_file(binDirectory() / ".." / file, bare.path() / file);
  }
  const std::string program = bare.path() / "bin/penstock";
  const auto saysHow = AllOf(HasSubstr(" plugin, which was not built"), HasSubstr("build default program"));
  for (const std::string listing : {"describe", "--help"}) {
    const std::string known = runProgram({program, listing}).out;
    std::istringstream lines(runPenstock({listing}).out);
    for (std::string line; std::getline(lines, line);) {
      if (known.find(line) != std::string::npos) continue;
      const std::string name = line.substr(2, line.find(' ', 2) - 2);
      if (!line.starts_with("  ")) continue;
      EXPECT_THAT((listing == "describe" ? runProgram({program, listing, name}) : runProgram({program, name})).err,
                  saysHow)
          << name;
    }
  }
  EXPECT_THAT(runProgram({program, "check", sourceDirectory() / "jobs/example.toml"}).err,
              AllOf(HasSubstr("'ExampleScale' is in the Example"), saysHow));
}

}  // namespace
}  // namespace penstock::test
