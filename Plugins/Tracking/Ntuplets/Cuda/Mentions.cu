// Describes each connection, and sorts the mentions by the hit on which their doublets end: counts give each hit a
// stretch, which they then fill.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Score/Hopeless.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned describeThreads = 128;
constexpr unsigned mentionThreads = 256;
constexpr unsigned hitsPerThread = 4;

// One thread for each connection.
template <bool dropsHopeless>
__global__ void __launch_bounds__(describeThreads, 6)
    describeConnections(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts, float scale) {
  const ModuleGeometry* geometry = work.geometry.data();
  const LayerModules* layers = work.layers.data();
  const Atomic64 connections = work.batch->connections;
  const std::uint32_t number = gpu::firstItem();
  if (number == 0) work.connectionRoom.claim(connections);
  if (connections > work.connectionRoom.rows || number >= connections) return;
  const FoundConnection found = readOnly(work.found[number]);
  const std::uint32_t rows[3] = {found.first, found.middle, found.last};
  const TrackHit hits[3] = {readOnly(work.packedHits[rows[0]]), readOnly(work.packedHits[rows[1]]),
                            readOnly(work.packedHits[rows[2]])};
  const std::uint32_t firstHit = work.hits.begin(found.event);
  const std::int32_t maxDeltaPhi[2] = {readOnly(work.origins[found.pairs[0]].maxDeltaPhi),
                                       readOnly(work.origins[found.pairs[1]].maxDeltaPhi)};
  UnsortedMentions mentions{};
  for (int step = 0; step < 2; ++step) mentions.ranks[step] = atomicAdd(&work.mentionsOfHit[rows[step + 1]].count, 1);
  for (int step = 0; step < 2; ++step) {
    const Vector bone = hits[step].at - hits[step + 1].at;
    if (!(bone.dot(bone) > squared(shortestLength))) work.batch->hasShortBone = true;
    mentions.directions[step] = Direction::of(bone, scale);
    storeWhole(work.doublets[2 * number + step],
               {DoubletKey::of(found.pairs[step], maxDeltaPhi[step], rows[step] - firstHit, hits[step].phi,
                               rows[step + 1] - firstHit, hits[step + 1].phi),
                {none, false, {}}});
  }
  reinterpret_cast<ulonglong2*>(work.bestTrackOfDoublet)[number] = {0, 0};
  const bool hopeless = dropsHopeless && isHopeless(cuts, geometry, layers, hits);
  storeWhole(work.connections[number], {found.event, hopeless, none, {2 * number, 2 * number + 1}});
  storeWhole(work.unsorted[number], mentions);
}

__global__ void __launch_bounds__(mentionThreads) placeStretches(const __grid_constant__ Workspace work) {
  using Scan = cub::BlockScan<std::uint32_t, mentionThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  __shared__ std::uint32_t firstOfBlock;
  const std::uint32_t firstHit = gpu::firstItem() * hitsPerThread;
  const std::uint32_t hits = work.hits.size();
  std::uint32_t counts[hitsPerThread];
  for (unsigned item = 0; item < hitsPerThread; ++item)
    counts[item] = firstHit + item < hits ? work.mentionsOfHit[firstHit + item].count : 0;
  std::uint32_t firsts[hitsPerThread];
  std::uint32_t total = 0;
  Scan(storage).ExclusiveSum(counts, firsts, total);
  if (total == 0) return;
  if (threadIdx.x == 0) firstOfBlock = atomicAdd(&work.batch->mentions, total);
  __syncthreads();
  for (unsigned item = 0; item < hitsPerThread; ++item) {
    if (counts[item] > 0) work.mentionsOfHit[firstHit + item].first = firstOfBlock + firsts[item];
  }
}

// One thread for each connection.
__global__ void __launch_bounds__(mentionThreads) fillStretches(const __grid_constant__ Workspace work) {
  const std::uint32_t number = gpu::firstItem();
  if (!work.hasConnection(number)) return;
  const FoundConnection found = readOnly(work.found[number]);
  const UnsortedMentions own = readOnly(work.unsorted[number]);
  const std::uint32_t rows[3] = {found.first, found.middle, found.last};
  const std::uint32_t firsts[2] = {work.mentionsOfHit[found.middle].first, work.mentionsOfHit[found.last].first};
  for (std::uint32_t step = 0; step < 2; ++step) {
    storeWhole(work.mentions[firsts[step] + own.ranks[step]],
               {own.directions[step], rows[step], rows[step + 1], 2 * number + step});
  }
  if (number != 0) return;
  for (std::uint32_t spare = 0; spare < mentionsAtOnce; ++spare) work.mentions[work.batch->mentions + spare] = {};
}

}  // namespace

void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const std::size_t connections = work.connectionRoom.rows;
  gpu::launch(stream, {gpu::blocksFor(connections, describeThreads), describeThreads},
              cuts.score.dropsHopeless ? describeConnections<true> : describeConnections<false>, work, cuts,
              Direction::scaleFor(cuts.fishboneCosineSquared));
  gpu::launch(stream, {gpu::blocksFor(work.hits.room, hitsPerThread * mentionThreads), mentionThreads}, placeStretches,
              work);
  gpu::launch(stream, {gpu::blocksFor(connections, mentionThreads), mentionThreads}, fillStretches, work);
}

}  // namespace penstock::tracking::ntuplets
