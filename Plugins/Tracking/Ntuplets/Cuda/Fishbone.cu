// Gives each doublet one name, and removes those that the fishbone finds parallel. A block takes a tile of mentions.

#include <cuda_pipeline.h>

#include "Plugins/Tracking/Ntuplets/Cuda/MentionTable.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fishboneThreads = 384;
// A tile's last sector runs on past its end. Up to here, all fits in shared memory.
constexpr std::uint32_t sharedMentions = 1024;
constexpr std::uint32_t sharedHeads = 2048;

struct Rib {
  Bone bone;
  std::uint32_t innerModule;

  __device__ Rib(const TrackHit& inner, Vector outer) : innerModule(inner.module) {
    const Vector step = inner.at - outer;
    bone = {step.x, step.y, step.z};
  }

  __device__ bool meets(float leastCosineSquared, const Rib& later) const {
    return (later.innerModule != innerModule) & areParallel(leastCosineSquared, bone, later.bone);
  }
};

// In doublet order, it removes the later ones until it meets a shorter one, which removes it.
__device__ __forceinline__ void meetRivals(const Workspace& work, float leastCosineSquared, const MentionTable& table,
                                           std::uint32_t number) {
  const Mention own = table.mentions[number];
  const Vector outer = readOnly(work.packedHits[own.outer]).at;
  const auto ribOf = [&](const Mention& mention) { return Rib(readOnly(work.packedHits[mention.inner()]), outer); };
  const Rib ownRib = ribOf(own);
  std::uint32_t firstShorter = none;
  std::uint32_t firstLonger = none;
  table.forEachNear(own, [&](bool isNear, const Mention& near) {
    if (!isNear | (near.order <= own.order)) return;
    const Rib other = ribOf(near);
    if (!ownRib.meets(leastCosineSquared, other)) return;
    const bool isShorter = ownRib.bone.lengthSquared() > other.bone.lengthSquared();
    firstShorter = min(firstShorter, isShorter ? near.order : none);
    firstLonger = min(firstLonger, isShorter ? none : near.order);
  });
  if (firstShorter != none) work.doublets[own.side].links.removed = true;
  if (firstLonger >= firstShorter) return;
  table.forEachNear(own, [&](bool isNear, const Mention& near) {
    if (isNear & (near.order > own.order) & (near.order < firstShorter) &&
        ownRib.meets(leastCosineSquared, ribOf(near)))
      work.doublets[near.side].links.removed = true;
  });
}

// Tells a mention's connection the name of its doublet. Most mentions find none that is parallel, and write nothing.
// True if it is that name, and may have a rival.
__device__ __forceinline__ bool nameDoublet(const Workspace& work, const MentionTable& table, const Mention& own) {
  Connection& connection = work.connections[own.side / 2];
  std::uint32_t name = own.side;
  std::uint32_t sideChanges = 0;
  std::uint32_t latest = 0;
  table.forEachNear(own, [&](bool isNear, const Mention& other) {
    if (isNear) latest = max(latest, other.order);
    if (isNear & (other.order == own.order)) name = min(name, other.side), sideChanges |= other.side ^ own.side;
  });
  const bool isShared = sideChanges % 2 == 1;  // between the end of one connection and the start of another
  if (name != own.side) connection.doublets[own.side % 2] = name;
  if (isShared && own.side % 2 == 1) work.offsetInOrigin[own.side / 2] = 0;
  if (isShared && own.side % 2 == 0)
    connection.nextOutward = atomicExch(&work.doublets[name].links.firstOutward, own.side / 2);
  return latest > own.order && name == own.side;
}

// The limit on a hit's mentions. Only a tile that is larger than that counts them.
class Crowding {
 public:
  // The whole block calls it.
  __device__ Crowding(const Workspace& work, const Mention* mentions, std::uint32_t size, std::uint32_t maxPerHit)
      : counts_(work.mentionCounts), maxPerHit_(maxPerHit), isPossible_(size > maxPerHit) {
    if (!isPossible_) return;
    for (std::uint32_t number = threadIdx.x; number < size; number += fishboneThreads)
      counts_[mentions[number].outer] = 0;
    __syncthreads();
    for (std::uint32_t number = threadIdx.x; number < size; number += fishboneThreads) {
      if (atomicAdd(&counts_[mentions[number].outer], 1) >= maxPerHit)
        work.events[work.connections[mentions[number].side / 2].event].outcome = Outcome::TooBusy;
    }
  }

