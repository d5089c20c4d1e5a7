#pragma once

// What one fragment and one word mean. The formats are in docs/tracking/pixel-data.md.

#include <cstdint>

#include "DataFormats/PixelConditions.h"

namespace penstock::pixel {

enum ErrorCode : std::uint8_t {
  noError = 0,
  channelDisabled = 25,
  timeOut = 29,
  moduleTrailerError = 30,
  eventNumberMismatch = 31,
  badHeader = 32,
  badTrailer = 33,
  invalidLink = 35,
  invalidRoc = 36,
  addressOutOfRange = 37,
  overflow = 40
};

PENSTOCK_HOST_DEVICE constexpr std::uint32_t bitField(std::uint32_t word, unsigned lowest, unsigned count) {
  return (word >> lowest) & ((1U << count) - 1);
}

// In 32-bit words from the fragment's start. A dropped fragment has none, and perhaps an error.
struct Payload {
  std::uint32_t first = 0;
  std::uint32_t words = 0;
  ErrorCode error = noError;
};

PENSTOCK_HOST_DEVICE inline Payload findPayload(const std::uint32_t* fragment, std::uint32_t words) {
  constexpr std::uint32_t headerMarker = 0x5;
  constexpr std::uint32_t trailerMarker = 0xA;
  const std::uint32_t length = words / 2;  // in 64-bit words
  const auto announcesAnother = [&](std::uint32_t index, std::uint32_t marker) {
    return bitField(fragment[2 * index + 1], 28, 4) == marker && bitField(fragment[2 * index], 3, 1) == 1;
  };
  if (length == 0) return {};
  const bool hasCrcError = bitField(fragment[2 * (length - 1)], 2, 1) == 1;
  if (hasCrcError) return {};
  std::uint32_t headers = 1;
  while (headers <= length && announcesAnother(headers - 1, headerMarker)) ++headers;
  if (headers > length) return {0, 0, badHeader};
  std::uint32_t trailers = 1;
  while (headers + trailers <= length && announcesAnother(length - trailers, trailerMarker)) ++trailers;
  if (headers + trailers > length) return {0, 0, badTrailer};
  return {2 * headers, 2 * (length - headers - trailers), noError};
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

PENSTOCK_HOST_DEVICE inline DecodedWord decodeErrorWord(std::uint32_t word, std::uint32_t fed,
                                                        const RocCabling* cabling) {
  auto code = static_cast<ErrorCode>(rocOf(word));
  std::uint32_t link = linkOf(word);
  bool namesModule = isLink(link) && (code == channelDisabled || code >= timeOut);
  if (code == timeOut) {
    constexpr std::uint32_t lastTimedLink = 36;
    const std::uint32_t block = bitField(word, 8, 3);
    link = 9 * (block / 2) + 4 * (block % 2);
    for (unsigned bit = 0; bit < 5; ++bit) link += (bit + 1) * bitField(word, bit, 1);
    namesModule = namesModule && link >= 1 && link <= lastTimedLink;
  }
  if (code == moduleTrailerError && bitField(word, 8, 4) == 1) code = overflow;
  return errorOf(code, namesModule ? cabling[cablingEntry(fed, link, 1)].detectorId : noDetector);
}

struct ModulePixel {
  std::uint32_t row;
  std::uint32_t column;
  bool exists;
};

// Where a word of the ROC at `position` in its module points. Like chargeOf, it has no branch, so that it vectorises.
PENSTOCK_HOST_DEVICE inline ModulePixel locatePixel(std::uint32_t word, std::uint32_t detectorId,
                                                    std::uint32_t position) {
  const bool isBarrel = bitField(detectorId, 25, 3) == 1;
  const bool isFirstLayer = isBarrel & (bitField(detectorId, 20, 4) == 1);
  const std::uint32_t address = bitField(word, 8, 8);
  // An address above 161 wraps the row round to a huge number.
  const std::uint32_t rocRow = isFirstLayer ? bitField(word, 8, 7) : rocRows - address / 2;
  const std::uint32_t rocColumn = isFirstLayer ? bitField(word, 15, 6) : 2 * bitField(word, 16, 5) + address % 2;

  // The two rows of ROCs face each other, and some modules are mounted half a turn round.
  const bool isTurned = !(isFirstLayer | (isBarrel & (bitField(detectorId, 2, 10) >= 5)));
  const bool inUpperHalf = (position < rocsPerModule / 2) != isTurned;
  const std::uint32_t along = position % (rocsPerModule / 2) * rocColumns + rocColumn;
  return {inUpperHalf ? moduleRows - 1 - rocRow : rocRow, inUpperHalf ? along : moduleColumns - 1 - along,
          static_cast<bool>((rocRow < rocRows) & (rocColumn < rocColumns))};
}

PENSTOCK_HOST_DEVICE inline DecodedWord decodeWord(std::uint32_t word, std::uint32_t fed, const RocCabling* cabling) {
  if (word == 0) return {};
  const std::uint32_t link = linkOf(word);
  const std::uint32_t roc = rocOf(word);
  if (roc >= channelDisabled) return decodeErrorWord(word, fed, cabling);
  if (!isLink(link)) return errorOf(invalidLink);
  if (!isRoc(roc)) return errorOf(invalidRoc);
  const RocCabling entry = cabling[cablingEntry(fed, link, roc)];
  if (entry.skipped) return {};
  const ModulePixel pixel = locatePixel(word, entry.detectorId, entry.position);
  if (!pixel.exists) return errorOf(addressOutOfRange, entry.detectorId);
  return {entry.module, static_cast<std::uint8_t>(pixel.row), static_cast<std::uint16_t>(pixel.column)};
}

// `block` is the pixel's row over GainLayout::rowsPerBlock.
PENSTOCK_HOST_DEVICE inline std::uint32_t gainCodeIndex(GainLayout::Module place, std::uint32_t column,
                                                        std::uint32_t block) {
  return place.firstCode + column * place.codesPerColumn + block;
}

PENSTOCK_HOST_DEVICE inline bool isDeadOrNoisy(std::uint32_t pedestalCode, const GainLayout& layout) {
  return (pedestalCode == layout.deadCode) | (pedestalCode == layout.noisyCode);
}

// Before it is cut to 16 bits. The order of these operations decides the last bit, and so some charges.
PENSTOCK_HOST_DEVICE inline std::int32_t chargeOf(std::uint32_t word, std::uint32_t module, std::int32_t gainCode,
                                                  std::int32_t pedestalCode, const GainLayout& layout) {
  const float gain = static_cast<float>(gainCode) * layout.gainStep + layout.gainMinimum;
  const float pedestal = static_cast<float>(pedestalCode) * layout.pedestalStep + layout.pedestalMinimum;
  const float signal = static_cast<float>(bitField(word, 0, 8)) * gain - pedestal * gain;
  const ChargeScale charge = chargeScaleOf(module);
  const auto electrons = static_cast<std::int32_t>(signal * charge.scale + charge.offset);
  constexpr std::int32_t leastCharge = 100;
  return electrons < leastCharge ? leastCharge : electrons;
}

}  // namespace penstock::pixel
