#pragma once

#include "DataFormats/Hits.h"
#include "Framework/Batch.h"
#include "Plugins/Pixel/Ranges.h"

namespace penstock::pixel {

// No cluster may be stray.
void findHits(ConstView<Clusters> clusters, std::span<const ModuleGeometry> geometry, const BeamSpot& beamSpot,
              Buffer<Hits>& hits);

// `hits` has a row for each cluster.
void findHits(const Stream& stream, const ConstDeviceView<Clusters>& clusters, DeviceTable<ModuleGeometry> geometry,
              DeviceTable<BeamSpot> beamSpot, const DeviceView<Hits>& hits, DeviceFailure strayCluster);

}  // namespace penstock::pixel
