// Describes each connection, and sorts the mentions by the hit on which their doublets end: counts give each hit a
// stretch, which they then fill.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Score/Hopeless.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned describeThreads = 128;
constexpr unsigned stretchThreads = 256;
constexpr unsigned hitsPerThread = 4;

__global__ void __launch_bounds__(stretchThreads) placeStretches(const __grid_constant__ Workspace work) {
  using Scan = cub::BlockScan<std::uint32_t, stretchThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  __shared__ std::uint32_t firstOfBlock;
  const std::uint32_t firstHit = blockIdx.x * stretchThreads * hitsPerThread + threadIdx.x;
  const std::uint32_t hits = work.hits.size();
  std::uint32_t counts[hitsPerThread];
  std::uint32_t first = 0;
  for (unsigned item = 0; item < hitsPerThread; ++item) {
    const std::uint32_t hit = firstHit + item * stretchThreads;
    first += counts[item] = hit < hits ? work.mentionCounts[hit] : 0;
  }
  std::uint32_t total = 0;
  Scan(storage).ExclusiveSum(first, first, total);
  if (total == 0) return;
  if (threadIdx.x == 0) firstOfBlock = atomicAdd(&work.batch->mentions, total);
  __syncthreads();
  for (unsigned item = 0; item < hitsPerThread; first += counts[item++]) {
    const std::uint32_t hit = firstHit + item * stretchThreads;
    if (hit < hits) storeWhole(work.mentionsOfHit[hit], {firstOfBlock + first, counts[item]});
  }
}

struct alignas(32) BothDoublets {
  DoubletState of[2];
};

// The whole warp calls it, for the `count` connections from `first` on.
template <bool dropsHopeless>
__device__ void describe(const Workspace& work, const TrackCuts& cuts, float scale, std::uint32_t first,
                         std::uint32_t count) {
  const bool exists = laneNumber() < count;
  const std::uint32_t number = exists ? first + laneNumber() : first;
  const FoundConnection found = readOnly(work.found[number]);
  const std::uint32_t rows[3] = {found.first, found.middle, found.last};
  const std::uint32_t firstHit = work.hits.begin(found.event);
  const std::int32_t maxDeltaPhis[2] = {readOnly(work.origins[found.pairs[0]].maxDeltaPhi),
                                        readOnly(work.origins[found.pairs[1]].maxDeltaPhi)};
  TrackHit hits[3];
  gpu::loadRecords(work.packedHits, rows, hits);
  RoughModule modules[3];
  if constexpr (dropsHopeless) {
    for (std::uint32_t point = 0; point < 3; ++point)
      modules[point] = gpu::loadWhole(work.roughModules[hits[point].module]);
  }

  std::uint32_t places[2]{};
  if (exists) {
    for (std::uint32_t step = 0; step < 2; ++step) places[step] = atomicAdd(&work.mentionsOfHit[rows[step + 1]].end, 1);
  }

  BothDoublets doublets{};
  bool hasShortBone = false;
  for (std::uint32_t step = 0; step < 2; ++step) {
    const Vector bone = hits[step].at - hits[step + 1].at;
    hasShortBone |= !(bone.dot(bone) > squared(shortestLength));
    doublets.of[step] = {DoubletKey::of(found.pairs[step], maxDeltaPhis[step], rows[step] - firstHit, hits[step].phi,
                                        rows[step + 1] - firstHit, hits[step + 1].phi),
                         {none, false, {}}};
    const Mention mention{Mention::orderOf(found.pairs[step], rows[step], rows[step + 1]), 2 * number + step,
                          rows[step + 1], Direction::of(bone, scale)};
    if (exists) storeWhole(work.mentions[places[step]], mention);
  }
  if (hasShortBone) work.batch->hasShortBone = true;
  gpu::storeRecords(reinterpret_cast<BothDoublets*>(work.doublets) + first, exists, doublets);
  const bool hopeless = dropsHopeless && isHopeless(cuts, work.layers.data(), hits, modules);
  if (!exists) return;
  storeWhole(work.connections[number], {found.event, hopeless, none, {2 * number, 2 * number + 1}});
  work.offsetInOrigin[number] = hopeless ? none : 0;
}

// One thread for each connection.
template <bool dropsHopeless>
__global__ void __launch_bounds__(describeThreads, 6)
    describeConnections(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts, float scale) {
  const std::uint32_t number = gpu::firstItem();
  const Atomic64 connections = work.batch->connections;
  if (number == 0) work.connectionRoom.claim(connections);
  if (connections > work.connectionRoom.rows) return;
  if (const std::uint32_t first = number - laneNumber(); first < connections)
    describe<dropsHopeless>(work, cuts, scale, first, static_cast<std::uint32_t>(connections) - first);
}

}  // namespace

void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {gpu::blocksFor(work.hits.room, hitsPerThread * stretchThreads), stretchThreads}, placeStretches,
              work);
  gpu::launch(stream, {gpu::blocksFor(work.connectionRoom.rows, describeThreads), describeThreads},
              cuts.score.dropsHopeless ? describeConnections<true> : describeConnections<false>, work, cuts,
              Direction::scaleFor(cuts.fishboneCosineSquared));
}

}  // namespace penstock::tracking::ntuplets
