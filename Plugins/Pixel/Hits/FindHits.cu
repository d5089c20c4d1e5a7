#include "CUDACore/Launch.h"
#include "CUDACore/Records.h"
#include "Plugins/Pixel/Hits/FindHits.h"
#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::pixel {
namespace {

constexpr unsigned hitThreads = 128;

__global__ void __launch_bounds__(hitThreads)
    makeHits(ConstDeviceView<Clusters> clusters, DeviceTable<ModuleGeometry> geometry, DeviceTable<BeamSpot> beamSpot,
             DeviceView<Hits> hits, DeviceFailure strayCluster) {
  const std::uint32_t count = clusters.size();
  const BeamSpot beam = gpu::readOnly(beamSpot[0]);
#pragma unroll 1
  for (std::uint32_t row = gpu::firstItem(); row < count; row += gpu::itemStep()) {
    const bool fails = isStray(clusters, row);
    const ModuleGeometry place = gpu::loadWhole(geometry[min(std::uint32_t{clusters.module[row]}, moduleCount - 1)]);
    makeHit(row, clusters, place, beam, hits);
    if (!fails) continue;
    hits.module[row] = 0;  // later kernels still see the event's hits
    std::uint32_t event = 0;
    while (clusters.end(event) <= row) ++event;
    strayCluster.raise(event);
  }
}

}  // namespace

void findHits(const Stream& stream, const ConstDeviceView<Clusters>& clusters, DeviceTable<ModuleGeometry> geometry,
              DeviceTable<BeamSpot> beamSpot, const DeviceView<Hits>& hits, DeviceFailure strayCluster) {
  gpu::launch(stream, {gpu::fewBlocks(gpu::blocksFor(clusters.room, hitThreads), 3), hitThreads}, makeHits, clusters,
              geometry, beamSpot, hits, strayCluster);
}

}  // namespace penstock::pixel
