// The pixel outputs, when events are left out and when ranks share the job.

#include <fmt/format.h>

#include "test/Support/Environment.h"

namespace penstock::pixel {
namespace {

class Gathering : public ::testing::Test {
 protected:
  // A job on six stored events, with `outputs` in the folder `name`.
  std::string jobFor(const std::string& name, const std::string& sections) const {
    std::filesystem::create_directory(folder_.path() / name);
    return folder_.write(name + "/job.toml",
                         fmt::format(R"(format = 1
      include = ['{}']
      process = {{ events = 6, backend = "cpu", threads = 1, warmup_seconds = 0 }}
      source = {{ pool = 0, pileup = 3 }}
      modules.vertices = {{ max_distance = 0.07, max_seed_error = 0.01, min_density = 2, split_min_chi2 = 9, refine_rounds = 0 }}
      {})",
                                     (test::sourceDirectory() / "jobs/pixel.toml").string(), sections));
  }

  static std::string output(const std::string& label, const std::string& keys) {
    return fmt::format("[outputs.{}]\nkeep = ['digis', 'clusters', 'hits', 'tracks', 'vertices']\n{}\n", label, keys);
  }

  std::string validator() const {
    const std::string data = folder_.path() / "data";
    if (!std::filesystem::exists(data)) test::runPenstock({"simulate-pixel", data, "--events", "6", "--pileup", "3"});
    return output("validation", "type = 'PixelCountValidator'\ndirectory = '../data'");
  }

  static std::string histogramsAndPage() {
    return output("histograms", "type = 'PixelHistograms'\npath = 'histograms.txt'") + R"(
      [outputs.performance]
      type = "PixelPerformance"
      path = "page.html"
      truth = "source"
      digis = "digis"
      clusters = "clusters"
      hits = "hits"
      tracks = "tracks"
      vertices = "vertices"
      )";
  }

  std::string read(const std::string& name) const { return test::readFile(folder_.path() / name); }

  // The limit on tracks that only the busiest event exceeds, and that event.
  std::pair<std::uint32_t, std::size_t> limitBelowBusiest() const {
    const std::string bytes = read("data/tracks.bin");
    std::vector<std::uint32_t> counts(bytes.size() / sizeof(std::uint32_t));
    bytes.copy(reinterpret_cast<char*>(counts.data()), bytes.size());
    const auto busiest = std::ranges::max_element(counts);
    return {*busiest - 1, busiest - counts.begin()};
  }

 private:
  test::TempDirectory folder_;
};

TEST_F(Gathering, ASkippedEventIsListedAndFailsValidation) {
  const std::string validation = validator();
  const auto [limit, busiest] = limitBelowBusiest();
  const std::string skipping = fmt::format("[modules.tracks]\nmax_tracks = {}\non_error = 'skip'\n", limit);
  const test::ProgramRun run =
      test::runPenstock({"run", jobFor("skip", skipping + histogramsAndPage() +
                                                   output("dump", "type = 'PixelCsvOutput'\ndirectory = 'csv'"))});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::HasSubstr("1 skipped and 0 rejected events"));
  EXPECT_THAT(read("skip/page.html"), testing::HasSubstr("figures leave out 1 skipped"));
  EXPECT_EQ(read("skip/csv/left_out.csv"), fmt::format("event,reason,module\n{},skipped,tracks\n", busiest));
  EXPECT_EQ(std::ranges::count(read("skip/csv/counts.csv"), '\n'), 6);

  const test::ProgramRun validated = test::runPenstock({"run", jobFor("validate", skipping + validation)});
  EXPECT_EQ(validated.status, 1);
  EXPECT_THAT(validated.err, testing::HasSubstr("1 of the events could not be validated"));
}

TEST_F(Gathering, ADumpListsRejectedEventsAndIsReplacedOnlyOnRequest) {
  const std::string job =
      jobFor("job", "[modules.'=far']\ntype = 'PixelVertexFilter'\nvertices = 'vertices'\nmax_z = 0\n" +
                        output("dump", "type = 'PixelCsvOutput'\ndirectory = 'csv'\nwhen = '=far'"));
  ASSERT_EQ(test::runPenstock({"run", job, "--events", "1"}).status, 0);
  EXPECT_EQ(read("job/csv/left_out.csv"), "event,reason,module\n0,rejected,'=far\n");
  EXPECT_EQ(test::runPenstock({"run", job, "--events", "0"}).status, 2);
  ASSERT_EQ(test::runPenstock({"run", job, "--events", "0", "--overwrite"}).status, 0);
  EXPECT_FALSE(std::filesystem::exists(std::filesystem::path(job).parent_path() / "csv/left_out.csv"));
}

TEST_F(Gathering, RanksGiveTheFilesAndTheVerdictOfOneProcess) {
  if (!test::haveMpi()) GTEST_SKIP() << "needs mpirun and the Mpi plugin";
  const std::string outputs = validator() + histogramsAndPage();
  const auto underRanks = [&](const std::vector<std::string>& flags) {
    std::vector<std::string> words{test::binDirectory() / "penstock", "run", jobFor("ranks", outputs), "--streams=1"};
    words.insert(words.end(), flags.begin(), flags.end());
    return test::runProgram(test::underMpirun(3, words));
  };
  ASSERT_EQ(test::runPenstock({"run", jobFor("alone", outputs)}).status, 0);
  const test::ProgramRun shared = underRanks({});
  ASSERT_EQ(shared.status, 0) << shared.err;
  EXPECT_THAT(shared.out, testing::HasSubstr("all 6 events passed"));
  EXPECT_TRUE(read("ranks/histograms.txt") == read("alone/histograms.txt"));
  const auto shown = [&](const char* name) { return read(name).substr(0, read(name).find("</html>")); };
  EXPECT_TRUE(shown("ranks/page.html") == shown("alone/page.html"));
  EXPECT_THAT(underRanks({"--set=source.seed=2"}).err, testing::HasSubstr("6 of 6 events differ"));
}

}  // namespace
}  // namespace penstock::pixel
