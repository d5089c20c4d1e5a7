#include <fmt/format.h>

#include <fstream>
#include <random>

#include "DataFormats/Digis.h"
#include "DataFormats/Hits.h"
#include "Framework/Testing.h"
#include "Plugins/Pixel/Raw/RawFile.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

JobFile jobOn(const fs::path& directory) {
  JobFile job = JobFile::read(sourceDirectory() / "jobs/pixel-data.toml");
  job.set("source.directory", directory.string(), "the test");
  job.set("outputs.counts.keep", std::string("hits"), "the test");
  return job;
}

class DataFolder : public testing::Test {
 protected:
  void SetUp() override {
    const ProgramRun run = runPenstock({"simulate-pixel", folder_, "--events", "3", "--pileup", "2"});
    ASSERT_EQ(run.status, 0) << run.err;
  }

  // The failure when `file` has been changed by `damage`. The file is then restored.
  std::string failureWith(const std::string& file, const std::function<void(std::string&)>& damage) const {
    const std::string original = readFile(folder_ / file);
    std::string damaged = original;
    damage(damaged);
    directory_.write("data/" + file, damaged);
    std::string failure = failureOf(jobOn(folder_), {"process.backend=cpu"});
    directory_.write("data/" + file, original);
    return failure;
  }

  TempDirectory directory_;
  fs::path folder_ = directory_.path() / "data";
};

TEST_F(DataFolder, StreamedPreloadedAndCycledEventsAgree) {
  const Collected streamed = collect(jobOn(folder_), {"hits"});
  EXPECT_EQ(firstDifference(streamed, collect(jobOn(folder_), {"hits"}, {"source.preload=true"})), "");
  Collected cycled = collect(jobOn(folder_), {"hits"}, {"source.cycle=true", "process.only_events=300-302"});
  for (StoredEvent& event : cycled.events) event.number -= 300;
  EXPECT_EQ(firstDifference(streamed, cycled), "");
  EXPECT_GT(streamed.events[2].get<pixel::Hits>().size, 0);
}

TEST_F(DataFolder, AFileOfManyReadsIsIndexedWhole) {
  const Collected few = collect(jobOn(folder_), {"hits"});
  const std::string once = readFile(folder_ / "raw.bin");
  const std::size_t copies = (40 << 20) / once.size();
  std::string many;
  for (std::size_t copy = 0; copy < copies; ++copy) many += once;
  directory_.write("data/raw.bin", many);
  const std::string lastThree = fmt::format("process.only_events={}-{}", 3 * copies - 3, 3 * copies - 1);
  Collected last = collect(jobOn(folder_), {"hits"}, {lastThree});
  for (StoredEvent& event : last.events) event.number %= 3;
  EXPECT_EQ(firstDifference(few, last), "");
  EXPECT_THAT(failureOf(jobOn(folder_), {fmt::format("process.only_events={}", 3 * copies)}),
              HasSubstr(fmt::format("has {} events", 3 * copies)));
}

TEST_F(DataFolder, PayloadsThatLookLikeFragmentsDoNotMisleadTheIndex) {
  std::mt19937 random(5);
  std::vector<std::uint32_t> words;
  std::vector<std::size_t> sizes;
  while (words.size() < 5'000'000) {
    const std::size_t start = words.size();
    const std::uint32_t fragments = random() % 20;
    words.push_back(fragments);
    for (std::uint32_t fragment = 0; fragment < fragments; ++fragment) {
      const std::uint32_t length = 2 * (random() % (1U << random() % 13));
      words.insert(words.end(), {1200 + fragment, 4 * length});
      for (std::uint32_t word = 0; word < length; ++word)
        words.push_back(random() % 3 == 0 ? 0x50000000 : random() % 200 * 8);
    }
    sizes.push_back(words.size() - start);
  }
  directory_.write("data/raw.bin", std::string(reinterpret_cast<const char*>(words.data()), 4 * words.size()));
  const pixel::RawFile file(folder_ / "raw.bin");
  ASSERT_EQ(file.events(), sizes.size());
  for (std::size_t event = 0; event < sizes.size(); ++event) ASSERT_EQ(file.wordsOf(event), sizes[event]) << event;
}

TEST_F(DataFolder, APatternJoinsFoldersThatHaveTheSameConditions) {
  const std::vector<std::string> both{"source.directory=" + (directory_.path() / "dat*").string()};
  fs::copy(folder_, directory_.path() / "data2");
  Collected joined = collect(jobOn(folder_), {"hits"}, both);
  ASSERT_EQ(joined.events.size(), 6);
  joined.events.erase(joined.events.begin(), joined.events.begin() + 3);
  for (StoredEvent& event : joined.events) event.number -= 3;
  EXPECT_EQ(firstDifference(joined, collect(jobOn(folder_), {"hits"})), "");
  directory_.write("data2/beamspot.bin", std::string(44, '\x3C'));
  EXPECT_THAT(failureOf(jobOn(folder_), both), HasSubstr("data2/beamspot.bin differs"));
}

