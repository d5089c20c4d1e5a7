#pragma once

#include "DataFormats/PixelConditions.h"
#include "DataFormats/Tracks.h"
#include "Framework/Batch.h"
#include "Plugins/Pixel/Tracks/Cuts.h"

namespace penstock::pixel::tracking {

struct TrackingPorts {
  ConstDeviceView<Hits> hits;
  DeviceTable<ModuleGeometry> geometry;
  DeviceView<Tracks> tracks;
  DeviceRoom connectionRoom;
  DeviceRoom trackRoom;
  DeviceFailure badHits;
  DeviceFailure tooBusy;
};

// Queues the kernels that turn a batch's hits into its tracks.
void findTracks(Stream& stream, const TrackCuts& cuts, const TrackingPorts& ports);

}  // namespace penstock::pixel::tracking
