#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <sstream>

#include "test/Plugins/Pixel/EachBackend.h"

namespace penstock::pixel {
namespace {

namespace fs = std::filesystem;
using test::ProgramRun;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

fs::path referenceData() { return test::sharedDirectory() / "pixel/data"; }

std::string expectedText(const std::string& name) {
  const ProgramRun run = test::runProgram({"gzip", "-dcf", test::sharedDirectory() / "pixel/expected" / name});
  EXPECT_EQ(run.status, 0) << run.err;
  return run.out;
}

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

// Integers and words must be equal; fitted values may differ in their last digits. Three of Patatrack's errors are
// wrong.
void expectSameTable(const std::string& found, const std::string& expected) {
  const Words foundRows = split(found, '\n');
  const Words expectedRows = split(expected, '\n');
  ASSERT_EQ(foundRows.size(), expectedRows.size());
  const Words header = split(expectedRows.at(0), ',');
  const std::set<std::string> mended{"var_phi", "var_tip", "weight"};
  for (std::size_t row = 0; row < foundRows.size(); ++row) {
    const Words cells = split(foundRows[row], ',');
    const Words expectedCells = split(expectedRows[row], ',');
    ASSERT_EQ(cells.size(), expectedCells.size()) << "row " << row;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (cells[column] == expectedCells[column] || mended.contains(header.at(column))) continue;
      ASSERT_THAT(cells[column] + expectedCells[column], ContainsRegex("[0-9][.e]")) << "row " << row;
      const double value = std::stod(expectedCells[column]);
      ASSERT_NEAR(std::stod(cells[column]), value, 1e-5 * std::abs(value) + 1e-9) << "row " << row << ", " << column;
    }
  }
}

// Runs in a fresh folder, on a copy of the reference data that a test may spoil.
class Pixeltrack : public ::testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_SHARED("pixel");
    fs::create_directory(path("data"));
    for (const auto& file : fs::directory_iterator(referenceData())) {
      fs::create_symlink(fs::absolute(file), path("data") / file.path().filename());
    }
  }

  fs::path path(const std::string& name) const { return folder_.path() / name; }

  ProgramRun run(const Words& flags) const {
    Words command{"env", "-C", folder_.path(), test::binDirectory() / "penstock-pixeltrack", "--data", "data"};
    command.insert(command.end(), flags.begin(), flags.end());
    return test::runProgram(command);
  }

  void replace(const std::string& name, const std::string& bytes) const {
    fs::remove(path("data/" + name));
    folder_.write("data/" + name, bytes);
  }

  void changeCount(const std::string& name, std::size_t index, std::int32_t change) const {
    std::string bytes = test::readFile(path("data/" + name));
    std::int32_t count = 0;
    std::memcpy(&count, &bytes.at(index * sizeof count), sizeof count);
    count += change;
    std::memcpy(&bytes.at(index * sizeof count), &count, sizeof count);
    replace(name, bytes);
  }

 private:
  test::TempDirectory folder_;
};

class PixeltrackBackend : public Pixeltrack, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
    Pixeltrack::SetUp();
  }
};
RUN_ON_EACH_BACKEND(PixeltrackBackend);

