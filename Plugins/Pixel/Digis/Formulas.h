#pragma once

// What one fragment and one word mean. The formats are in docs/tracking/pixel-data.md.

#include <cstdint>

#include "DataFormats/PixelConditions.h"

namespace penstock::pixel {

// Up to `overflow` these are CMSSW's codes, and give a record. The rest have no code there, and are only counted.
enum ErrorCode : std::uint8_t {
  noError = 0,
  channelDisabled = 25,
  gapWord,
  dummyWord,
  fifoNearlyFull,
  timeOut,
  moduleTrailerError,
  eventNumberMismatch,
  badHeader,
  badTrailer,
  wrongLength,
  invalidLink,
  invalidRoc,
  addressOutOfRange,
  crcError = 39,
  overflow,
  idleReport,
  maskedChip,
  deadPixel,
  saturatedCharge,
  unlistedFed,
  repeatedFed
};
inline constexpr std::uint32_t errorKinds = repeatedFed - channelDisabled + 1;

PENSTOCK_HOST_DEVICE constexpr bool isRecorded(ErrorCode code) { return code != noError && code <= overflow; }

PENSTOCK_HOST_DEVICE constexpr std::uint32_t bitField(std::uint32_t word, unsigned lowest, unsigned count) {
  return (word >> lowest) & ((1U << count) - 1);
}

// Of the upper half of its 64 bits.
PENSTOCK_HOST_DEVICE constexpr bool isFedHeader(std::uint32_t high) { return bitField(high, 28, 4) == 0x5; }

// In 32-bit words from the fragment's start. A dropped fragment has none.
struct Payload {
  std::uint32_t first = 0;
  std::uint32_t words = 0;
};

// Calls `report(code, word)` for each fault, with the half of the header or trailer that shows it.
template <class Report>
PENSTOCK_HOST_DEVICE Payload findPayload(const std::uint32_t* fragment, std::uint32_t words, std::uint32_t fed,
                                         const Report& report) {
  constexpr std::uint32_t trailerMarker = 0xA;
  std::uint32_t first = 0;
  std::uint32_t end = words - words % 2;
  const auto drop = [&](ErrorCode code, std::uint32_t word) {
    report(code, word);
    return Payload{};
  };
  if (end == 0) return {};
  if (bitField(fragment[end - 2], 2, 1) == 1) return drop(crcError, fragment[end - 2]);
  for (bool hasMore = true; hasMore; first += 2) {
    if (first == end) return drop(badHeader, 0);
    const std::uint32_t low = fragment[first];
    const bool isMarked = isFedHeader(fragment[first + 1]);
    if (isMarked && bitField(low, 8, 12) != fed) report(badHeader, low);
    hasMore = isMarked && bitField(low, 3, 1) == 1;
  }
  for (bool hasMore = true; hasMore; end -= 2) {
    if (first == end) return drop(badTrailer, 0);
    const std::uint32_t high = fragment[end - 1];
    const bool isMarked = bitField(high, 28, 4) == trailerMarker;
    if (!isMarked || bitField(high, 0, 24) != words / 2) report(isMarked ? wrongLength : badTrailer, high);
    hasMore = isMarked && bitField(fragment[end - 2], 3, 1) == 1;
  }
  return {first, end - first};
}

// Valid unless `module` is noModule. Only an invalid pixel can have an error.
struct DecodedWord {
  std::uint16_t module = noModule;
  std::uint8_t row = 0;
  std::uint16_t column = 0;
  ErrorCode error = noError;
  std::uint32_t detectorId = noDetector;
};

PENSTOCK_HOST_DEVICE inline DecodedWord errorOf(ErrorCode code, std::uint32_t detectorId = noDetector) {
  return {noModule, 0, 0, code, detectorId};
}

PENSTOCK_HOST_DEVICE constexpr std::uint32_t linkOf(std::uint32_t word) { return bitField(word, 26, 6); }
PENSTOCK_HOST_DEVICE constexpr std::uint32_t rocOf(std::uint32_t word) { return bitField(word, 21, 5); }
PENSTOCK_HOST_DEVICE constexpr bool isRoc(std::uint32_t roc) { return roc >= 1 && roc <= rocsPerLink; }
PENSTOCK_HOST_DEVICE constexpr bool isLink(std::uint32_t link) { return link >= 1 && link <= linksPerFed; }
PENSTOCK_HOST_DEVICE constexpr bool isOfRoc(std::uint32_t word) {
  return (static_cast<int>(isLink(linkOf(word))) & static_cast<int>(isRoc(rocOf(word)))) != 0;
}
PENSTOCK_HOST_DEVICE constexpr std::uint32_t cablingEntryOf(std::uint32_t word, std::uint32_t fed) {
  return cablingEntry(fed, linkOf(word), rocOf(word));
}

// That of the first ROC on the word's link.
PENSTOCK_HOST_DEVICE inline std::uint32_t detectorOfLink(std::uint32_t word, std::uint32_t fed,
                                                         const RocCabling* cabling) {
  return isLink(linkOf(word)) ? cabling[cablingEntry(fed, linkOf(word), 1)].detectorId : noDetector;
}

PENSTOCK_HOST_DEVICE inline DecodedWord decodeErrorWord(std::uint32_t word, std::uint32_t detectorId) {
  constexpr std::uint32_t overflowState = 1;
  constexpr std::uint32_t wrongChipCountState = 8;
  const auto code = static_cast<ErrorCode>(rocOf(word));
  const bool isSecondOfTimeOut = code == timeOut && bitField(word, 20, 1) == 0;
  if (code == gapWord || code == dummyWord || isSecondOfTimeOut) return {};
  if (code == channelDisabled && detectorId == noDetector) return errorOf(idleReport);
  const std::uint32_t state = bitField(word, 8, 4);
  if (code != moduleTrailerError || state == wrongChipCountState) return errorOf(code, detectorId);
  return errorOf(state == overflowState ? overflow : idleReport, detectorId);
}

struct ModulePixel {
  std::uint32_t row;
  std::uint32_t column;
  bool exists;
};

// How a ROC lies in its module. Like chargeOf, this has no branch, so that it vectorises.
struct RocFrame {
  std::uint32_t columnsBefore;  // in its half of the module
  bool inUpperHalf;
  bool isFirstLayer;

