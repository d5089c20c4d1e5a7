#pragma once

#include "Framework/Batch.h"
#include "Plugins/Pixel/Conditions/Records.h"
#include "Plugins/Pixel/Tracks/Cuts.h"
#include "Plugins/Pixel/Tracks/Products.h"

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