TEST_P(PixeltrackBackend, ReproducesTheReference) {
  const ProgramRun result = run({"--backend", GetParam(), "--validation", "--dump", "out"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(test::readFile(path("out/counts.csv")), expectedText("counts.csv"));
  for (const std::string event : {"event0_", "event1_", "event2_"}) {
    for (const std::string& name : {event + "digis.csv", event + "hits.csv"}) {
      EXPECT_TRUE(test::readFile(path("out") / name) == expectedText(name + ".gz")) << name;
    }
  }
  // In the other two, Patatrack gives one track the wrong charge, which changes a vertex and the order of all.
  for (const std::string name : {"event1_tracks.csv", "event1_vertices.csv"}) {
    SCOPED_TRACE(name);
    expectSameTable(test::readFile(path("out") / name), expectedText(name + ".gz"));
  }
}

TEST_P(PixeltrackBackend, EndsWithPatatracksClosingLine) {
  const ProgramRun result = run({"--backend", GetParam(), "--upTo", "hits", "--transfer", "--maxEvents", "26",
                                 "--warmupEvents", "2", "--numberOfThreads", "2", "--numberOfStreams", "0"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(split(result.out, '\n').back(),
              ::testing::MatchesRegex("Processed 26 events in [0-9]\\.[0-9]{6}e[-+][0-9]{2} seconds, throughput "
                                      "[0-9.e+]+ events/s, CPU usage per thread: [0-9]+\\.[0-9]%"));
}

TEST_F(Pixeltrack, CountsEventsAsPatatrackDoes) {
  const std::pair<Words, const char*> cases[] = {{{}, "24"},
                                                 {{"--maxEvents", "-1", "--runForMinutes", "-1"}, "24"},
                                                 {{"--maxEvents", "0"}, "0"},
                                                 {{"--maxEvents", "1000"}, "1000"},
                                                 {{"--events", "1000"}, "1000"},
                                                 {{"--runForMinutes", "0"}, "24"},
                                                 {{"--warmupEvents", "100"}, "24"}};
  for (auto [flags, events] : cases) {
    flags.insert(flags.end(), {"--empty", "--backend", "cpu"});
    EXPECT_THAT(run(flags).out, HasSubstr("Processed " + std::string(events) + " events"))
        << ::testing::PrintToString(flags);
  }
}

TEST_F(Pixeltrack, ExplicitZeroStreamsIsOneForEachThread) {
  ASSERT_EQ(run({"--empty", "--numberOfThreads", "3", "--numberOfStreams", "0", "--summary", "run.json"}).status, 0);
  EXPECT_THAT(test::readFile(path("run.json")), ContainsRegex("\"streams\": ?3[,}]"));
}

TEST_F(Pixeltrack, DumpsOnlyTheStagesThatRan) {
  ASSERT_EQ(run({"--upTo", "hits", "--only-events", "1", "--dump", "hits"}).status, 0);
  EXPECT_EQ(test::readFile(path("hits/counts.csv")),
            "event,modules,words,digis,hits,charge_sum\n1,1699,36328,36268,9598,464671450\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(path("hits")), {}), 4);  // with the record

  ASSERT_EQ(run({"--upTo", "tracks", "--only-events", "1", "--dump", "tracks"}).status, 0);
  EXPECT_THAT(test::readFile(path("tracks/counts.csv")), HasSubstr("charge_sum,tracks,good_tracks\n"));
  EXPECT_THAT(split(test::readFile(path("tracks/event1_tracks.csv")), '\n').at(0), HasSubstr("quality,phi"));
  EXPECT_FALSE(fs::exists(path("tracks/event1_vertices.csv")));
}

TEST_F(Pixeltrack, AJobThatFailsLeavesNoFile) {
  replace("digicluster.bin", test::readFile(referenceData() / "digicluster.bin").substr(0, 24));
  const ProgramRun result = run({"--upTo", "hits", "--validation", "--histogram", "--dump", "out"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("digicluster.bin has counts for only 2 events"));
  EXPECT_TRUE(fs::is_empty(path("out")));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("")), {}), 2);
}

TEST_F(Pixeltrack, ValidationPrintsEachEventBeyondTheTolerances) {
  changeCount("digicluster.bin", 0, 1);
  changeCount("tracks.bin", 1, 24);  // 1936 of 1960 is 1.22% too few
  changeCount("vertices.bin", 1, -2);
  changeCount("tracks.bin", 11, 37);  // 3099 of 3136 is 1.18% too few
  changeCount("vertices.bin", 11, 1);
  const ProgramRun result = run({"--validation", "--only-events", "0,1,11", "--histogram"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("Event 0 fails validation: 1789 modules, expected 1790\n"),
                                HasSubstr("Event 1 fails validation: 1936 tracks, expected 1960; 28 vertices, expected "
                                          "26\n"),
                                HasSubstr("2 of 3 events")));
  EXPECT_THAT(result.out, Not(HasSubstr("Processed")));
  EXPECT_TRUE(fs::exists(path("histograms_penstock.txt")));
}

TEST_F(Pixeltrack, ValidationFollowsTheFileWhenCycling) {
  changeCount("digicluster.bin", 3 + 2, 1);
  fs::remove(path("data/tracks.bin"));
  const ProgramRun result = run({"--validation", "--upTo", "hits", "--maxEvents", "26"});
  EXPECT_THAT(result.err, AllOf(HasSubstr("Event 25 (event 1 of the file) fails validation: 9598 clusters"),
                                HasSubstr("2 of 26 events")));
}

TEST_F(Pixeltrack, ValidationOfNoEventFails) {
  const ProgramRun result = run({"--validation", "--maxEvents", "0"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("no event to validate"));
}

TEST_F(Pixeltrack, ValidationRefusesBadCountFiles) {
  replace("vertices.bin", "12345");
  ProgramRun result = run({"--validation"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("vertices.bin, byte 4: expected an event's reference counts"));

  fs::remove(path("data/tracks.bin"));
  result = run({"--validation"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("tracks.bin"), HasSubstr("No such file")));
}

TEST_F(Pixeltrack, HistogramsCountEveryObject) {
  ASSERT_EQ(run({"--histogram", "--maxEvents", "2"}).status, 0);
  const std::string text = test::readFile(path("histograms_penstock.txt"));
  std::map<std::string, long> entries;
  for (const std::string& line : split(text, '\n')) {
    const Words words = split(line, ' ');
    ASSERT_EQ(words.size(), 4 + std::stoul(words.at(1))) << words[0];
    for (std::size_t bin = 4; bin < words.size(); ++bin) entries[words[0]] += std::stol(words[bin]);
  }
  EXPECT_EQ(entries.size(), 33U);
  EXPECT_EQ(entries["digi_adc"], 48316 + 36328);
  EXPECT_EQ(entries["cluster_per_module_n"], 1789 + 1699);
  EXPECT_EQ(entries["hit_gr"], 12285 + 9598);
  EXPECT_EQ(entries["vertex_z"], 23 + 28);
  EXPECT_THAT(text, AllOf(HasSubstr("\ntrack_quality 8 0 6 0 0 0 1317 0 0 0 0\n"), HasSubstr("\nhit_lex 102 0 5e-05 "),
                          HasSubstr("\nhit_charge 402 0 4e+06 ")));
}

TEST(PixeltrackFlags, WrongUsageIsNamed) {
  const std::pair<Words, const char*> cases[] = {
      {{"--maxEvents", "5", "--runForMinutes", "1"}, "--runForMinutes and --maxEvents"},
      {{"--numberOfThreads", "2", "--threads", "2"}, "--numberOfThreads and --threads"},
      {{"--empty", "--validation"}, "--empty and --validation"},
      {{"--upTo", "clusters"}, "hits, tracks or vertices"},
      {{"--maxEvents", "many"}, "--maxEvents"},
      {{"--data", ".", "--numberOfThreads", "-2"}, "--numberOfThreads"},
      {{"--data", ".", "--numberOfStreams", "-2"}, "--numberOfStreams"},
      {{"--valdiation"}, "--valdiation"},
      {{"--data", "no/such/folder"}, "penstock simulate-pixel"}};
  for (auto [flags, message] : cases) {
    flags.insert(flags.begin(), "pixeltrack");
    const ProgramRun result = test::runPenstock(flags);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST(PixeltrackFlags, HelpListsThem) {
  const ProgramRun result = test::runPenstock({"pixeltrack", "-h"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, AllOf(HasSubstr("--numberOfStreams"), HasSubstr("--batch")));
}

}  // namespace
}  // namespace penstock::pixel
