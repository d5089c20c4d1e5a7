#pragma once

// What the kernels hand to one another. Much of it is in the order in which atomics arrived, but each result is a
// count, an extreme or a rank by key, so the tracks never depend on that order.

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"
#include "Plugins/Tracking/Ntuplets/Criteria.h"
#include "Plugins/Tracking/Ntuplets/Cuda/Direction.h"
#include "Plugins/Tracking/Ntuplets/Cuda/FindTracks.h"
#include "Plugins/Tracking/Ntuplets/Score/Contest.h"
#include "Plugins/Tracking/Ntuplets/Score/RoughModule.h"

namespace penstock::tracking::ntuplets {

struct BatchState {
  Atomic64 connections;
  std::uint32_t mentions;
  bool hasShortBone;  // which has no Direction
  Atomic64 fitCounts;
  Atomic64 hopefulCounts;
};

// Each connection mentions its two doublets, as sides 2 n and 2 n + 1. A doublet is named by the least of its sides,
// and only that one's DoubletState is used beyond its key.
struct alignas(16) Connection {
  std::uint16_t event;
  bool isHopeless;            // as a track by itself
  std::uint32_t nextOutward;  // of the same inner doublet, if a connection ends with that
  std::uint32_t doublets[2];
};

// The mentions of the doublets that end in one sector lie together. They are cut into tiles of whole sectors: tile n
// starts with the first sector that begins at or after n times this.
inline constexpr std::uint32_t mentionsPerTile = 704;

// The most that the mentions of so many connections can have.
constexpr std::uint32_t tilesFor(std::uint32_t connections) { return connections / (mentionsPerTile / 2) + 1; }

struct alignas(16) Mention {
  // Among those that end on one hit, it is the same for the same doublet, and rises in doublet order. Never `none`.
  std::uint32_t order;
  std::uint32_t side;
  std::uint32_t outer;  // a row in the batch
  Direction direction;

  // The inner hit has the lower row.
  __device__ static std::uint32_t orderOf(std::uint32_t pair, std::uint32_t inner, std::uint32_t outer) {
    static_assert(mostLayerPairs <= 1U << (32 - hitBits));
    return (pair << hitBits) + (mostHits - 1) - (outer - inner);
  }
  __device__ std::uint32_t inner() const { return outer - ~order % mostHits; }
};

inline constexpr std::uint32_t covarianceEntries = varianceIndex(4) + 1;

struct alignas(16) DoubletState {
  DoubletKey key;
  struct alignas(8) Links {
    std::uint32_t firstOutward;  // a connection
    bool removed;
    bool onTrack[2];  // of 4 and of 5 hits
    std::uint8_t zero;
  } links;

  // Once the tracks have their rows, the links give way to the bids. They are less than any, so need no clearing.
  __device__ Atomic64& bestBid() {
    static_assert(sizeof(Links) == sizeof(Atomic64) && offsetof(Links, zero) == sizeof(Links) - 1 &&
                  leastBid >> 49 != 0);
    return reinterpret_cast<Atomic64&>(links);
  }
};

// A track before it has its row. The chains with one origin (first hit and layer pair) lie together, as their rows
// will.
struct alignas(16) Chain {
  std::uint32_t doublets[mostTrackHits - 1];  // then `none`

  __device__ std::uint32_t hits() const { return doublets[2] == none ? 3 : doublets[3] == none ? 4 : 5; }
};

struct alignas(8) ChainGroup {
  std::uint32_t event;
  std::uint32_t begin;
};

// It has all that a track's first loads would wait for.
struct alignas(32) FitTask {
  HitRows hitRows;  // in the batch
  std::uint32_t chain;
  std::uint32_t row;
  std::uint16_t event;
  std::uint8_t hits;
  bool isExtended;
};

// The places in a list that one launch takes.
struct TaskRange {
  std::uint32_t begin = 0;
  std::uint32_t end = none;
};

// Two lists of the tracks that go on to a step, which keep that step's lanes busy. They share a counter, since atomics
// on one address queue.
struct TaskLists {
  static constexpr std::uint32_t neither = 2;

  FitTask* tasks[2];
  Atomic64* counts;

