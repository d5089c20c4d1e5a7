// Files that Penstock 0.1.0 wrote. The same job wrote every value to CSV tables, with all its bits.

#include <regex>

#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class Hdf5Release : public StoredJob, public testing::WithParamInterface<std::string> {
 protected:
  // A source numbers its events from 0 again.
  static std::string withoutEventNumbers(const fs::path& table) {
    return std::regex_replace(readFile(table), std::regex("\n[0-9]+,"), "\n");
  }

  void expectAllValuesIn(const fs::path& file) const {
    const std::string tables =
        "with_labels = true\n[outputs]\ncsv = {type = 'CsvOutput', directory = '.', keep = 'source'}";
    const ProgramRun ran = runPenstock({"run", readingJob(file, tables), "--overwrite"});
    ASSERT_EQ(ran.status, 0) << ran.err;
    EXPECT_THAT(ran.out, testing::HasSubstr("Warnings: none"));
    for (const std::string name : {"loose.tracks.csv", "vertices.vertices.csv", "vertices.links.csv"}) {
      EXPECT_EQ(withoutEventNumbers(folder.path() / ("source." + name)), withoutEventNumbers(release / name)) << name;
    }
    EXPECT_EQ(readFile(folder.path() / "skipped.csv"),
              std::regex_replace(readFile(release / "skipped.csv"), std::regex("in tracks"), "$& of an earlier job"));
    const Content content = contentOf(file);
    EXPECT_THAT(countsOf(content.at("events/number")), ElementsAre(2, 4));
    EXPECT_THAT(countsOf(content.at("skipped/number")), ElementsAre(0, 1));
    EXPECT_EQ(content.at("near"), "1");
  }

  fs::path release = sourceDirectory() / "test/Plugins/Hdf5/Release-0.1.0";
  fs::path stored = release / (GetParam() + ".h5");
};
INSTANTIATE_TEST_SUITE_P(Files, Hdf5Release, testing::Values("plain", "compressed"),
                         [](auto named) { return named.param; });

TEST_P(Hdf5Release, GivesEveryValue) { expectAllValuesIn(stored); }

TEST_P(Hdf5Release, GetsChecksumsFromMerge) {
  const ProgramRun merged = runPenstock({"merge", "-o", output, stored});
  ASSERT_EQ(merged.status, 0) << merged.err;
  expectAllValuesIn(output);
  std::string damaged = readFile(output);
  damaged[File::blockBytes] ^= 1;
  EXPECT_THROW(hdf5::Reader(folder.write("damaged.h5", damaged)).verifyChunks(), Error);
}

}  // namespace
}  // namespace penstock::test
