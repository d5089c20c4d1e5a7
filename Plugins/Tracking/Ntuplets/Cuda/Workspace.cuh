#pragma once

// What the kernels hand to one another. Much of it is in the order in which atomics arrived, but each result is a
// count, an extreme or a rank by key, so the tracks never depend on that order.

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"
#include "Plugins/Tracking/Ntuplets/Criteria.h"
#include "Plugins/Tracking/Ntuplets/Cuda/FindTracks.h"
#include "Plugins/Tracking/Ntuplets/Score/Score.h"

namespace penstock::tracking::ntuplets {

// The steps after the fit. Each has a list of the tracks that have come so far, which keeps its lanes busy.
enum GradingStep : std::uint8_t { ScoringClusters, ScoringHoles, Competing, GradingSteps };

struct BatchState {
  Atomic64 connections;
  std::uint32_t mentions;
  std::uint32_t tripletFits;
  std::uint32_t longerFits;
  std::uint32_t hopeful[GradingSteps];
};

// Each connection mentions its two doublets, and the mentions of those that end on one hit lie together. A doublet is
// named by the least of its mentions, and only that one's DoubletState is used beyond its key.
struct alignas(16) Connection {
  std::uint32_t event;
  std::uint32_t nextOutward;  // of the same inner doublet
  std::uint32_t doublets[2];
};

struct alignas(8) MentionsOfHit {
  std::uint32_t first;
  std::uint32_t count;
};

struct alignas(16) Mention {
  Bone bone;
  std::uint32_t innerModule;
};

struct alignas(16) MentionSource {
  MentionsOfHit among;
  std::uint32_t event;
  std::uint32_t side;  // twice its connection, plus one for the outer doublet
};

inline constexpr std::uint32_t steepnessAtOnce = 4;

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

// It has all that a track's first loads would wait for.
struct alignas(16) FitTask {
  std::uint32_t chain;
  std::uint32_t row;
  std::uint32_t firstHit;  // of its event
  std::uint16_t event;
  std::uint8_t hits;
  bool isExtended;
};

struct Workspace : TrackingPorts {
  std::uint32_t pairCount;
  std::uint32_t middleCount;
  BatchState* batch;
  DeviceRings rings;

  // For each event.
  EventTally* events;
  std::uint32_t* pairTracks;  // for each pair: a count, and then an offset within the event

  // For each hit of the batch.
  MentionsOfHit* mentionsOfHit;  // by place
  Atomic64* bestTrackOfHit;
  std::uint32_t* originTracks;  // a column for each start pair: a count, and then an offset within the pair

  // For each connection, or for each of its two mentions.
  FoundConnection* found;
  Connection* connections;
  std::uint32_t* offsetInOrigin;  // `none` if it starts no track
  std::uint32_t* sides;
  Mention* mentions;
  MentionSource* sources;
  float* steepness;  // a first test of whether two are parallel
  DoubletState* doublets;

  // For each track.
  Chain* chains;
  ChainGroup* chainGroups;
  FitTask* fitTasks;  // triplets from the front and longer tracks from the back, so that a warp has one kind
  FitTask* hopeful[GradingSteps];

  // Only in a selection by score: for each event, and for each track.
  CollisionProfile* collisions;
  float* scores;

  __device__ bool hasConnection(std::uint32_t number) const {
    return hits.events() != 0 && number < batch->connections;
  }
  __device__ std::uint32_t& tracksOfPair(std::uint32_t event, std::uint32_t pair) const {
    return pairTracks[event * pairCount + pair];
  }
  __device__ std::uint32_t& tracksFrom(std::uint32_t startColumn, std::uint32_t hitInBatch) const {
    return originTracks[std::size_t{startColumn} * hits.room + hitInBatch];
  }
};

// The stages, in order. The automaton comes after the first.
void sortHits(const Stream& stream, const Workspace& work);
void listMentions(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void findNtuplets(const Stream& stream, const TrackCuts& cuts, const Workspace& work);
void fitAndGrade(const Stream& stream, const TrackCuts& cuts, const Workspace& work);

}  // namespace penstock::tracking::ntuplets