  // `position` is its place in the module.
  PENSTOCK_HOST_DEVICE static RocFrame of(std::uint32_t detectorId, std::uint32_t position) {
    const bool isBarrel = bitField(detectorId, 25, 3) == 1;
    const bool isFirstLayer = isBarrel & (bitField(detectorId, 20, 4) == 1);
    // The two rows of ROCs face each other, and some modules are mounted half a turn round.
    const bool isTurned = !(isFirstLayer | (isBarrel & (bitField(detectorId, 2, 10) >= 5)));
    return {position % (rocsPerModule / 2) * rocColumns, (position < rocsPerModule / 2) != isTurned, isFirstLayer};
  }

  // Where one of its words points.
  PENSTOCK_HOST_DEVICE ModulePixel locate(std::uint32_t word) const {
    const std::uint32_t address = bitField(word, 8, 8);
    // An address above 161 wraps the row round to a huge number.
    const std::uint32_t row = isFirstLayer ? bitField(word, 8, 7) : rocRows - address / 2;
    const std::uint32_t column = isFirstLayer ? bitField(word, 15, 6) : 2 * bitField(word, 16, 5) + address % 2;
    const std::uint32_t along = columnsBefore + column;
    return {inUpperHalf ? moduleRows - 1 - row : row, inUpperHalf ? along : moduleColumns - 1 - along,
            static_cast<bool>((row < rocRows) & (column < rocColumns))};
  }
};

PENSTOCK_HOST_DEVICE inline DecodedWord decodeWord(std::uint32_t word, std::uint32_t fed, const RocCabling* cabling) {
  if (word == 0) return {};
  const std::uint32_t link = linkOf(word);
  const std::uint32_t roc = rocOf(word);
  if (roc >= channelDisabled) return decodeErrorWord(word, detectorOfLink(word, fed, cabling));
  if (!isLink(link)) return errorOf(invalidLink);
  const RocCabling entry = isRoc(roc) ? cabling[cablingEntryOf(word, fed)] : RocCabling{};
  if (entry.skipped) {
    return entry.detectorId == noDetector ? errorOf(invalidRoc, detectorOfLink(word, fed, cabling))
                                          : errorOf(maskedChip);
  }
  const ModulePixel pixel = RocFrame::of(entry.detectorId, entry.position).locate(word);
  if (!pixel.exists) return errorOf(addressOutOfRange, entry.detectorId);
  return {entry.module, static_cast<std::uint8_t>(pixel.row), static_cast<std::uint16_t>(pixel.column)};
}

PENSTOCK_HOST_DEVICE inline std::uint32_t gainCodeIndex(GainLayout::Module place, std::uint32_t column,
                                                        std::uint32_t block) {
  return place.firstCode + column * place.codesPerColumn + block;
}

// Those of a GainLayout, small enough to stay in registers.
struct GainConstants {
  PENSTOCK_HOST_DEVICE explicit GainConstants(const GainLayout& layout)
      : pedestalMinimum(layout.pedestalMinimum),
        pedestalStep(layout.pedestalStep),
        gainMinimum(layout.gainMinimum),
        gainStep(layout.gainStep),
        charge(layout.charge),
        blocksForEachRow(0xFFFF / layout.rowsPerBlock + 1),
        deadCode(layout.deadCode),
        noisyCode(layout.noisyCode) {}

  // A product in place of the division, which is exact for so few rows.
  PENSTOCK_HOST_DEVICE std::uint32_t blockOf(std::uint32_t row) const { return row * blocksForEachRow >> 16; }

  float pedestalMinimum;
  float pedestalStep;
  float gainMinimum;
  float gainStep;
  ChargeScales charge;
  std::uint32_t blocksForEachRow;
  std::uint32_t deadCode;
  std::uint32_t noisyCode;
};

PENSTOCK_HOST_DEVICE inline bool isDeadOrNoisy(std::uint32_t pedestalCode, const GainConstants& gains) {
  return (pedestalCode == gains.deadCode) | (pedestalCode == gains.noisyCode);
}

inline constexpr std::int32_t fullScale = 0xFFFF;

// From 100 electrons to `fullScale`. The order of these operations decides the last bit, and so some charges.
PENSTOCK_HOST_DEVICE inline std::int32_t chargeOf(std::uint32_t word, std::uint32_t module, std::int32_t gainCode,
                                                  std::int32_t pedestalCode, const GainConstants& gains) {
  const float gain = static_cast<float>(gainCode) * gains.gainStep + gains.gainMinimum;
  const float pedestal = static_cast<float>(pedestalCode) * gains.pedestalStep + gains.pedestalMinimum;
  const float signal = static_cast<float>(bitField(word, 0, 8)) * gain - pedestal * gain;
  const ChargeScale charge = gains.charge.of(module);
  constexpr float least = 100;
  constexpr float most = fullScale;
  const float electrons = signal * charge.scale + charge.offset;
  const float raised = electrons > least ? electrons : least;
  return static_cast<std::int32_t>(raised < most ? raised : most);
}

}  // namespace penstock::pixel
