#pragma once

#include "DataFormats/Clusters.h"
#include "DataFormats/Hits.h"
#include "DataFormats/PixelConditions.h"
#include "Framework/Batch.h"

namespace penstock::pixel {

void findHits(ConstView<Clusters> clusters, std::span<const ModuleGeometry> geometry, const BeamSpot& beamSpot,
              Buffer<Hits>& hits);

// `hits` has a row for each cluster.
void findHits(const Stream& stream, const ConstDeviceView<Clusters>& clusters, DeviceTable<ModuleGeometry> geometry,
              DeviceTable<BeamSpot> beamSpot, const DeviceView<Hits>& hits);

}  // namespace penstock::pixel
