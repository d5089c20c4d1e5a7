#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

// A search by the whole warp, 32 ways at each step. Even if the hits are out of order it gives a row that does not fall
// as the layer rises, so the layers' ranges still divide the event among them.
__device__ std::uint32_t firstHitOf(std::uint32_t firstModule, const std::uint16_t* modules, std::uint32_t hits) {
  std::uint32_t begin = 0;
  std::uint32_t end = hits;
  while (begin < end) {
    const std::uint32_t step = (end - begin + warpLanes - 1) / warpLanes;
    const std::uint32_t probe = begin + (laneNumber() + 1) * step - 1;
    const bool before = probe < end && modules[probe] < firstModule;
    begin += __popc(__ballot_sync(allLanes, before)) * step;
    end = min(end, begin + step - 1);
  }
  return begin;
}

// One block for each layer of each event. It also checks and packs the hits, and clears what later kernels add to.
// Those of the first event round the modules.
__global__ void __launch_bounds__(DeviceRings::fillThreads) sortHitsByPhi(const __grid_constant__ Workspace work) {
  __shared__ std::uint32_t bounds[2];

  const std::uint32_t event = blockIdx.x;
  const std::uint32_t layer = blockIdx.y;
  if (event == 0 && layer == 0 && threadIdx.x == 0) *work.batch = {};
  if (event >= work.hits.events()) return;
  const ConstView<Hits> hits = work.hits.event(event);
  const std::uint32_t firstHit = work.hits.begin(event);
  const LayerModules own = work.layers[layer];
  const std::uint32_t endModule = work.layers[layer + 1].firstModule;
  bool bad = hits.size > mostHits;

  const std::uint32_t warp = threadIdx.x / warpLanes;
  if (warp < 2) {
    const std::uint32_t searched = bad ? 0 : hits.size;
    const std::uint32_t bound = layer + warp == gridDim.y
                                    ? searched
                                    : firstHitOf(warp == 0 ? own.firstModule : endModule, hits.module, searched);
    if (laneNumber() == 0) bounds[warp] = bound;
  }
  __syncthreads();
  for (std::uint32_t first = bounds[0] + warp * warpLanes; first < bounds[1]; first += DeviceRings::fillThreads) {
    const std::uint32_t row = min(first + laneNumber(), bounds[1] - 1);
    const TrackHit hit = TrackHit::of(hits, row, layer);
    bad |= !isPlausibleHit(hit.at.x, hit.at.y, hit.at.z, readOnly(hits.r[row]));
    bad |= (hit.module < own.firstModule) | (hit.module >= endModule);
    gpu::storeRecords(work.packedHits + firstHit + first, bounds[1] - first, hit);
    if (row != first + laneNumber()) continue;
    work.bestTrackOfHit[firstHit + row] = 0;
    for (unsigned column = 0; column < own.startingPairs; ++column) work.tracksFrom(column, firstHit + row) = 0;
  }
  if (event == 0 && work.roughModules != nullptr) {
    const auto end = min(min(endModule, mostHitModules), static_cast<std::uint32_t>(work.geometry.size()));
    for (std::uint32_t module = own.firstModule + threadIdx.x; module < end; module += DeviceRings::fillThreads)
      storeWhole(work.roughModules[module], RoughModule::of(work.geometry[module]));
  }
  work.rings.fill(
      event, firstHit, layer, bounds[0], bounds[1], [](std::uint32_t /*row*/) { return true; },
      [&](std::uint32_t row) { return readOnly(hits.iphi[row]); },
      [&](std::uint32_t row) { return ringHitOf(hits, row); });

  if (bad || work.geometry.size() != work.layers[gridDim.y].firstModule) work.events[event].outcome = Outcome::BadHits;
}

}  // namespace

void sortHits(const Stream& stream, const Workspace& work) {
  gpu::launch(stream, {dim3(stream.maxEvents(), work.rings.layers), DeviceRings::fillThreads}, sortHitsByPhi, work);
}

}  // namespace penstock::tracking::ntuplets
