#pragma once

// What the automaton's kernels read and write.

#include "Plugins/Tracking/Automaton/Cuda/Rings.cuh"
#include "Plugins/Tracking/Automaton/Cuda/Sectors.cuh"

namespace penstock::tracking {

// On its own cache line, so that events do not queue for one another's atomics. It starts as zeros.
struct alignas(128) EventTally {
  Atomic64 combinations;
  Atomic64 mostPairsOfDoublets;  // which are counted only if that can matter
  std::uint32_t connections;
  Outcome outcome;
};

// Three hits that passed all the automaton's cuts, by their rows in the batch.
struct alignas(16) FoundConnection {
  std::uint32_t first;
  std::uint32_t middle;
  std::uint32_t last;
  std::uint16_t event;
  std::uint8_t pairs[2];  // their numbers, for an automaton that has at most 256
};

struct DeviceAutomaton {
  AutomatonCuts cuts;
  DeviceTable<MiddleLayer> middles;
  std::uint32_t firstMiddle;
  std::uint32_t endMiddle;
  DeviceTable<LayerPair> pairs;
  DeviceRows hits;
  DeviceRings rings;
  EventTally* tallies;
  FoundConnection* found;
  std::uint32_t foundRoom;
  Atomic64* foundCount;  // it starts at zero, and may pass the room
  // Its counters are null, or start at zero. Each connection adds one for its middle hit and one for its last.
  Sectors sectors{};
};

// Lists the connections of the events that have not failed, in no order. Its middle layers have `pairs` in all.
void findConnections(Stream& stream, const DeviceAutomaton& automaton, std::uint32_t pairs,
                     std::size_t usualMiddleHits);

}  // namespace penstock::tracking
