#include <cub/block/block_scan.cuh>

#include "Plugins/Pixel/Tracks/Cuda/Workspace.cuh"

namespace penstock::pixel::tracking {
namespace {

constexpr unsigned sortThreads = 512;
constexpr unsigned binsPerThread = phiBins / sortThreads;

// A search by the whole warp, 32 ways at each step. Even if the hits are out of order it gives a row that does not fall
// as the layer rises, so the layers' ranges still divide the event among them.
__device__ std::uint32_t firstHitOf(std::uint32_t layer, const std::uint16_t* modules, std::uint32_t hits) {
  if (layer == layerCount) return hits;
  std::uint32_t begin = 0;
  std::uint32_t end = hits;
  while (begin < end) {
    const std::uint32_t step = (end - begin + warpLanes - 1) / warpLanes;
    const std::uint32_t probe = begin + (laneNumber() + 1) * step - 1;
    const bool before = probe < end && modules[probe] < firstModuleOf(layer);
    begin += __popc(__ballot_sync(allLanes, before)) * step;
    end = min(end, begin + step - 1);
  }
  return begin;
}

// One block for each layer of each event. It also checks the hits, and clears all that later kernels add to.
__global__ void __launch_bounds__(sortThreads) sortHitsByPhi(const __grid_constant__ Workspace work) {
  using Scan = cub::BlockScan<std::uint32_t, sortThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scanStorage;
  __shared__ std::uint32_t bins[phiBins];
  __shared__ std::uint32_t bounds[2];

  const std::uint32_t event = blockIdx.x;
  const std::uint32_t layer = blockIdx.y;
  if (event == 0 && layer == 0 && threadIdx.x == 0) *work.batch = {};
  if (event >= work.hits.events()) return;
  const ConstView<Hits> hits = work.hits.event(event);
  const std::uint32_t firstHit = work.hits.begin(event);
  bool bad = hits.size > mostHits;
  if (event == 0 && layer == 0 && threadIdx.x < HitsByPhi::padding) work.sorted.rz[work.hits.size() + threadIdx.x] = {};

  const std::uint32_t warp = threadIdx.x / warpLanes;
  if (warp < 2) {
    const std::uint32_t bound = firstHitOf(layer + warp, hits.module, bad ? 0 : hits.size);
    if (laneNumber() == 0) bounds[warp] = bound;
  }
  for (unsigned bin = threadIdx.x; bin < phiBins; bin += sortThreads) bins[bin] = 0;
  __syncthreads();
  const std::uint32_t begin = bounds[0];
  const std::uint32_t end = bounds[1];
#pragma unroll 4
  for (std::uint32_t row = begin + threadIdx.x; row < end; row += sortThreads)
    atomicAdd(&bins[phiBinOf(hits.iphi[row])], 1);
  __syncthreads();

  std::uint32_t starts[binsPerThread];
  for (unsigned item = 0; item < binsPerThread; ++item) starts[item] = bins[threadIdx.x * binsPerThread + item];
  Scan(scanStorage).ExclusiveSum(starts, starts);
  std::uint32_t* binStarts = work.sorted.binsOf(event, layer);
  for (unsigned item = 0; item < binsPerThread; ++item) {
    const unsigned bin = threadIdx.x * binsPerThread + item;
    binStarts[bin] = bins[bin] = begin + starts[item];
  }
  __syncthreads();

  for (std::uint32_t row = begin + threadIdx.x; row < end; row += sortThreads) {
    const HitRz rz{hits.z[row], hits.r[row]};
    const HitXy xy{hits.x[row], hits.y[row]};
    const HitTag tag{hits.iphi[row], hits.size_y[row], row};
    const std::uint32_t moduleNumber = hits.module[row];
    bad |= moduleNumber < firstModuleOf(layer) || moduleNumber >= firstModuleOf(layer + 1);
    bad |= !isPlausibleHit(xy.x, xy.y, rz.z, rz.r);
    const std::uint32_t place = firstHit + atomicAdd(&bins[phiBinOf(tag.phi)], 1);
    work.sorted.rz[place] = rz;
    work.sorted.xy[place] = xy;
    work.sorted.tags[place] = tag;
    work.firstMention[firstHit + row] = none;
    work.bestTrackOfHit[firstHit + row] = 0;
    for (unsigned column = 0; column < work.pairs.startColumns[layer]; ++column)
      work.tracksFrom(column, firstHit + row) = 0;
  }

  bad = __syncthreads_or(bad) != 0 || work.geometry.size() != moduleCount;
  if (threadIdx.x != 0) return;
  EventState& state = work.events[event];
  binStarts[phiBins] = state.layerBegin[layer + 1] = end;
  state.layerIsBad[layer] = bad;
  if (layer == 0) {
    state.layerBegin[0] = 0;
    state.combinations = 0;
    state.connections = 0;
    state.outcome = Outcome::Done;
  }
}

}  // namespace

void sortHits(const Stream& stream, const Workspace& work) {
  gpu::launch(stream, {dim3(stream.maxEvents(), layerCount), sortThreads}, sortHitsByPhi, work);
}

}  // namespace penstock::pixel::tracking
