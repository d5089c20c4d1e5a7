#pragma once

#include <span>

#include "DataFormats/Digis.h"
#include "DataFormats/PixelConditions.h"
#include "DataFormats/RawData.h"
#include "Framework/Batch.h"
#include "Plugins/Pixel/Digis/Formulas.h"

namespace penstock::pixel {

// How often each ErrorCode occurred in an event, from `channelDisabled` on.
using ErrorTally = std::uint32_t[errorKinds];
PENSTOCK_COLLECTION(ErrorTallies, (ErrorTally, counts, ""));

PENSTOCK_HOST_DEVICE inline void storeError(std::uint32_t fed, std::uint32_t word, const DecodedWord& decoded,
                                            const DigiErrors::Columns<false>& errors, std::size_t row) {
  errors.detector_id[row] = decoded.detectorId;
  errors.word[row] = word;
  errors.code[row] = decoded.error;
  errors.fed[row] = static_cast<std::uint8_t>(fed - firstFed);
}

struct UnpackingTables {
  std::span<const UnpackedFed> feds;
  const RocCabling* cabling;
  const GainLayout* gainLayout;
  const GainCode* gainCodes;
};

// False if the fragments do not fit in the words.
[[nodiscard]] bool unpack(ConstView<RawWords> words, ConstView<Fragments> fragments, const UnpackingTables& tables,
                          Buffer<Digis>& digis, Buffer<DigiErrors>& errors, ErrorTally& tally);

struct DeviceUnpacking {
  ConstDeviceView<RawWords> words;
  ConstDeviceView<Fragments> fragments;
  DeviceTable<UnpackedFed> feds;
  DeviceTable<RocCabling> cabling;
  DeviceTable<GainLayout> gainLayout;
  DeviceTable<GainCode> gainCodes;
  DeviceView<Digis> digis;  // with as much room as the words
  DeviceView<DigiErrors> errors;
  DeviceView<ErrorTallies> tallies;  // one for each event
  DeviceRoom errorRoom;
  DeviceFailure fragmentsDoNotFit;
};

void unpack(Stream& stream, const DeviceUnpacking& task);

}  // namespace penstock::pixel
