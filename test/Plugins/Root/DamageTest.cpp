#include "Framework/Job.h"
#include "Plugins/Root/File/Reader.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

class RootDamage : public testing::TestWithParam<int> {
 protected:
  RootDamage() {
    JobFile job = JobFile::parse(R"(
      process.events = 3
      source = {type = "EveryType", rows = 5}
      outputs.file = {type = "RootOutput", keep = "source.numbers"})",
                                 "the test");
    job.set("outputs.file.path", (folder.path() / "whole.root").string(), "the test");
    job.set("outputs.file.compression", std::int64_t{GetParam()}, "the test");
    Job(job).run();
    whole = readFile(folder.path() / "whole.root");
    meaning = meaningOf(whole).value();
  }

  // All that a reader learns from the file, or nothing if it is refused.
  std::optional<std::string> meaningOf(std::string_view bytes) const {
    try {
      root::Reader file(folder.write("tried.root", bytes));
      root::Record record = file.record();
      record.clusters = {root::ClusterRecord::of(file.readWhole(0))};
      return record.toJson();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("tried.root'"));
      return std::nullopt;
    }
  }

  TempDirectory folder;
  std::string whole;
  std::string meaning;
};
INSTANTIATE_TEST_SUITE_P(Compression, RootDamage, testing::Values(0, 1));

TEST_P(RootDamage, AChangedBitOrACutIsRefusedOrChangesNothing) {
  std::size_t tried = 0;
  std::size_t refused = 0;
  for (std::size_t at = 0; at < whole.size(); at += 7) {
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
    for (const std::string& damaged : {changed, whole.substr(0, at)}) {
      const std::optional<std::string> found = meaningOf(damaged);
      ASSERT_TRUE(!found || found == meaning) << "at byte " << at << " of " << damaged.size();
      ++tried;
      refused += found ? 0 : 1;
    }
  }
  EXPECT_GT(refused, tried / 2);
}

}  // namespace
}  // namespace penstock::test
