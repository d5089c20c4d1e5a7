#pragma once

#include "DataFormats/WholeTracks.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"

namespace penstock::tracking {

struct WholeTrackPorts {
  ConstDeviceView<LocalHits> hits;
  DeviceGeometry geometry;
  std::uint32_t layers;
  DeviceTable<Pass> passes;
  DeviceTable<MiddleLayer> middles;
  DeviceTable<LayerPair> pairs;
  DeviceView<WholeTracks> tracks;
  DeviceView<HitLinks> links;
  DeviceRoom connectionRoom;
  DeviceRoom candidateRoom;
  DeviceRoom trackRoom;
  DeviceFailure badHits;
  DeviceFailure tooBusy;
};

// Queues the kernels that turn a batch's hits into its tracks. `passes` is the host's copy of the table.
void findWholeTracks(Stream& stream, std::span<const Pass> passes, const WholeTrackPorts& ports);

}  // namespace penstock::tracking