TEST_F(DataFolder, GainsInElectronsGiveTheirChargesAndAreNotTakenForVcal) {
  const auto charges = [&](const std::vector<std::string>& settings) {
    const StoredEvent event = collect(jobOn(folder_), {"digis"}, settings).events.at(0);
    return std::vector<double>(event.get<pixel::Digis>().charge,
                               event.get<pixel::Digis>().charge + event.get<pixel::Digis>().size);
  };
  const std::vector<double> expected = charges({"source.charge_scale=[47, 47]", "source.charge_offset=[0, 0]"});
  EXPECT_NE(charges({}), expected);
  EXPECT_THAT(failureOf(jobOn(folder_), {"source.gain_unit=electrons"}), HasSubstr(R"(set gain_unit = "vcal")"));
  EXPECT_THAT(failureOf(jobOn(folder_), {"source.charge_scale=[47]"}), HasSubstr("needs two numbers"));

  std::string gains = readFile(folder_ / "gain.bin");
  for (const std::size_t offset : {24016, 24028}) {  // the least gain, and its step
    float value = 0;
    std::memcpy(&value, &gains.at(offset), sizeof value);
    value *= 47;
    std::memcpy(&gains.at(offset), &value, sizeof value);
  }
  directory_.write("data/gain.bin", gains);
  EXPECT_THAT(failureOf(jobOn(folder_)), HasSubstr(R"(set gain_unit = "electrons")"));
  EXPECT_THAT(charges({"source.gain_unit=electrons"}), testing::Pointwise(testing::DoubleNear(1), expected));
}

TEST_F(DataFolder, MissingTruncatedAndOverlongFilesAreNamed) {
  for (const std::string file :
       {"raw.bin", "fedIds.bin", "cablingMap.bin", "gain.bin", "cpefast.bin", "beamspot.bin"}) {
    const auto namesPlace = testing::AllOf(HasSubstr(file + ", byte "), HasSubstr("expected"));
    EXPECT_THAT(failureWith(file, [](std::string& bytes) { bytes.clear(); }), namesPlace);
    EXPECT_THAT(failureWith(file, [](std::string& bytes) { bytes.pop_back(); }), namesPlace);
    EXPECT_THAT(failureWith(file, [](std::string& bytes) { bytes += "xy"; }), namesPlace);
    fs::rename(folder_ / file, folder_ / "aside");
    EXPECT_THAT(failureOf(jobOn(folder_)), HasSubstr(file + "': No such file"));
    fs::rename(folder_ / "aside", folder_ / file);
  }
}

TEST_F(DataFolder, InconsistentFieldsAreNamedWithTheirOffset) {
  constexpr std::uint32_t notANumber = 0x7FC00000;
  const std::vector<std::tuple<std::string, std::size_t, std::uint32_t, std::string>> cases{
      {"raw.bin", 0, 4000000000, "expected event 0 to have at most 16384 fragments"},
      {"raw.bin", 4, 4097, "expected a FED id of at most 4096"},
      {"raw.bin", 8, 4000000000, "FED 1200 of event 0 claims 4000000000 bytes"},
      {"raw.bin", 8, 12, "FED 1200 of event 0 claims 12 bytes; expected a multiple of 8"},
      {"fedIds.bin", 0, 4000000000, "expected at most 151 FEDs"},
      {"fedIds.bin", 0, 0, "expected at least one FED"},
      {"fedIds.bin", 8, 1199, "expected a FED id from 1200 to 1349"},
      {"fedIds.bin", 8, 1350, "expected a FED id from 1200 to 1349"},
      {"fedIds.bin", 8, 1200, "expected each FED once"},
      {"cablingMap.bin", 921604, 16, "expected a ROC position below 16"},
      {"cablingMap.bin", 1152004, 1856, "expected a module index below 1856"},
      {"cablingMap.bin", 1440128, 4000000000, "expected the number of do-not-unpack flags to be 57600"},
      {"gain.bin", 20, 3327, "expected module 1 to have 1664 or more bytes"},
      {"gain.bin", 28, 0, "expected a module's number of columns to be 416"},
      {"gain.bin", 24028, notANumber, "expected the gain step"},
      {"gain.bin", 24032, 0, "expected the rows in a block to be 1 or more"},
      {"cpefast.bin", 8, 0, "expected a pitch to be 1e-06 or more in size"},
      {"cpefast.bin", 56, 1, "expected the origin's distance from a module to be 1e-06 or more in size"},
      {"cpefast.bin", 16, 4000000000, "expected the number of modules to be 1856"},
      {"cpefast.bin", 84, notANumber, "expected a coordinate of a module's centre"},
      {"cpefast.bin", 211456, 95, "expected a layer's first module"},
      {"beamspot.bin", 8, notANumber, "expected the beam's z"},
  };
  for (const auto& entry : cases) {
    const auto damage = [&](std::string& bytes) { std::memcpy(&bytes.at(std::get<1>(entry)), &std::get<2>(entry), 4); };
    const auto& [file, offset, value, expected] = entry;
    EXPECT_THAT(failureWith(file, damage), HasSubstr(file + ", byte " + std::to_string(offset) + ": " + expected));
  }
  EXPECT_THAT(failureWith("gain.bin", [](std::string& bytes) { bytes.at(24051) = '\xF0'; }),
              HasSubstr("expected the gain table"));
}

TEST_F(DataFolder, ADamagedRawFileIsReadOrRefusedByName) {
  std::mt19937 random(9);
  int refused = 0;
  for (int trial = 0; trial < 30; ++trial) {
    const std::string failure = failureWith("raw.bin", [&](std::string& bytes) {
      for (int flip = 0; flip < 8; ++flip) bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    });
    refused += failure == "(no error)" ? 0 : 1;
    EXPECT_THAT(failure, testing::AnyOf("(no error)", HasSubstr("raw.bin, byte ")));
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace penstock::test
