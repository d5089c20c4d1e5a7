// Sorts the mentions by the hit on which their doublets end: counts give each hit a stretch, which they then fill.
// Only their numbers are scattered, as scattered stores are slow. All else is then gathered.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned mentionThreads = 256;
constexpr unsigned hitsPerThread = 4;

// One thread for each connection. Until they have names, it keeps its doublets' places in their stretches.
__global__ void __launch_bounds__(mentionThreads) countMentions(const __grid_constant__ Workspace work) {
  const Atomic64 connections = work.batch->connections;
  const std::uint32_t number = gpu::firstItem();
  if (number == 0) work.connectionRoom.claim(connections);
  if (connections > work.connectionRoom.rows || number >= connections) return;
  const FoundConnection found = work.found[number];
  MentionsOfHit* ofHit = work.mentionsOfHit + work.hits.begin(found.event);
  work.connections[number] = {
      found.event, none, {atomicAdd(&ofHit[found.middle].count, 1), atomicAdd(&ofHit[found.last.place()].count, 1)}};
}

__global__ void __launch_bounds__(mentionThreads)
    placeStretches(const __grid_constant__ Workspace work, std::uint32_t maxPerHit) {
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
    if (counts[item] <= maxPerHit) continue;
    std::uint32_t event = 0;
    while (work.hits.end(event) <= firstHit + item) ++event;
    work.events[event].outcome = Outcome::TooBusy;
  }
}

// One thread for each connection.
__global__ void __launch_bounds__(mentionThreads) fillStretches(const __grid_constant__ Workspace work) {
  const std::uint32_t number = gpu::firstItem();
  if (!work.hasConnection(number)) return;
  const FoundConnection found = work.found[number];
  const Connection places = work.connections[number];
  const MentionsOfHit* ofHit = work.mentionsOfHit + work.hits.begin(found.event);
  const std::uint32_t inner = ofHit[found.middle].first + places.doublets[0];
  const std::uint32_t outer = ofHit[found.last.place()].first + places.doublets[1];
  work.sides[inner] = 2 * number;
  work.sides[outer] = 2 * number + 1;
}

// The sine of its angle with the plane of x and y. NaN if it is too short to have one.
__device__ float steepnessOf(const Bone& bone) {
  const float length = roughRoot(bone.lengthSquared());
  return length > shortestLength ? fabsf(bone.z) * roughInverse(length) : NAN;
}

// One thread for each mention.
__global__ void __launch_bounds__(mentionThreads) describeMentions(const __grid_constant__ Workspace work) {
  const std::uint32_t number = gpu::firstItem();
  if (!work.hasConnection(number / 2)) return;
  if (number == 0) {
    for (std::uint32_t spare = 0; spare < steepnessAtOnce; ++spare) work.steepness[work.batch->mentions + spare] = 0;
  }
  const std::uint32_t side = work.sides[number];
  const FoundConnection found = work.found[side / 2];
  const bool isOuter = side % 2 == 1;
  const std::uint32_t firstHit = work.hits.begin(found.event);
  const std::uint32_t inner = firstHit + (isOuter ? found.middle : found.first.place());
  const std::uint32_t outer = firstHit + (isOuter ? found.last.place() : found.middle);
  const LayerPair& pair =
      work.pairs[work.middles[found.middleLayer].firstInward + (isOuter ? found.last : found.first).pair()];
  const DeviceRings& rings = work.rings;
  const HitTag innerTag = rings.tags[inner];
  const HitTag outerTag = rings.tags[outer];
  const HitXy innerXy = rings.xy[inner];
  const HitXy outerXy = rings.xy[outer];
  const Bone bone{innerXy.x - outerXy.x, innerXy.y - outerXy.y, rings.rz[inner].z - rings.rz[outer].z};

  const MentionsOfHit among = work.mentionsOfHit[outer];
  const DoubletKey key = DoubletKey::of(pair, innerTag.row, innerTag.phi, outerTag.row, outerTag.phi);
  work.mentions[number] = {bone, work.hits.module[firstHit + innerTag.row]};
  work.sources[number] = {among, found.event, side};
  work.steepness[number] = steepnessOf(bone);
  work.doublets[number] = {key, {none, false, {}}};
  work.bestTrackOfDoublet[number] = 0;
}

}  // namespace

void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const std::size_t connections = work.connectionRoom.rows;
  gpu::launch(stream, {gpu::blocksFor(connections, mentionThreads), mentionThreads}, countMentions, work);
  gpu::launch(stream, {gpu::blocksFor(work.hits.room, hitsPerThread * mentionThreads), mentionThreads}, placeStretches,
              work, cuts.automaton.maxPerHit);
  gpu::launch(stream, {gpu::blocksFor(connections, mentionThreads), mentionThreads}, fillStretches, work);
  gpu::launch(stream, {gpu::blocksFor(2 * connections, mentionThreads), mentionThreads}, describeMentions, work);
}

}  // namespace penstock::tracking::ntuplets
