#pragma once

// What the kernels hand to one another. Much of it is in the order in which atomics arrived, but each result is a
// count, an extreme or a rank by key, so the tracks never depend on that order.

#include "CUDACore/Block.cuh"
#include "Plugins/Pixel/Tracks/Criteria.h"
#include "Plugins/Pixel/Tracks/Cuda/FindTracks.h"

namespace penstock::pixel::tracking {

using gpu::allLanes;
using gpu::warpLanes;
using Atomic64 = unsigned long long;

inline constexpr std::uint32_t none = ~0U;

// On its own cache lines, so that events do not queue for one another's atomics.
struct alignas(128) EventState {
  Atomic64 combinations;
  std::uint32_t connections;
  Outcome outcome;
  bool layerIsBad[layerCount];
  alignas(128) std::uint32_t layerBegin[layerCount + 1];
  std::uint32_t pairTracks[mostLayerPairs];  // a count, and then an offset within the event
};

struct BatchState {
  Atomic64 connections;
  std::uint32_t tripletFits;
  std::uint32_t longerFits;
};

struct alignas(8) HitTag {
  std::int16_t phi;
  std::int16_t size;
  std::uint32_t row;  // in its event
};

// Each event's hits by layer, then by bin of phi. A hit's `place` is its index among its event's.
struct HitsByPhi {
  static constexpr std::uint32_t padding = 16;  // zeros after the batch's `rz`, as searches read in whole steps
  HitRz* rz;
  HitXy* xy;
  HitTag* tags;
  std::uint32_t* binStarts;  // places: phiBins + 1 for each event and layer

  __device__ std::uint32_t* binsOf(std::uint32_t event, std::uint32_t layer) const {
    return binStarts + (std::size_t{event} * layerCount + layer) * (phiBins + 1);
  }
};

// Connection c mentions its inner doublet as number 2c and its outer one as 2c + 1. A doublet is named by the least
// of its mentions, and only that one's DoubletState is used beyond its key.
struct alignas(16) Connection {
  std::uint32_t event;
  std::uint32_t nextOutward;  // of the same inner doublet
  std::uint32_t doublets[2];
};

// In the list of the mentions of doublets that end on one hit.
struct alignas(16) Mention {
  Bone bone;
  std::uint32_t next;
};

struct DoubletState {
  DoubletKey key;
  Atomic64 bestTrack;
  struct alignas(8) Links {
    std::uint32_t firstOutward;  // a connection
    bool removed;
    bool onTrack[3];  // of 3, 4 and 5 hits; only the last two are ever set
  } links;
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

struct alignas(8) FitTask {
  std::uint32_t chain;
  std::uint32_t row;
};

// A layer pair's place in tables that the kernels index by layer.
struct PairIndex {
  std::uint16_t partners[layerCount];            // a bit for each layer that it pairs with
  std::uint8_t between[layerCount][layerCount];  // in either order
  std::uint8_t startColumn[mostLayerPairs];      // counts the pairs that start on one layer
  std::uint8_t startColumns[layerCount];
};

struct Workspace : TrackingPorts {
  PairIndex pairs;
  BatchState* batch;
  EventState* events;
  HitsByPhi sorted;

  // For each hit of the batch.
  std::uint32_t* firstMention;
  Atomic64* bestTrackOfHit;
  std::uint32_t* originTracks;  // a column for each start pair: a count, and then an offset within the pair

  // For each connection, or for each of its two mentions.
  Connection* connections;
  std::uint32_t* offsetInOrigin;  // `none` if it starts no track
  Mention* mentions;
  DoubletState* doublets;

  // For each track.
  Chain* chains;
  ChainGroup* chainGroups;
  FitTask* fitTasks;  // triplets from the front and longer tracks from the back, so that a warp has one kind

  __device__ std::uint32_t& tracksFrom(std::uint32_t startColumn, std::uint32_t hitInBatch) const {
    return originTracks[std::size_t{startColumn} * hits.room + hitInBatch];
  }
};

// The stages, in order.
void sortHits(const Stream& stream, const Workspace& work);
void findConnections(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void findNtuplets(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void fitAndGrade(const Stream& stream, const TrackCuts& cuts, const Workspace& work);

using gpu::laneNumber;

// How many lanes before this one voted yes.
__device__ inline std::uint32_t rankAmong(std::uint32_t votes) { return __popc(votes & ((1U << laneNumber()) - 1)); }

// For a value that all lanes have alike: tells the compiler so, which makes branches on it cheaper.
__device__ inline std::uint32_t uniform(std::uint32_t value) { return __shfl_sync(allLanes, value, 0); }

template <class Count>
__device__ Count inclusiveWarpSum(Count value) {
  for (unsigned distance = 1; distance < warpLanes; distance *= 2) {
    const Count earlier = __shfl_up_sync(allLanes, value, distance);
    if (laneNumber() >= distance) value += earlier;
  }
  return value;
}

// Gives each lane that is among `votes` its own index from `counter`, with one atomic. The whole warp calls it.
template <class Count>
__device__ Count takeIndex(Count* counter, std::uint32_t votes) {
  Count first = 0;
  if (laneNumber() == 0 && votes != 0) first = atomicAdd(counter, static_cast<Count>(__popc(votes)));
  return __shfl_sync(allLanes, first, 0) + rankAmong(votes);
}

}  // namespace penstock::pixel::tracking
