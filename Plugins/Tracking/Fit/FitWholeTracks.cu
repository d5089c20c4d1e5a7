#include "CUDACore/Launch.h"
#include "Plugins/Tracking/Fit/FitWholeTrack.h"
#include "Plugins/Tracking/Fit/FitWholeTracks.h"

namespace penstock::tracking {
namespace {

constexpr unsigned wholeFitThreads = 64;

__global__ void __launch_bounds__(wholeFitThreads, 8) fitEachTrack(const __grid_constant__ FitPorts ports) {
  const std::uint32_t event = blockIdx.y;
  Lockstep loop;
  if (!loop.keeps(event < ports.tracks.events())) return;
  const Geometry geometry = *ports.geometry;
  const ConstView<LocalHits> hits = ports.hits.event(event);
  for (std::uint32_t row = ports.tracks.begin(event) + gpu::firstItem(); loop.keeps(row < ports.tracks.end(event));
       row += gpu::itemStep()) {
    const WholeTrackFit fit(geometry, hits, ports.tracks.hits[row]);
    if (Lockstep lanes = loop; lanes.keeps(fit.hasUsableHits())) {
      fit.store(ports.fits, row, lanes);
    } else {
      ports.badHits.raise(event);
    }
  }
}

}  // namespace

void fitWholeTracks(const Stream& stream, const FitPorts& ports) {
  const dim3 blocks(gpu::blocksFor(ports.tracks.room / stream.maxEvents(), wholeFitThreads), stream.maxEvents());
  gpu::launch(stream, {blocks, wholeFitThreads}, fitEachTrack, ports);
}

}  // namespace penstock::tracking
