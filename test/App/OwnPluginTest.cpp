// scripts/check-package builds and runs what `penstock new` writes.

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
                                     {"example", "already has"}}) {
    const ProgramRun run = runPenstock({"new", directory.path() / name});
    EXPECT_EQ(run.status, 2) << name;
    EXPECT_THAT(run.err, HasSubstr(advice));
  }
  EXPECT_THAT(runPenstock({"new", directory.path() / "absent/gain"}).err, HasSubstr("cannot create the folder"));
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

}  // namespace
}  // namespace penstock::test
