#pragma once

#include <span>

#include "DataFormats/Digis.h"
#include "DataFormats/PixelConditions.h"
#include "DataFormats/RawData.h"
#include "Framework/Batch.h"

namespace penstock::pixel {

struct UnpackingTables {
  std::span<const UnpackedFed> feds;
  const RocCabling* cabling;
  const GainLayout* gainLayout;
  const GainCode* gainCodes;
};

// False if the fragments do not fit in the words.
[[nodiscard]] bool unpack(ConstView<RawWords> words, ConstView<Fragments> fragments, const UnpackingTables& tables,
                          Buffer<Digis>& digis, Buffer<DigiErrors>& errors);

struct DeviceUnpacking {
  ConstDeviceView<RawWords> words;
  ConstDeviceView<Fragments> fragments;
  DeviceTable<UnpackedFed> feds;
  DeviceTable<RocCabling> cabling;
  DeviceTable<GainLayout> gainLayout;
  DeviceTable<GainCode> gainCodes;
  DeviceView<Digis> digis;  // with as much room as the words
  DeviceView<DigiErrors> errors;
  DeviceRoom errorRoom;
  DeviceFailure fragmentsDoNotFit;
};

void unpack(Stream& stream, const DeviceUnpacking& task);

}  // namespace penstock::pixel
