#pragma once

#include "DataFormats/Tracks.h"
#include "Framework/Batch.h"

namespace penstock::pixel {

struct DeviceTrackSelection {
  ConstDeviceView<Tracks> tracks;
  std::uint8_t leastQuality;
  DeviceView<Tracks> selected;  // with the rows of `room`
  DeviceRoom room;
};

void selectTracks(Stream& stream, const DeviceTrackSelection& task);

}  // namespace penstock::pixel
