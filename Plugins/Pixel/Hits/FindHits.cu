#include "CUDACore/Launch.h"
#include "Plugins/Pixel/Hits/FindHits.h"
#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::pixel {
namespace {

constexpr unsigned hitThreads = 256;

__global__ void __launch_bounds__(hitThreads)
    makeHits(ConstDeviceView<Clusters> clusters, DeviceTable<ModuleGeometry> geometry, DeviceTable<BeamSpot> beamSpot,
             DeviceView<Hits> hits) {
  const std::uint32_t row = gpu::firstItem();
  if (row >= clusters.size()) return;
  const ModuleGeometry place = geometry[clusters.module[row]];
  makeHit(row, clusters, place, beamSpot[0], hits);
}

}  // namespace

void findHits(const Stream& stream, const ConstDeviceView<Clusters>& clusters, DeviceTable<ModuleGeometry> geometry,
              DeviceTable<BeamSpot> beamSpot, const DeviceView<Hits>& hits) {
  gpu::launch(stream, {gpu::blocksFor(clusters.room, hitThreads), hitThreads}, makeHits, clusters, geometry, beamSpot,
              hits);
}

}  // namespace penstock::pixel
