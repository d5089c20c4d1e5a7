#include "Plugins/Pixel/Digis/Unpack.h"

#include <algorithm>
#include <array>
#include <utility>

#include "Framework/Vectorised.h"

namespace penstock::pixel {
namespace {

struct ErrorLog {
  Buffer<DigiErrors>* errors;
  std::uint32_t* tally;

  void count(ErrorCode code) const { ++tally[code - channelDisabled]; }

  void add(std::uint32_t fed, std::uint32_t word, const DecodedWord& decoded) const {
    if (decoded.error != noError) count(decoded.error);
    if (isRecorded(decoded.error)) storeError(fed, word, decoded, *errors, errors->append());
  }
};

constexpr std::size_t blockWords = 64;

// The pixels of some words.
struct PixelBlock {
  using Lanes = std::array<std::uint32_t, blockWords>;
  Lanes modules;
  Lanes rows;
  Lanes columns;
  Lanes codeIndices;
};

// Look-ups and arithmetic take turns in loops of their own, so that the arithmetic vectorises.
PENSTOCK_VECTORISED void locateBlock(std::span<const std::uint32_t> words, std::uint32_t fed,
                                     const UnpackingTables tables, PixelBlock& __restrict block) {
  const std::size_t count = std::min(words.size(), blockWords);
  PixelBlock::Lanes entries, detectors, positions, skipped;  // NOLINT(readability-isolate-declaration)
  for (std::size_t lane = 0; lane < count; ++lane) {
    entries[lane] = isOfRoc(words[lane]) ? cablingEntryOf(words[lane], fed) : 0;
  }
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < count; ++lane) {
    const RocCabling& entry = tables.cabling[entries[lane]];
    detectors[lane] = entry.detectorId;
    positions[lane] = entry.position;
    skipped[lane] = entry.skipped;
    block.modules[lane] = entry.module;
  }
  PixelBlock::Lanes gainModules;
  for (std::size_t lane = 0; lane < count; ++lane) {
    // GCC keeps const ones in memory.
    RocFrame frame = RocFrame::of(detectors[lane], positions[lane]);
    ModulePixel pixel = frame.locate(words[lane]);
    const std::uint32_t valid =
        (static_cast<int>(isOfRoc(words[lane])) & (skipped[lane] == 0) & pixel.exists) != 0 ? ~0U : 0;
    block.rows[lane] = pixel.row & valid;
    block.columns[lane] = pixel.column & valid;
    gainModules[lane] = block.modules[lane] & valid;
    block.modules[lane] |= noModule & ~valid;
  }
  std::array<GainLayout::Module, blockWords> places;
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < count; ++lane) places[lane] = tables.gainLayout->modules[gainModules[lane]];
  const GainConstants gains(*tables.gainLayout);
  for (std::size_t lane = 0; lane < count; ++lane) {
    block.codeIndices[lane] = gainCodeIndex({places[lane].firstCode, places[lane].codesPerColumn}, block.columns[lane],
                                            gains.blockOf(block.rows[lane]));
  }
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < count; ++lane) __builtin_prefetch(tables.gainCodes + block.codeIndices[lane]);
  constexpr std::size_t lineWords = 16;
  for (std::size_t word = 2 * blockWords; word < std::min(3 * blockWords, words.size()); word += lineWords) {
    __builtin_prefetch(&words[word]);
  }
}

// Returns false if any digi is invalid or at full scale.
PENSTOCK_VECTORISED bool calibrateBlock(std::span<const std::uint32_t> words, const PixelBlock& block,
                                        const GainCode* gainCodes, const GainLayout& layout,
                                        const Digis::Columns<false> digis) {
  const std::size_t count = std::min(words.size(), blockWords);
  const GainConstants gains(layout);
  std::array<GainCode, blockWords> codes;
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < count; ++lane) codes[lane] = gainCodes[block.codeIndices[lane]];
  PixelBlock::Lanes charges, masks;  // NOLINT(readability-isolate-declaration)
  for (std::size_t lane = 0; lane < count; ++lane) {
    const std::uint8_t pedestal = codes[lane].pedestal;
    charges[lane] = chargeOf(words[lane], block.modules[lane], codes[lane].gain, pedestal, gains);
    const bool hasNoGain = isDeadOrNoisy(pedestal, gains);
    const bool hasNoPixel = block.modules[lane] == noModule;
    masks[lane] = (hasNoGain | hasNoPixel) ? 0 : ~0U;
  }
  std::uint32_t greatest = 0;
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t lane = 0; lane < count; ++lane) {
    digis.module[lane] = static_cast<std::uint16_t>(block.modules[lane] | ~masks[lane]);
    digis.row[lane] = static_cast<std::uint8_t>(block.rows[lane] & masks[lane]);
    digis.column[lane] = static_cast<std::uint16_t>(block.columns[lane] & masks[lane]);
    digis.charge[lane] = static_cast<std::uint16_t>(charges[lane] & masks[lane]);
    greatest = std::max(greatest, charges[lane] | ~masks[lane]);
  }
  return greatest < fullScale;
}

