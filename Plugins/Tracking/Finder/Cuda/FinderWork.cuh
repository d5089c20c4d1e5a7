#pragma once

// What the finder's kernels hand to one another. The lists are in the order in which atomics arrived, but each result
// is a count, an extreme by key or a rank by row, so the tracks never depend on that order.

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"
#include "Plugins/Tracking/Finder/Cuda/FindWholeTracks.h"
#include "Plugins/Tracking/Finder/Follow.h"

namespace penstock::tracking {

// Three hits of an event, by their rows there: a connection, or one of the best that is to be followed.
struct alignas(16) SeedHits {
  std::uint32_t event;
  std::uint32_t first;
  std::uint32_t middle;  // of a seed to be followed: as Candidate::seed
  std::uint32_t last;
};

struct alignas(16) GrownStem {
  Follower::Stem stem;
  std::uint32_t event;
  std::uint32_t seed;
};

// The lengths of one pass's lists, over the batch. Each may be past its room, and the chain is then redone.
struct PassCounts {
  Atomic64 connections;
  Atomic64 seeds;
  Atomic64 stems;
};

// Kept at a track's first hit.
struct alignas(8) TrackHead {
  float score;
  std::uint8_t layers;
  std::uint8_t holes;
  std::uint16_t pass;  // wide enough to leave no padding, which nothing would write
};

struct FinderWork : WholeTrackPorts {
  EventTally* tallies;
  PassCounts* counts;
  DeviceRings rings;

  // For each event.
  std::uint32_t* cellStarts;
  std::uint32_t* freeHits;

  // For each hit of the batch.
  Point* points;
  Spot* spots;
  std::uint32_t* rankInCell;
  std::uint8_t* taken;
  Atomic64* bestSeeds;  // mostSeedsPerHit each, the best first
  Atomic64* bids;
  std::uint32_t* startsTrack;  // 0 or 1
  std::uint32_t* nextOnTrack;
  TrackHead* heads;

  FoundConnection* connections;
  SeedHits* seeds;  // fewer than the connections, so they have the same room
  GrownStem* stems;
  Candidate* candidates;  // one for each stem

  __host__ __device__ std::size_t cellsPerEvent() const { return std::size_t{layers} * layerCells + 1; }
  __device__ std::uint32_t* cellsOf(std::uint32_t event) const { return cellStarts + event * cellsPerEvent(); }
  __device__ std::uint32_t* freeHitsOf(std::uint32_t event) const { return freeHits + event * layers * gridRows; }
  __device__ bool isLive(std::uint32_t event) const {
    return event < hits.events() && tallies[event].outcome == Outcome::Done;
  }

  __device__ Scene sceneOf(std::uint32_t event, std::uint32_t pass) const {
    const std::uint32_t first = hits.begin(event);
    return {*geometry,
            {points + first, taken + first, spots + first, cellsOf(event), freeHitsOf(event), hits.end(event) - first},
            passes.data() + pass};
  }

  // The length of a list, or zero once any room has overflowed. One thread of a kernel also makes the claim.
  __device__ std::uint32_t claimed(const DeviceRoom& room, Atomic64 length) const {
    if (gpu::firstItem() == 0) room.claim(length);
    return length > room.rows || hits.events() == 0 ? 0 : static_cast<std::uint32_t>(length);
  }

  // Blocks in x that cover an event of the usual size, and one row of them for each event.
  gpu::Shape overHits(const Stream& stream) const {
    constexpr unsigned threads = 256;
    return {dim3(gpu::blocksFor(hits.room / stream.maxEvents(), 2 * threads), stream.maxEvents()), threads};
  }
};

// For the threads of a warp that are here together: appends to a list with one atomic.
__device__ inline Atomic64 appendTo(Atomic64* length) {
  const std::uint32_t together = __activemask();
  const std::uint32_t leader = __ffs(together) - 1;
  Atomic64 first = 0;
  if (laneNumber() == leader) first = atomicAdd(length, static_cast<Atomic64>(__popc(together)));
  return __shfl_sync(together, first, leader) + rankAmong(together);
}

// The stages. The three in the middle make one pass.
void fillGrid(const Stream& stream, const FinderWork& work);
void findSeeds(Stream& stream, const FinderWork& work, const Pass& pass, std::uint32_t number);
void followSeeds(const Stream& stream, const FinderWork& work, std::uint32_t number);
void resolveCandidates(const Stream& stream, const FinderWork& work, const Pass& pass, std::uint32_t number);
void writeWholeTracks(Stream& stream, const FinderWork& work);

}  // namespace penstock::tracking
