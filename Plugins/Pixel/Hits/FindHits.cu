#include "CUDACore/Launch.h"
#include "CUDACore/Records.h"
#include "Plugins/Pixel/Hits/FindHits.h"
#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::pixel {
namespace {

constexpr unsigned hitThreads = 128;

// The six allows it the registers for two clusters.
__global__ void __launch_bounds__(hitThreads, 6)
    makeHits(ConstDeviceView<Clusters> clusters, DeviceTable<ModuleGeometry> geometry, DeviceTable<BeamSpot> beamSpot,
             DeviceView<Hits> hits, DeviceFailure strayCluster) {
  const std::uint32_t count = clusters.size();
  const BeamSpot beam = gpu::readOnly(beamSpot[0]);
  const ModuleGeometry* modules = geometry.data();
  if (gpu::firstItem() >= count) return;
  Cluster next = Cluster::at(clusters, gpu::firstItem());
#pragma unroll 1
  for (std::uint32_t row = gpu::firstItem(); row < count; row += gpu::itemStep()) {
    const Cluster own = next;
    const ModuleGeometry place = gpu::loadWhole(modules[min(own.module, moduleCount - 1)]);
    next = Cluster::at(clusters, min(row + gpu::itemStep(), count - 1));  // so that one wait is for both
    makeHit(row, own, place, beam, hits);
    if (!isStrayCluster(own.module, own.rows.least, own.rows.greatest, own.columns.least, own.columns.greatest))
      continue;
    hits.module[row] = 0;  // later kernels still see the event's hits
    std::uint32_t event = 0;
    while (clusters.end(event) <= row) ++event;
    strayCluster.raise(event);
  }
}

}  // namespace

void findHits(const Stream& stream, const ConstDeviceView<Clusters>& clusters, DeviceTable<ModuleGeometry> geometry,
              DeviceTable<BeamSpot> beamSpot, const DeviceView<Hits>& hits, DeviceFailure strayCluster) {
  gpu::launch(stream, {gpu::fewBlocks(gpu::blocksFor(clusters.room, hitThreads), 2), hitThreads}, makeHits, clusters,
              geometry, beamSpot, hits, strayCluster);
}

}  // namespace penstock::pixel