// A block is located before the previous one is calibrated, so that its gains come from memory meanwhile.
void unpackPayload(std::span<const std::uint32_t> payload, std::uint32_t fed, const UnpackingTables& tables,
                   Buffer<Digis>& digis, const ErrorLog& log) {
  const auto added = digis.fromRow(digis.size);
  digis.resize(digis.size + payload.size());
  constexpr std::uint32_t lineEntries = 64 / sizeof(RocCabling);
  for (std::uint32_t entry = 0; entry < linksPerFed * rocsPerLink; entry += lineEntries) {
    __builtin_prefetch(tables.cabling + cablingEntry(fed, 1, 1) + entry);
  }
  std::array<PixelBlock, 2> blocks;
  const auto blockAt = [&](std::size_t first) -> PixelBlock& { return blocks[first / blockWords % 2]; };
  locateBlock(payload, fed, tables, blockAt(0));
  for (std::size_t first = 0; first < payload.size(); first += blockWords) {
    const std::size_t end = std::min(first + blockWords, payload.size());
    locateBlock(payload.subspan(end), fed, tables, blockAt(first + blockWords));
    if (calibrateBlock(payload.subspan(first), blockAt(first), tables.gainCodes, *tables.gainLayout,
                       added.fromRow(first))) {
      continue;
    }
    for (std::size_t index = first; index < end; ++index) {
      if (added.charge[index] == fullScale) log.count(saturatedCharge);
      if (added.module[index] != noModule) continue;
      const DecodedWord decoded = decodeWord(payload[index], fed, tables.cabling);
      log.add(fed, payload[index], decoded.module == noModule ? decoded : errorOf(deadPixel));
    }
  }
}

}  // namespace

bool unpack(ConstView<RawWords> words, ConstView<Fragments> fragments, const UnpackingTables& tables,
            Buffer<Digis>& digis, Buffer<DigiErrors>& errors, ErrorTally& tally) {
  const ErrorLog log{&errors, tally};
  std::ranges::fill(tally, 0);
  std::array<std::span<const std::uint32_t>, fedCount> byFed;
  for (std::size_t row = 0; row < fragments.size; ++row) {
    if (std::uint64_t{fragments.first_word[row]} + fragments.words[row] > words.size) return false;
    const std::uint32_t index = fragments.fed[row] - firstFed;
    if (index >= fedCount) continue;
    if (!byFed.at(index).empty()) log.count(repeatedFed);
    byFed.at(index) = {words.word + fragments.first_word[row], fragments.words[row]};
  }
  // Room for all, so that the rows never move.
  digis.resize(words.size);
  digis.resize(0);
  errors.resize(0);
  for (const UnpackedFed fed : tables.feds) {
    const std::span<const std::uint32_t> fragment = std::exchange(byFed.at(fed.id - firstFed), {});
    const Payload payload =
        findPayload(fragment.data(), static_cast<std::uint32_t>(fragment.size()), fed.id,
                    [&](ErrorCode code, std::uint32_t word) { log.add(fed.id, word, errorOf(code)); });
    if (digis.size + payload.words > words.size) return false;
    unpackPayload(fragment.subspan(payload.first, payload.words), fed.id, tables, digis, log);
  }
  for (const std::span<const std::uint32_t> fragment : byFed) {
    if (!fragment.empty()) log.count(unlistedFed);
  }
  return true;
}

}  // namespace penstock::pixel
