// Sorts the mentions by the hit on which their doublets end: counts give each hit a stretch, which they then fill.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned mentionThreads = 256;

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

// One thread for each hit.
__global__ void __launch_bounds__(mentionThreads)
    placeStretches(const __grid_constant__ Workspace work, std::uint32_t maxPerHit) {
  const std::uint32_t hit = gpu::firstItem();
  const std::uint32_t count = hit < work.hits.size() ? work.mentionsOfHit[hit].count : 0;
  const std::uint32_t upToHere = inclusiveWarpSum(count);
  const bool takes = laneNumber() == warpLanes - 1 && upToHere > 0;
  const std::uint32_t first =
      __shfl_sync(allLanes, takes ? atomicAdd(&work.batch->mentions, upToHere) : 0, warpLanes - 1);
  if (count > 0) work.mentionsOfHit[hit].first = first + upToHere - count;
  if (count <= maxPerHit) return;
  std::uint32_t event = 0;
  while (work.hits.end(event) <= hit) ++event;
  work.events[event].outcome = Outcome::TooBusy;
}

// The sine of its angle with the plane of x and y. NaN if it is too short to have one.
__device__ float steepnessOf(const Bone& bone) {
  const float length = roughRoot(bone.lengthSquared());
  return length > shortestLength ? fabsf(bone.z) * roughInverse(length) : NAN;
}

// One thread for each mention.
__global__ void __launch_bounds__(mentionThreads) fillStretches(const __grid_constant__ Workspace work) {
  const std::uint32_t side = gpu::firstItem();
  if (!work.hasConnection(side / 2)) return;
  if (side == 0) {
    for (std::uint32_t spare = 0; spare < steepnessAtOnce; ++spare) work.steepness[work.batch->mentions + spare] = 0;
  }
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
  const std::uint32_t number = among.first + work.connections[side / 2].doublets[side % 2];
  work.mentions[number] = {bone, work.hits.module[firstHit + innerTag.row]};
  work.sources[number] = {among, found.event, side};
  work.steepness[number] = steepnessOf(bone);
  work.doublets[number] = {
      DoubletKey::of(pair, innerTag.row, innerTag.phi, outerTag.row, outerTag.phi), 0, {none, false, {}}};
}

}  // namespace

void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const std::size_t connections = work.connectionRoom.rows;
  gpu::launch(stream, {gpu::blocksFor(connections, mentionThreads), mentionThreads}, countMentions, work);
  gpu::launch(stream, {gpu::blocksFor(work.hits.room, mentionThreads), mentionThreads}, placeStretches, work,
              cuts.automaton.maxPerHit);
  gpu::launch(stream, {gpu::blocksFor(2 * connections, mentionThreads), mentionThreads}, fillStretches, work);
}

}  // namespace penstock::tracking::ntuplets
