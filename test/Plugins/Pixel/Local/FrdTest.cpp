#include <fmt/format.h>

#include <boost/crc.hpp>
#include <random>

#include "DataFormats/RawData.h"
#include "test/Plugins/Pixel/Local/RawEvents.h"

namespace penstock::test::local {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string bytesOf(const Words& words) { return {reinterpret_cast<const char*>(words.data()), words.size() * 4}; }

// Made without the plugin's own code.
std::string frdEvent(const Words& versionRunBlockEvent, const RawEvent& fragments) {
  std::string payload;
  for (const Fragment& fragment : fragments) payload += bytesOf(fragment.words);
  boost::crc_optimal<32, 0x1EDC6F41, ~0U, ~0U, true, true> castagnoli;
  castagnoli.process_bytes(payload.data(), payload.size());
  return bytesOf(versionRunBlockEvent) + bytesOf({static_cast<std::uint32_t>(payload.size()), castagnoli.checksum()}) +
         payload;
}

class Frd : public testing::Test {
 protected:
  JobFile jobOn(const std::string& pattern) const {
    JobFile job = JobFile::parse("source.type = 'PixelFrdFiles'", "the test");
    job.set("source.path", (folder_.path() / pattern).string(), "the test");
    return job;
  }

  std::string failureWith(const std::string& bytes) const {
    folder_.write("bad.raw", bytes);
    return failureOf(jobOn("bad.raw"), {"process.keep=source"});
  }

