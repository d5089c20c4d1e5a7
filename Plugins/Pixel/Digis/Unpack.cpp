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
using BlockOfRow = std::array<std::uint8_t, moduleRows>;

// Look-ups and arithmetic take turns in loops of their own: the first then wait for memory side by side, and the second
// vectorises. Returns false if any digi is invalid or at full scale.
PENSTOCK_VECTORISED bool unpackBlock(std::span<const std::uint32_t> words, std::uint32_t fed,
                                     const UnpackingTables& tables, const BlockOfRow& blockOfRow,
                                     const Digis::Columns<false> digis) {
  using Lanes = std::array<std::uint32_t, blockWords>;
  const GainLayout& layout = *tables.gainLayout;
  const std::size_t count = std::min(words.size(), blockWords);
  Lanes detectors, positions, modules, rows, columns;  // NOLINT(readability-isolate-declaration)
  for (std::size_t lane = 0; lane < count; ++lane) {
    const std::uint32_t link = linkOf(words[lane]);
    const std::uint32_t roc = rocOf(words[lane]);
    const RocCabling entry = isLink(link) && isRoc(roc) ? tables.cabling[cablingEntry(fed, link, roc)] : RocCabling{};
    detectors[lane] = entry.detectorId;
    positions[lane] = entry.position;
    modules[lane] = entry.skipped ? noModule : entry.module;
  }
  for (std::size_t lane = 0; lane < count; ++lane) {
    ModulePixel pixel = locatePixel(words[lane], detectors[lane], positions[lane]);  // GCC keeps a const one in memory
    rows[lane] = pixel.row;
    columns[lane] = pixel.column;
    modules[lane] |= pixel.exists ? 0 : noModule;
  }
  std::array<GainCode, blockWords> codes{};
  for (std::size_t lane = 0; lane < count; ++lane) {
    if (modules[lane] == noModule) continue;
    codes[lane] = tables.gainCodes[gainCodeIndex(layout.modules[modules[lane]], columns[lane], blockOfRow[rows[lane]])];
  }
  std::uint32_t allPlain = ~0U;
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t lane = 0; lane < count; ++lane) {
    const std::uint8_t pedestal = codes[lane].pedestal;
    const auto charge =
        static_cast<std::uint32_t>(chargeOf(words[lane], modules[lane], codes[lane].gain, pedestal, layout));
    const bool hasNoGain = isDeadOrNoisy(pedestal, layout);
    const bool hasNoPixel = modules[lane] == noModule;
    const std::uint32_t valid = (hasNoGain | hasNoPixel) ? 0 : ~0U;
    digis.module[lane] = static_cast<std::uint16_t>(modules[lane] | ~valid);
    digis.row[lane] = static_cast<std::uint8_t>(rows[lane] & valid);
    digis.column[lane] = static_cast<std::uint16_t>(columns[lane] & valid);
    digis.charge[lane] = static_cast<std::uint16_t>(charge & valid);
    allPlain &= charge == fullScale ? 0 : valid;
  }
  return allPlain != 0;
}

void unpackPayload(std::span<const std::uint32_t> payload, std::uint32_t fed, const UnpackingTables& tables,
                   const BlockOfRow& blockOfRow, Buffer<Digis>& digis, const ErrorLog& log) {
  const auto added = digis.fromRow(digis.size);
  digis.resize(digis.size + payload.size());
  for (std::size_t first = 0; first < payload.size(); first += blockWords) {
    const auto words = payload.subspan(first, std::min(blockWords, payload.size() - first));
    if (unpackBlock(words, fed, tables, blockOfRow, added.fromRow(first))) continue;
    for (std::size_t index = first; index < first + words.size(); ++index) {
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
  BlockOfRow blockOfRow{};
  for (std::uint32_t row = 0; row < moduleRows; ++row) {
    blockOfRow.at(row) = static_cast<std::uint8_t>(row / tables.gainLayout->rowsPerBlock);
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
    unpackPayload(fragment.subspan(payload.first, payload.words), fed.id, tables, blockOfRow, digis, log);
  }
  for (const std::span<const std::uint32_t> fragment : byFed) {
    if (!fragment.empty()) log.count(unlistedFed);
  }
  return true;
}

}  // namespace penstock::pixel
