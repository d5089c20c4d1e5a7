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

// The layers of one event share the rows from `begin` to `end`, in whole lines of memory.
template <class Row>
__device__ void clearShare(const Workspace& work, std::uint32_t layer, Row* rows, std::uint32_t begin,
                           std::uint32_t end) {
  for (std::uint32_t row = begin - begin % warpLanes + layer * blockDim.x + threadIdx.x; row < end;
       row += work.rings.layers * blockDim.x) {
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

// The whole block calls it. It also prepares all that later kernels look up or add to.
__device__ __forceinline__ void sortRing(const Workspace& work, std::uint32_t event, std::uint32_t layer) {
  __shared__ std::uint32_t bounds[2];

  if (event == 0 && layer == 0 && threadIdx.x == 0) *work.batch = {};
  if (event >= work.hits.events()) return;
  const ConstView<Hits> hits = work.hits.event(event);
  const std::uint32_t firstHit = work.hits.begin(event);
  const bool fits = hits.size <= mostHits;

  const std::uint32_t warp = threadIdx.x / warpLanes;
  if (warp < 2) {
    const std::uint32_t searched = fits ? hits.size : 0;
    const std::uint32_t bound = layer + warp == work.rings.layers
                                    ? searched
                                    : firstHitOf(work.layers[layer + warp].firstModule, hits.module, searched);
    if (laneNumber() == 0) bounds[warp] = bound;
  }
  for (std::uint32_t sector = threadIdx.x; sector < work.sectors.perRing(); sector += DeviceRings::fillThreads)
    work.sectors.counters[work.sectors.firstOf(event, layer) + sector] = 0;
  clearShare(work, layer, work.bestTrackOfHit, firstHit, work.hits.end(event));
  if (work.collisions != nullptr) clearShare(work, layer, work.collisions[event].counts, 0, CollisionProfile::bins);
  if (event == 0 && work.roughModules != nullptr) roundModules(work, layer);
  __syncthreads();
  const bool areGood = packHits(work, layer, firstHit + bounds[0], firstHit + bounds[1]);
  work.rings.fill(
      event, firstHit, layer, bounds[0], bounds[1], [](std::uint32_t /*row*/) { return true; },
      [&](std::uint32_t row) { return readOnly(hits.iphi[row]); },
      [&](std::uint32_t row) { return ringHitOf(hits, row); });

  if (!fits || !areGood || work.geometry.size() != work.layers[work.rings.layers].firstModule)
    work.events[event].outcome = Outcome::BadHits;
}

// The three only bound its registers, which it takes from the kernels beside it.
__global__ void __launch_bounds__(DeviceRings::fillThreads, gpu::residentBlocks(3, DeviceRings::fillThreads))
    sortHitsByPhi(const __grid_constant__ Workspace work, std::uint32_t events) {
#pragma unroll 1
  for (std::uint32_t ring = blockIdx.x; ring < events * work.rings.layers; ring += gridDim.x) {
    if (ring != blockIdx.x) __syncthreads();
    sortRing(work, ring % events, ring / events);
  }
}

}  // namespace

void sortHits(const Stream& stream, const Workspace& work) {
  gpu::launch(stream, {gpu::fewBlocks(stream.maxEvents() * work.rings.layers, 1), DeviceRings::fillThreads},
              sortHitsByPhi, work, stream.maxEvents());
}

}  // namespace penstock::tracking::ntuplets
