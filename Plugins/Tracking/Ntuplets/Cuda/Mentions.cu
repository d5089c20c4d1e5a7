// Describes each connection, and sorts the mentions by the sector in which their doublets end: counts give each sector
// a stretch, which they then fill.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Score/Hopeless.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned describeThreads = 128;
constexpr unsigned connectionsAhead = 1U << 15;  // so that a block finds its own in the L2 cache
constexpr unsigned stretchThreads = 256;

// One thread for each sector.
__global__ void __launch_bounds__(stretchThreads) placeStretches(const __grid_constant__ Workspace work) {
  using Scan = cub::BlockScan<std::uint32_t, stretchThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  __shared__ std::uint32_t firstOfBlock;
  const std::uint32_t sector = gpu::firstItem();
  const bool exists = sector < work.sectors.firstOf(work.hits.events(), 0);
  const std::uint32_t count = exists ? work.sectors.counters[sector] : 0;
  std::uint32_t first = 0;
  std::uint32_t total = 0;
  Scan(storage).ExclusiveSum(count, first, total);
  if (total == 0 || work.batch->connections > work.connectionRoom.rows) return;
  if (threadIdx.x == 0) firstOfBlock = atomicAdd(&work.batch->mentions, total);
  __syncthreads();
  if (count == 0) return;
  first += firstOfBlock;
  work.sectors.counters[sector] = first;
  if (first == 0) work.tileStarts[0] = 0;
  for (std::uint32_t tile = first / mentionsPerTile + 1; tile <= (first + count) / mentionsPerTile; ++tile)
    work.tileStarts[tile] = first + count;
}

// The whole warp calls it, for the `count` connections from `first` on. It numbers the hopeless ones last, since few of
// those are read again.
template <bool dropsHopeless>
__device__ void describe(const Workspace& work, const TrackCuts& cuts, float scale, std::uint32_t first,
                         std::uint32_t count) {
  __shared__ DoubletState ofWarps[describeThreads / warpLanes][2 * warpLanes];
  __shared__ Mention waiting[2][describeThreads];  // where they take no registers from the fit
  const bool exists = laneNumber() < count;
  const FoundConnection found = readOnly(work.found[exists ? first + laneNumber() : first]);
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

  DoubletState* doublets = ofWarps[threadIdx.x / warpLanes];
  Sectors::Claim claims[2];
  bool hasShortBone = false;
  for (std::uint32_t step = 0; step < 2; ++step) {
    const TrackHit& outer = hits[step + 1];
    claims[step] = work.sectors.add(exists ? work.sectors.of(found.event, outer.layer, outer.phi) : none);
    const Vector bone = hits[step].at - outer.at;
    hasShortBone |= !(bone.dot(bone) > squared(shortestLength));
    waiting[step][threadIdx.x] = {Mention::orderOf(found.pairs[step], rows[step], rows[step + 1]), 0, rows[step + 1],
                                  Direction::of(bone, scale)};
  }
  if (hasShortBone) work.batch->hasShortBone = true;
  DoubletKey keys[2];
  for (std::uint32_t step = 0; step < 2; ++step) {
    keys[step] = DoubletKey::of(found.pairs[step], maxDeltaPhis[step], rows[step] - firstHit, hits[step].phi,
                                rows[step + 1] - firstHit, hits[step + 1].phi);
  }

  __syncwarp();  // so that the compiler lets go of the mentions
  const auto materialAt = [&](int point) {
    return radiationLengthsAt(work.layers.data(), hits[point].layer, point == 0);
  };
  const bool hopeless = dropsHopeless && isHopeless(cuts, materialAt, hits, modules);
  const std::uint32_t later = __ballot_sync(allLanes, hopeless | !exists);
  const std::uint32_t rank = hopeless | !exists ? __popc(~later) + rankAmong(later) : rankAmong(~later);
  const std::uint32_t number = first + rank;
  for (std::uint32_t step = 0; step < 2; ++step) {
    doublets[2 * rank + step] = {keys[step], {none, false, {}, 0}};
    Mention mention = waiting[step][threadIdx.x];
    mention.side = 2 * number + step;
    const std::uint32_t place = claims[step].place();
    if (exists) storeWhole(work.mentions[place], mention);
  }
  __syncwarp();
  for (std::uint32_t side = laneNumber(); side < 2 * warpLanes; side += warpLanes) {
    if (side / 2 < count) storeWhole(work.doublets[2 * first + side], doublets[side]);
  }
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
  if (Atomic64{number} + connectionsAhead < connections) gpu::prefetch(work.found[number + connectionsAhead]);
  if (const std::uint32_t first = number - laneNumber(); first < connections)
    describe<dropsHopeless>(work, cuts, scale, first, static_cast<std::uint32_t>(connections) - first);
}

}  // namespace

void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const std::size_t sectors = std::size_t{stream.maxEvents()} * work.sectors.layers * work.sectors.perRing();
  gpu::launch(stream, {gpu::blocksFor(sectors, stretchThreads), stretchThreads}, placeStretches, work);
  gpu::launch(stream, {gpu::blocksFor(work.connectionRoom.rows, describeThreads), describeThreads},
              cuts.score.dropsHopeless ? describeConnections<true> : describeConnections<false>, work, cuts,
              Direction::scaleFor(cuts.fishboneCosineSquared));
}

}  // namespace penstock::tracking::ntuplets
