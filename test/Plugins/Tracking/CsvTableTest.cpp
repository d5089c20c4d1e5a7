#include "Plugins/Tracking/Tables/CsvTable.h"

#include <fmt/format.h>

#include "Framework/Random.h"
#include "test/Plugins/Tracking/TrackingJobs.h"

namespace penstock::tracking {
namespace {

using IdsAndValues = std::vector<std::pair<std::uint64_t, double>>;

IdsAndValues readIdsAndValues(const std::filesystem::path& path) {
  const CsvTable table(path, {"hit_id", "x"});
  const CsvTable::Column id = table.column("hit_id");
  const CsvTable::Column x = table.column("x");
  IdsAndValues rows;
  table.forEachRow([&](const CsvTable::Row& row) { rows.emplace_back(row.whole(id), row.real(x)); });
  return rows;
}

IdsAndValues readText(std::string_view text) {
  const test::TempDirectory folder;
  return readIdsAndValues(folder.write("table.csv", text));
}

// In one of the ways in which programs and people save a table.
std::string inSomeDialect(const IdsAndValues& rows, Random& random) {
  const auto either = [&] { return random.below(2) == 0; };
  const char separator = std::string_view(",;\t")[random.below(3)];
  const bool hasDecimalCommas = separator != ',' && either();
  const bool isSwapped = either();
  const std::string quote = either() ? "\"" : "";
  const std::string ending = std::string(either() ? 1 : 0, separator) + std::array{"\n", "\r\n", "\r"}[random.below(3)];
  const auto line = [&](const std::string& id, const std::string& x) {
    return fmt::format("{0}{2}{0}{1}\"a,;\"\"note\"{1}{0}{3}{0}{4}", quote, separator, isSwapped ? x : id,
                       isSwapped ? id : x, ending);
  };
  std::string text = either() ? "\xEF\xBB\xBF" : "";
  if (either()) text += "Hits of run 7" + ending + ending;
  text += either() ? line("hit_id", "x") : line("Hit ID", " X");
  for (const auto& [id, x] : rows) {
    std::string number = either() ? fmt::format("{}", x) : fmt::format("{:+.17E}", x);
    if (hasDecimalCommas) std::ranges::replace(number, '.', ',');
    text += line(std::to_string(id), number) + (random.below(10) == 0 ? ending : "");
  }
  return text.substr(0, text.size() - (either() ? 1 : 0));
}

TEST(CsvTable, GivesTheSameNumbersInEveryDialect) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed, 0);
    IdsAndValues rows{{~std::uint64_t{0}, 0.5}};
    // Some are longer than the reader's chunk.
    for (std::uint32_t count = random.below(seed % 10 == 0 ? 5000 : 20); count > 0; --count) {
      rows.emplace_back(random.below(1'000'000), random.normal(100));
    }
    ASSERT_EQ(readText(inSomeDialect(rows, random)), rows) << "seed " << seed;
  }
}

TEST(CsvTable, ReadsOrRefusesAnyDamagedTable) {
  const std::string sound = "hit_id,x\n1,0.5\n2,-3e2\n\"3\",4\n";
  const std::string_view letters("\0\"\n\r,;-e.9 \xFF", 12);
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed, 1);
    std::string text = sound;
    for (int change = 0; change < 2; ++change) text[random.below(text.size())] = letters[random.below(letters.size())];
    try {
      for (const auto& [id, x] : readText(text)) EXPECT_TRUE(std::isfinite(x)) << "seed " << seed;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("table.csv"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 150);
}

TEST(CsvTable, NamesTheCauseAndTheRow) {
  const std::pair<std::string, std::string> faults[] = {
      {"hit_id,y\n1,2\n", "no column 'x'"},
      {"hit_id,x,X\n1,2,3\n", "two columns 'x'"},
      {"1,2\n", "no header"},
      {"hit_id,x\n1,2\n2,nan\n", "row 3: x is 'nan'"},
      {"hit_id,x\r\n\r\n# a comment\r\n#N/A,2\r\n", "row 4: hit_id is '#N/A'"},
      {"hit_id,x\n1,2 mm\n", "no unit"},
      {"hit_id,x\n1\n", "row 2: it has 1 values"},
      {"hit_id,x\n1,2,5\n", "row 2: it has 3 values"},
      {"hit_id,x\n4.5036E+15,2\n", "plain digits"},
      {"hit_id,x\n9007199254740993.0,2\n", "plain digits"},
      {"hit_id,x\n1,\"" + std::string(200'000, '1'), "unclosed quote"}};
  for (const auto& fault : faults) EXPECT_THAT([&] { readText(fault.first); }, failsWith(fault.second));
}

TEST(CsvTable, ReadsAGzippedFileOnlyIfItIsWhole) {
  const test::TempDirectory folder;
  std::string text = "hit_id,x\n";
  IdsAndValues rows;
  for (std::uint64_t id = 0; id < 20'000; ++id)
    text += fmt::format("{},{}\n", id, rows.emplace_back(id, uniformAt(1, id)).second);
  ASSERT_EQ(test::runProgram({"gzip", folder.write("table.csv", text)}).status, 0);
  EXPECT_EQ(readIdsAndValues(folder.path() / "table.csv.gz"), rows);

  const std::string packed = test::readFile(folder.path() / "table.csv.gz");
  const auto cut = folder.write("cut.csv.gz", packed.substr(0, packed.size() - 100));
  EXPECT_THAT([&] { readIdsAndValues(cut); }, failsWith("whole CSV file"));
}

}  // namespace
}  // namespace penstock::tracking
