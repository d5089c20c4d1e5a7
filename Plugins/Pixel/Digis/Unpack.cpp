#include "Plugins/Pixel/Digis/Unpack.h"

#include <array>

#include "Plugins/Pixel/Digis/Formulas.h"

namespace penstock::pixel {
namespace {

void record(Buffer<DigiErrors>& errors, std::uint32_t fed, std::uint32_t word, const DecodedWord& decoded) {
  const std::size_t row = errors.append();
  errors.detector_id[row] = decoded.detectorId;
  errors.word[row] = word;
  errors.code[row] = decoded.error;
  errors.fed[row] = static_cast<std::uint8_t>(fed - firstFed);
}

void unpackPayload(std::span<const std::uint32_t> payload, std::uint32_t fed, const UnpackingTables& tables,
                   Buffer<Digis>& digis, Buffer<DigiErrors>& errors) {
  const auto added = digis.fromRow(digis.size);
  digis.resize(digis.size + payload.size());
  for (std::size_t index = 0; index < payload.size(); ++index) {
    const DecodedWord decoded = decodeWord(payload[index], fed, tables.cabling);
    if (decoded.error != noError) record(errors, fed, payload[index], decoded);
    const Digi digi = calibrate(decoded, payload[index], *tables.gainLayout, tables.gainCodes);
    added.module[index] = digi.module;
    added.row[index] = digi.row;
    added.column[index] = digi.column;
    added.charge[index] = digi.charge;
  }
}

}  // namespace

bool unpack(ConstView<RawWords> words, ConstView<Fragments> fragments, const UnpackingTables& tables,
            Buffer<Digis>& digis, Buffer<DigiErrors>& errors) {
  std::array<std::span<const std::uint32_t>, fedCount> byFed;
  for (std::size_t row = 0; row < fragments.size; ++row) {
    if (std::uint64_t{fragments.first_word[row]} + fragments.words[row] > words.size) return false;
    const std::uint32_t index = fragments.fed[row] - firstFed;
    if (index < fedCount) byFed.at(index) = {words.word + fragments.first_word[row], fragments.words[row]};
  }
  // Room for all, so that the rows never move.
  digis.resize(words.size);
  digis.resize(0);
  errors.resize(0);
  for (const UnpackedFed fed : tables.feds) {
    const std::span<const std::uint32_t> fragment = byFed.at(fed.id - firstFed);
    const Payload payload = findPayload(fragment.data(), static_cast<std::uint32_t>(fragment.size()));
    if (payload.error != noError) record(errors, fed.id, 0, errorOf(payload.error));
    if (digis.size + payload.words > words.size) return false;
    unpackPayload(fragment.subspan(payload.first, payload.words), fed.id, tables, digis, errors);
  }
  return true;
}

}  // namespace penstock::pixel