  TempDirectory folder_;
  RawEvent mixed_{framed(1024, Words(9, 7)), framed(1300, {1, 2}), framed(50, {3}), framed(1200, {4, 5, 6, 7}),
                  framed(1350, {})};
};

TEST_F(Frd, KeepsThePixelFragmentsAndNumbersOfEveryVersion) {
  const std::string fifth = frdEvent({5, 380'000, 12, 4'000'000'000}, mixed_);
  const std::string sixth = frdEvent({6 | 1 << 16, 380'001, 13, 7}, mixed_);
  const auto size = static_cast<std::uint32_t>(sixth.size());
  folder_.write("run[1]_9.raw", fifth);
  folder_.write("run[1]_10.raw", "RAW_0001" + bytesOf({24 | 1 << 16, 13, size, 0}) + sixth);
  folder_.write("run[1]_11.raw", "RAW_0002" + bytesOf({32, 0, 380'001, 14, 32, 0}));
  folder_.write("run[1]_100.raw", "RAW_0002" + bytesOf({32, 2, 380'001, 13, 32 + 2 * size, 0}) + sixth + sixth);
  EXPECT_EQ(collect(jobOn("run[1]_9.raw"), {"source"}).events.size(), 1);
  const Collected run = collect(jobOn("run*.raw"), {"source"});
  ASSERT_EQ(run.events.size(), 4);
  for (const StoredEvent& event : run.events) {
    const auto header = event.get<pixel::RawHeader>();
    EXPECT_EQ((std::vector<std::uint64_t>{header.run[0], header.luminosity_block[0], header.event_number[0],
                                          header.flags[0]}),
              event.number == 0 ? (std::vector<std::uint64_t>{380'000, 12, 4'000'000'000, 0})
                                : (std::vector<std::uint64_t>{380'001, 13, 7, 1}));
    const auto fragments = event.get<pixel::Fragments>();
    ASSERT_THAT(std::span(fragments.fed, fragments.size), ElementsAre(1300, 1200));
    const std::uint32_t* last = event.get<pixel::RawWords>().word + fragments.first_word[1];
    EXPECT_EQ(Words(last, last + fragments.words[1]), mixed_[3].words);
  }
  EXPECT_THAT(failureOf(jobOn("*.dat")), HasSubstr("nothing matches"));
}

TEST_F(Frd, ReadsThousandsOfFilesWithFewDescriptors) {
  for (std::uint32_t file = 1; file <= 2000; ++file)
    folder_.write(fmt::format("{}.raw", file), frdEvent({6, 1, 1, file}, mixed_));
  const auto job = folder_.write("job.toml", R"(format = 1
      source = {type = "PixelFrdFiles", path = "*.raw"}
      outputs.copy = {type = "PixelFrdOutput", raw = "source", path = "all.out"})");
  const ProgramRun run = runProgram(
      {"sh", "-c", R"(ulimit -n 128; exec "$@")", "sh", binDirectory() / "penstock", "run", job, "--backend=cpu"});
  ASSERT_EQ(run.status, 0) << run.err;
  std::string expected;
  for (std::uint32_t file = 1; file <= 2000; ++file) expected += frdEvent({6, 1, 1, file}, {mixed_[1], mixed_[3]});
  EXPECT_TRUE(readFile(folder_.path() / "all.out") == expected);
}

TEST_F(Frd, NamesEachKindOfDamage) {
  const std::string good = frdEvent({6, 5, 1, 9}, mixed_);
  std::string flipped = good;
  flipped[40] ^= 1;
  EXPECT_THAT(failureWith(good + flipped),
              testing::ContainsRegex("event 1.*bad.raw, byte .* event 9 of run 5 .* checksum"));
  EXPECT_THAT(failureWith(good + good.substr(0, 60)), HasSubstr("truncated"));
  EXPECT_THAT(failureWith("RAW_0002" + bytesOf({32, 2, 5, 1, 0, 0}) + good),
              HasSubstr("the 2 events that the header states"));
  EXPECT_THAT(failureWith("RAW_0002" + bytesOf({32, 0, 5, 1, 9999, 0}) + good), HasSubstr("the 9999 bytes"));
  EXPECT_THAT(failureWith("RAW_0003" + good), HasSubstr("version 0001 or 0002"));
  EXPECT_THAT(failureWith(frdEvent({3, 5, 1, 9}, mixed_)), HasSubstr("version 5 or 6, not 3"));
  EXPECT_THAT(failureWith(""), HasSubstr("bad.raw, byte 0"));
  for (const std::uint32_t length : {0, 1, 99}) {
    mixed_[2].words.back() = 0xA0000000 | length;
    EXPECT_THAT(failureWith(frdEvent({6, 5, 1, 9}, mixed_)), HasSubstr("its trailer states"));
  }
}

TEST_F(Frd, RandomDamageUnderARightChecksumIsReadOrRefusedByName) {
  std::mt19937 random(4);
  int refused = 0;
  for (int trial = 0; trial < 100; ++trial) {
    RawEvent fragments = mixed_;
    fragments[random() % fragments.size()].words.back() ^= 1U << random() % 8;
    const std::string failure = failureWith(frdEvent({6, 1, 1, 1}, fragments));
    refused += failure == "(no error)" ? 0 : 1;
    EXPECT_THAT(failure, testing::AnyOf("(no error)", HasSubstr("bad.raw, byte ")));
  }
  EXPECT_GT(refused, 50);
}

TEST_F(Frd, SimulatedEventsReconstructTheSameFromTheirFile) {
  const std::string file = folder_.path() / "events.raw";
  const std::string data = folder_.path() / "data";
  const std::filesystem::path jobs = sourceDirectory() / "jobs";
  ASSERT_EQ(runPenstock({"simulate-pixel", data, "--events=3", "--pileup=2"}).status, 0);
  ASSERT_EQ(runPenstock({"run", jobs / "pixel-write-frd.toml", "--events=3", "--set=source.pileup=2",
                         "--set=outputs.file.run=7", "--set=outputs.file.path=" + file})
                .status,
            0);
  const std::vector<std::string> keep{"digis", "tracks", "vertices"};
  std::vector<std::string> settings{"source.path=" + file, "conditions.detector.directory=" + data};
  const JobFile job = JobFile::read(jobs / "pixel-frd.toml");
  EXPECT_EQ(firstDifference(collect(job, keep, settings),
                            collect(JobFile::read(jobs / "pixel-data.toml"), keep, {"source.directory=" + data})),
            "");
  settings.insert(settings.end(), {"conditions.beam.type=PixelBeamSpot", "modules.hits.beam_spot=beam",
                                   "conditions.beam.early.valid=7:1-7:2"});
  EXPECT_THAT(failureOf(job, settings), testing::ContainsRegex("event 2.*no version is valid"));
}

}  // namespace
}  // namespace penstock::test::local
