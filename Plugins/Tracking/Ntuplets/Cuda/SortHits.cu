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

// The blocks of one event share the rows from `begin` to `end`, in whole lines of memory.
template <class Row>
__device__ void clearShare(Row* rows, std::uint32_t begin, std::uint32_t end) {
  for (std::uint32_t row = begin - begin % warpLanes + blockIdx.y * blockDim.x + threadIdx.x; row < end;
       row += gridDim.y * blockDim.x) {
    if (row >= begin) rows[row] = 0;
  }
}

// Of the rows in the batch from `begin` to `end`. Returns false if this thread has met a bad one.
__device__ bool packHits(const Workspace& work, std::uint32_t layer, std::uint32_t begin, std::uint32_t end) {
  const LayerModules own = work.layers[layer];
  const std::uint32_t endModule = work.layers[layer + 1].firstModule;
  bool areGood = true;
  for (std::uint32_t first = begin - begin % warpLanes + threadIdx.x - laneNumber(); begin < end && first < end;
       first += DeviceRings::fillThreads) {
    const std::uint32_t row = max(begin, min(first + laneNumber(), end - 1));
    const bool isOwn = row == first + laneNumber();
    const TrackHit hit = TrackHit::of(work.hits, row, layer);
    areGood &= isPlausibleHit(hit.at.x, hit.at.y, hit.at.z, readOnly(work.hits.r[row])) &
               (hit.module >= own.firstModule) & (hit.module < endModule);
    gpu::storeRecords(work.packedHits + first, isOwn, hit);
    for (unsigned column = 0; isOwn && column < own.startingPairs; ++column) work.tracksFrom(column, row) = 0;
  }
  return areGood;
}

__device__ void roundModules(const Workspace& work, std::uint32_t layer) {
  const auto known = static_cast<std::uint32_t>(min(work.geometry.size(), std::size_t{mostHitModules}));
  for (std::uint32_t module = work.layers[layer].firstModule + threadIdx.x;
       module < min(work.layers[layer + 1].firstModule, known); module += DeviceRings::fillThreads)
    storeWhole(work.roughModules[module], RoughModule::of(work.geometry[module]));
}

// One block for each layer of each event. It also prepares all that later kernels look up or add to.
__global__ void __launch_bounds__(DeviceRings::fillThreads) sortHitsByPhi(const __grid_constant__ Workspace work) {
  __shared__ std::uint32_t bounds[2];

  const std::uint32_t event = blockIdx.x;
  const std::uint32_t layer = blockIdx.y;
  if (event == 0 && layer == 0 && threadIdx.x == 0) *work.batch = {};
  if (event >= work.hits.events()) return;
  const ConstView<Hits> hits = work.hits.event(event);
  const std::uint32_t firstHit = work.hits.begin(event);
  const bool fits = hits.size <= mostHits;

  const std::uint32_t warp = threadIdx.x / warpLanes;
  if (warp < 2) {
    const std::uint32_t searched = fits ? hits.size : 0;
    const std::uint32_t bound =
        layer + warp == gridDim.y ? searched : firstHitOf(work.layers[layer + warp].firstModule, hits.module, searched);
    if (laneNumber() == 0) bounds[warp] = bound;
  }
  clearShare(work.mentionCounts, firstHit, work.hits.end(event));
  clearShare(work.bestTrackOfHit, firstHit, work.hits.end(event));
  if (work.collisions != nullptr) clearShare(work.collisions[event].counts, 0, CollisionProfile::bins);
  if (event == 0 && work.roughModules != nullptr) roundModules(work, layer);
  __syncthreads();
  const bool areGood = packHits(work, layer, firstHit + bounds[0], firstHit + bounds[1]);
  work.rings.fill(
      event, firstHit, layer, bounds[0], bounds[1], [](std::uint32_t /*row*/) { return true; },
      [&](std::uint32_t row) { return readOnly(hits.iphi[row]); },
      [&](std::uint32_t row) { return ringHitOf(hits, row); });

  if (!fits || !areGood || work.geometry.size() != work.layers[gridDim.y].firstModule)
    work.events[event].outcome = Outcome::BadHits;
}

}  // namespace

void sortHits(const Stream& stream, const Workspace& work) {
  gpu::launch(stream, {dim3(stream.maxEvents(), work.rings.layers), DeviceRings::fillThreads}, sortHitsByPhi, work);
}

}  // namespace penstock::tracking::ntuplets
