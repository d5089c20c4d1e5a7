#pragma once

#include "Framework/Batch.h"
#include "Plugins/Tracking/Ntuplets/Criteria.h"

namespace penstock::tracking::ntuplets {

struct TrackingPorts {
  ConstDeviceView<Hits> hits;
  DeviceTable<ModuleGeometry> geometry;
  DeviceTable<LayerPatches> patches;  // with no address if the job has none
  DeviceTable<LayerModules> layers;
  DeviceTable<PairOrigin> origins;
  DeviceTable<MiddleLayer> middles;
  DeviceTable<LayerPair> pairs;
  DeviceView<Tracks> tracks;
  DeviceRoom connectionRoom;
  DeviceRoom trackRoom;
  DeviceFailure badHits;
  DeviceFailure tooBusy;
};

// Queues the kernels that turn a batch's hits into its tracks. `tables` is the host's copy of those in `ports`.
void findTracks(Stream& stream, const TrackCuts& cuts, const LayerTables& tables, const TrackingPorts& ports);

}  // namespace penstock::tracking::ntuplets