  // The whole warp calls it, each lane with its own list or `neither`.
  __device__ void add(std::uint32_t list, const FitTask& task) const {
    const std::uint32_t first = __ballot_sync(allLanes, list == 0);
    const std::uint32_t second = __ballot_sync(allLanes, list == 1);
    if ((first | second) == 0) return;
    Atomic64 before = 0;
    if (laneNumber() == 0) before = atomicAdd(counts, static_cast<Atomic64>(__popc(second)) << 32 | __popc(first));
    const std::uint32_t place = countOf(list, __shfl_sync(allLanes, before, 0)) + rankAmong(list == 0 ? first : second);
    if (list != neither) storeWhole((list == 0 ? tasks[0] : tasks[1])[place], task);
  }
  // Calls `work(exists, task)` with whole warps, in any grid. A lane past the end gets its warp's first task.
  // `work` may add to the other list, but not to this one.
  template <class Work>
  __device__ void forEach(std::uint32_t list, TaskRange range, const Work& work) const {
    const std::uint32_t count = min(countOf(list, *counts), range.end);
    const std::uint32_t firstOfWarp = uniform(gpu::firstItem() - laneNumber());
    for (std::uint32_t first = range.begin + firstOfWarp; first < count; first += gpu::itemStep()) {
      const bool exists = first + laneNumber() < count;
      work(exists, readOnly(tasks[list][exists ? first + laneNumber() : first]));
    }
  }

 private:
  __device__ static std::uint32_t countOf(std::uint32_t list, Atomic64 both) {
    return static_cast<std::uint32_t>(list == 0 ? both : both >> 32);
  }
};

enum FitKind : std::uint8_t { Triplets, LongerTracks };
enum GradingStep : std::uint8_t { ScoringHoles, Competing };

struct Workspace : TrackingPorts {
  std::uint32_t pairCount;
  std::uint32_t middleCount;
  BatchState* batch;
  DeviceRings rings;
  Sectors sectors;  // first the number of their mentions, and then where the next one goes

  RoughModule* roughModules;  // only if hopeless triplets are dropped

  // For each event.
  EventTally* events;
  std::uint32_t* pairTracks;  // for each pair: a count, and then an offset within the event

  // For each hit of the batch.
  TrackHit* packedHits;
  std::uint32_t* mentionCounts;  // only for the hits of a tile that may pass the limit
  Atomic64* bestTrackOfHit;
  std::uint32_t* originTracks;  // a column for each start pair: a count, and then an offset within the pair

  // For each connection, or for each of its two mentions.
  FoundConnection* found;  // once they are described, the fishbone may write over them
  Connection* connections;
  std::uint32_t* offsetInOrigin;  // `none` if it starts no track. Until countNtuplets, 0 says that it may
  Mention* mentions;
  DoubletState* doublets;     // by side
  std::uint32_t* spareHeads;  // for tiles that are too large for shared memory

  // For each tile: its first mention.
  std::uint32_t* tileStarts;

  // For each track.
  Chain* chains;
  ChainGroup* chainGroups;
  TaskLists fits;     // by FitKind
  TaskLists hopeful;  // by GradingStep

  // Only in a selection by score: for each event, and for each track.
  CollisionProfile* collisions;
  float* scores;

  __device__ std::uint32_t connectionCount() const {
    const auto count = static_cast<std::uint32_t>(batch->connections);
    return hits.events() == 0 ? 0 : count;
  }
  __device__ Sensors sensors() const {
    const bool hasPatches = patches.address != nullptr;
    return {geometry.data(), static_cast<std::uint32_t>(geometry.size()), layers.data(),
            hasPatches ? patches.data() : nullptr, hasPatches ? static_cast<std::uint32_t>(patches.size()) : 0};
  }
  __device__ FittedTrackView viewOf(const FitTask& track) const {
    return {tracks, track.row, {hits, packedHits}, track.hitRows, track.hits};
  }
  __device__ std::uint32_t& tracksOfPair(std::uint32_t event, std::uint32_t pair) const {
    return pairTracks[event * pairCount + pair];
  }
  __device__ std::uint32_t& tracksFrom(std::uint32_t startColumn, std::uint32_t hitInBatch) const {
    return originTracks[std::size_t{startColumn} * hits.room + hitInBatch];
  }
};

// For a list that usually has a small share of the tracks: a block with no work would still hold its many registers.
inline unsigned blocksForFewTracks(const Workspace& work, unsigned threads) {
  constexpr std::uint32_t leastTracks = 4096;
  return gpu::blocksFor(std::max(work.tracks.room / 4, leastTracks), threads);
}

// The stages, in order. The automaton comes after the first.
void sortHits(const Stream& stream, const Workspace& work);
void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void findNtuplets(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void orderTracks(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void fitAndScore(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void addHoleTerms(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void settleContest(const Stream& stream, const TrackCuts& cuts, const Workspace& work);

}  // namespace penstock::tracking::ntuplets