  // After a barrier.
  __device__ bool admits(const Mention& mention) const {
    return !isPossible_ || __ldcg(&counts_[mention.outer]) <= maxPerHit_;
  }

 private:
  std::uint32_t* counts_;
  std::uint32_t maxPerHit_;
  bool isPossible_;
};

// Few mentions have rivals, so the block gathers them.
struct Rivals {
  std::uint16_t numbers[sharedMentions];
  std::uint32_t count;
};

__device__ __forceinline__ void workThrough(const Workspace& work, float leastCosineSquared, const MentionTable& table,
                                            std::uint32_t size, const Crowding& crowding, Rivals& rivals) {
#pragma unroll 1
  for (std::uint32_t number = threadIdx.x; number < size; number += fishboneThreads) {
    if (const Mention own = table.mentions[number]; crowding.admits(own)) table.insert(number, own);
  }
  for (std::uint32_t first = 0; first < size; first += sharedMentions) {
    if (first > 0) __syncthreads();
    if (threadIdx.x == 0) rivals.count = 0;
    __syncthreads();
    const std::uint32_t count = min(size - first, sharedMentions);
#pragma unroll 1
    for (std::uint32_t offset = threadIdx.x; offset - laneNumber() < count; offset += fishboneThreads) {
      const Mention own = table.mentions[first + min(offset, count - 1)];
      if (offset < count && crowding.admits(own) && nameDoublet(work, table, own))
        rivals.numbers[atomicAdd(&rivals.count, 1)] = offset;
      __syncwarp();
    }
    __syncthreads();
    for (std::uint32_t rival = threadIdx.x; rival < rivals.count; rival += fishboneThreads)
      meetRivals(work, leastCosineSquared, table, first + rivals.numbers[rival]);
  }
}

__global__ void __launch_bounds__(fishboneThreads)
    nameAndRemoveDoublets(const __grid_constant__ Workspace work, float leastCosineSquared, std::uint32_t maxPerHit) {
  __shared__ Mention copies[sharedMentions];
  __shared__ std::uint32_t next[sharedMentions];
  __shared__ uint4 heads[sharedHeads / 4];
  __shared__ Rivals rivals;
  const std::uint32_t all = 2 * work.connectionCount();
  if (blockIdx.x * mentionsPerTile >= all) return;
  const std::uint32_t begin = work.tileStarts[blockIdx.x];
  const std::uint32_t end = blockIdx.x < all / mentionsPerTile ? work.tileStarts[blockIdx.x + 1] : all;
  const Mention* mentions = work.mentions + begin;
  const std::uint32_t size = end - begin;
  const std::uint32_t directionMask = work.batch->hasShortBone ? 0 : ~0U;
  const Crowding crowding(work, mentions, size, maxPerHit);

  // Two calls, so that the compiler knows which memory each one works in.
  if (size <= sharedMentions) {
    for (std::uint32_t number = threadIdx.x; number < size; number += fishboneThreads)
      __pipeline_memcpy_async(copies + number, mentions + number, sizeof(Mention));
    __pipeline_commit();
    for (std::uint32_t head = threadIdx.x; head < sharedHeads / 4; head += fishboneThreads)
      heads[head] = {none, none, none, none};
    __pipeline_wait_prior(0);
    __syncthreads();
    workThrough(work, leastCosineSquared, {copies, next, &heads[0].x, sharedHeads, directionMask}, size, crowding,
                rivals);
  } else {
    std::uint32_t* spareHeads = work.spareHeads + begin / 2;
    for (std::uint32_t head = threadIdx.x; head < size / 2; head += fishboneThreads) spareHeads[head] = none;
    __syncthreads();
    static_assert(sizeof(FoundConnection) >= 2 * sizeof(std::uint32_t));
    std::uint32_t* spareNext = reinterpret_cast<std::uint32_t*>(work.found) + begin;
    workThrough(work, leastCosineSquared, {mentions, spareNext, spareHeads, size / 2, directionMask}, size, crowding,
                rivals);
  }
}

}  // namespace

void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {tilesFor(work.connectionRoom.rows), fishboneThreads}, nameAndRemoveDoublets, work,
              cuts.fishboneCosineSquared, cuts.automaton.maxPerHit);
}

}  // namespace penstock::tracking::ntuplets
