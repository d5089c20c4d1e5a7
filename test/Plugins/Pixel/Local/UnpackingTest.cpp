#include <random>

#include "DataFormats/Digis.h"
#include "test/Plugins/Pixel/Local/RawEvents.h"

namespace penstock::test::local {
namespace {

using namespace pixel;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::UnorderedElementsAre;
using Record = std::tuple<int, std::uint32_t>;  // code and detector id

std::vector<Record> errorsOf(const StoredEvent& event) {
  const auto errors = event.get<DigiErrors>();
  std::vector<Record> records;
  for (std::size_t row = 0; row < errors.size; ++row) records.emplace_back(errors.code[row], errors.detector_id[row]);
  return records;
}

std::uint32_t word(std::uint32_t link, std::uint32_t roc, std::uint32_t rest) { return link << 26 | roc << 21 | rest; }

using Unpacking = EachBackend;
RUN_ON_EACH_BACKEND(Unpacking);

TEST_P(Unpacking, FindsTheCornersOfEveryKindOfModule) {
  std::vector<RawEvent> events;
  std::vector<Pixel> pixels;
  for (const std::uint32_t module : {0, 7, 96, 103, 1183, 1184, 1855}) {
    for (const std::uint32_t row : {0, 79, 80, 159}) {
      for (const std::uint32_t column : {0, 51, 52, 415}) {
        pixels.push_back({module, row, column, 200});
        events.push_back(eventOf({pixels.back()}));
      }
    }
  }
  const Collected run = reconstruct(events);
  for (std::size_t index = 0; index < pixels.size(); ++index) {
    const auto digis = run.events[index].get<Digis>();
    const Pixel& pixel = pixels[index];
    ASSERT_EQ(digis.size, 2);
    EXPECT_EQ(std::tuple(digis.module[0], digis.row[0], digis.column[0], digis.charge[0]),
              std::tuple(pixel.module, pixel.row, pixel.column, plainCharge(pixel)));
    EXPECT_EQ(digis.module[1], noModule);
  }
}

TEST_P(Unpacking, RecordsEachKindOfErrorWord) {
  DetectorConditions conditions = plainConditions();
  const std::uint32_t fed = fedOf(0);
  for (std::uint32_t link = 1; link <= 48; ++link) conditions.cabling[cablingEntry(fed, link, 1)].detectorId = link;
  conditions.cabling[cablingEntry(fed, 7, 1)] = {};
  const Words faults{word(2, 25, 0),      word(2, 28, 0),      word(40, 29, 1 << 20 | 0b100),
                     word(3, 30, 8 << 8), word(3, 30, 1 << 8), word(48, 31, 0),
                     word(7, 31, 0),      word(49, 30, 1 << 8)};
  const Words harmless{word(2, 26, 0),      word(2, 27, 0), word(40, 29, 0b100),
                       word(3, 30, 2 << 8), word(7, 25, 0), word(0, 25, 0)};
  const Collected run = reconstruct({{framed(fed, faults)}, {framed(fed, harmless)}}, conditions);
  EXPECT_THAT(errorsOf(run.events[0]),
              ElementsAre(Record(25, 2), Record(28, 2), Record(29, 40), Record(30, 3), Record(40, 3), Record(31, 48),
                          Record(31, noDetector), Record(40, noDetector)));
  EXPECT_THAT(errorsOf(run.events[1]), ElementsAre());
  EXPECT_THAT(warningsOf(run), testing::IsSupersetOf({Pair(HasSubstr("error 31"), 2), Pair(HasSubstr("no fault"), 3)}));
  const auto errors = run.events[0].get<DigiErrors>();
  EXPECT_EQ(Words(errors.word, errors.word + errors.size), faults);
  EXPECT_EQ(errors.fed[0], fed - 1200);
}

TEST_P(Unpacking, RejectsImpossibleLinksRocsAndAddresses) {
  const DetectorConditions conditions = plainConditions();
  const auto idOf = [&](std::uint32_t module) {
    return std::ranges::find(conditions.cabling, module, &RocCabling::module)->detectorId;
  };
  const std::uint32_t inner = wordOf({0, 0, 0}) & 0xFFE00000;
  const std::uint32_t outer = wordOf({500, 0, 0}) & 0xFFE00000;
  const Collected run =
      reconstruct({{framed(fedOf(0), {word(0, 1, 1), word(49, 1, 1), word(1, 0, 1), word(1, 9, 1), word(1, 24, 1),
                                      word(1, 8, 1), inner | 80 << 8, inner | 52 << 15})},
                   {framed(fedOf(500), {outer | 1 << 8, outer | 162 << 8, outer | 26 << 16 | 2 << 8})}});
  const Record badLink(35, noDetector);
  const Record badRoc(36, idOf(0));
  EXPECT_THAT(errorsOf(run.events[0]),
              ElementsAre(badLink, badLink, badRoc, badRoc, badRoc, badRoc, Record(37, idOf(0)), Record(37, idOf(0))));
  EXPECT_EQ(errorsOf(run.events[1]), std::vector(3, Record(37, idOf(500))));
  for (const StoredEvent& event : run.events) {
    const auto digis = event.get<Digis>();
    EXPECT_EQ(std::count(digis.module, digis.module + digis.size, noModule), digis.size);
  }
}

TEST_P(Unpacking, HandlesUnusualFragments) {
  const std::uint32_t fed = fedOf(0);
  const std::uint32_t pixel = wordOf({0, 5, 5});
  const std::uint32_t own = fed << 8;
  constexpr std::uint32_t header = 0x50000000;
  constexpr std::uint32_t trailer = 0xA0000000;
  constexpr std::uint32_t more = 8;
  const std::vector<std::tuple<RawEvent, std::size_t, std::vector<int>>> cases{
      {RawEvent{}, 0, {}},
      {{{fed, {}}}, 0, {}},
      {{{fed, {own, header, 0, trailer | 2}}}, 0, {}},
      {{{fed, {0, header, pixel, pixel, 4, trailer}}}, 0, {39}},
      {{{fed, {own | more, header, own, header, pixel, pixel, 0, trailer | 5, more, trailer | 5}}}, 2, {}},
      {{{fed, {own + 256, header, pixel, word(0, 1, 1), 0, trailer | 4}}}, 2, {32, 34, 35}},
      {{{fed, {more, 0, pixel, pixel, more, 0}}}, 2, {33}},  // wrong markers announce nothing
      {{{fed, {own, header}}}, 0, {33}},
      {{{fed, {own | more, header, own | more, header}}}, 0, {32}},
      {{{fed, {own, header, more, trailer | 3, more, trailer | 3}}}, 0, {33}},
      {{framed(fed, Words(6, pixel)), framed(fed, {pixel, pixel})}, 2, {}},
      {{framed(40, {pixel}), framed(4096, {pixel}), framed(1349, {pixel})}, 0, {}},
  };
  std::vector<RawEvent> events;
  for (const auto& entry : cases) events.push_back(std::get<0>(entry));
  const Collected run = reconstruct(events);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto& [event, digis, codes] = cases[index];
    std::vector<Record> expected;
    for (const int code : codes) expected.emplace_back(code, noDetector);
    EXPECT_EQ(run.events[index].get<Digis>().size, digis) << index;
    EXPECT_EQ(errorsOf(run.events[index]), expected) << index;
  }
  const auto errors = run.events[5].get<DigiErrors>();
  EXPECT_THAT(std::span(errors.word, errors.size), ElementsAre(own + 256, trailer | 4, word(0, 1, 1)));
  EXPECT_THAT(warningsOf(run), testing::IsSupersetOf({Pair(HasSubstr("error 33"), 3), Pair(HasSubstr("a later one"), 1),
                                                      Pair(HasSubstr("not among those to unpack"), 1)}));
}

TEST_P(Unpacking, FollowsTheListOfFedsAndSkipsBadRocsAndPixels) {
  DetectorConditions conditions = plainConditions();
  conditions.feds = {{fedOf(1800)}, {fedOf(0)}};
  for (RocCabling& roc : conditions.cabling) roc.skipped |= roc.module == 0 && roc.position == 0;
  const auto code = [&](std::uint32_t column) -> GainCode& {
    const GainLayout::Module place = conditions.gainLayout.modules[1800];
    return conditions.gainCodes[place.firstCode + column * place.codesPerColumn + 1];
  };
  code(1).pedestal = static_cast<std::uint8_t>(conditions.gainLayout.deadCode);
  code(2).pedestal = static_cast<std::uint8_t>(conditions.gainLayout.noisyCode);
  code(3) = {6, 0};
  code(4) = {2, 200};
  const Collected run = reconstruct(
      {eventOf(
          {{0, 159, 0}, {0, 0, 0}, {1800, 80, 1}, {1800, 80, 2}, {1800, 79, 2}, {1800, 80, 3, 233}, {1800, 80, 4}})},
      conditions);
  const auto digis = run.events[0].get<Digis>();
  EXPECT_THAT(std::span(digis.module, digis.size),
              ElementsAre(noModule, noModule, 1800, 1800, 1800, noModule, noModule, 0));
  // 233 * 6 * 47 - 60 is 65646.
  EXPECT_THAT(std::span(digis.charge, digis.size), ElementsAre(0, 0, 9340, 65535, 100, 0, 0, 9330));
  EXPECT_TRUE(errorsOf(run.events[0]).empty());
  EXPECT_THAT(warningsOf(run),
              UnorderedElementsAre(Pair(HasSubstr("marks its chip bad"), 1), Pair(HasSubstr("dead or noisy"), 2),
                                   Pair(HasSubstr("full scale"), 1)));
}

TEST_P(Unpacking, SurvivesRandomBitFlips) {
  std::mt19937 random(11);
  const auto below = [&](std::size_t bound) { return static_cast<std::uint32_t>(random() % bound); };
  std::vector<RawEvent> events;
  for (int index = 0; index < 12; ++index) {
    std::vector<Pixel> pixels;
    while (pixels.size() < 4000) pixels.push_back({below(moduleCount), below(160), below(416), below(256)});
    events.push_back(eventOf(pixels));
    for (Fragment& fragment : events.back()) {
      for (int flip = 0; flip < 1 << index; ++flip) fragment.words[below(fragment.words.size())] ^= 1U << below(32);
    }
  }
  std::size_t errors = 0;
  const Collected run = reconstruct(events);
  for (const StoredEvent& event : run.events) {
    const auto digis = event.get<Digis>();
    for (std::size_t digi = 0; digi < digis.size; ++digi) {
      ASSERT_TRUE(digis.module[digi] == noModule ||
                  (digis.module[digi] < moduleCount && digis.row[digi] < 160 && digis.column[digi] < 416));
    }
    errors += event.get<DigiErrors>().size;
  }
  std::size_t counted = 0;
  for (const auto& [warning, count] : warningsOf(run)) counted += warning.starts_with("error ") ? count : 0;
  EXPECT_GT(errors, 5000);
  EXPECT_EQ(counted, errors);
}

}  // namespace
}  // namespace penstock::test::local
