#pragma once

// What the automaton's kernel reads, and how a warp sees it.

#include "Plugins/Tracking/Automaton/Cuda/Rings.cuh"
#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking {

// On its own cache line, so that events do not queue for one another's atomics. It starts as zeros.
struct alignas(128) EventTally {
  Atomic64 combinations;
  std::uint32_t connections;
  Outcome outcome;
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
};

// A hit that pairs with a middle hit, and which of the middle layer's pairs they are.
struct Partner {
  std::uint32_t bits;

  __device__ static Partner of(std::uint32_t place, std::uint32_t pair) {
    return {place * MiddleLayer::mostPairs + pair};
  }
  __device__ std::uint32_t place() const { return bits / MiddleLayer::mostPairs; }
  __device__ std::uint32_t pair() const { return bits % MiddleLayer::mostPairs; }
};

// The event and the layer from which a block takes its middle hits.
struct MiddleHits {
  const DeviceAutomaton& work;
  std::uint32_t event;
  std::uint32_t firstHit;
  const LayerPair* pairs;  // the inward ones first
  std::uint32_t inwardPairs;
  std::uint32_t allPairs;
  float maxKink;

  __device__ const HitRz& rz(std::uint32_t place) const { return work.rings.rz[firstHit + place]; }
  __device__ HitXy xy(std::uint32_t place) const { return work.rings.xy[firstHit + place]; }
  __device__ HitTag tag(std::uint32_t place) const { return work.rings.tags[firstHit + place]; }
  __device__ DoubletEnd end(std::uint32_t place) const {
    const HitTag its = tag(place);
    return {rz(place), its.phi, static_cast<float>(its.size)};
  }

  // The whole warp calls these. They fail the event, and return false, if any lane finds it beyond a limit.
  __device__ bool require(bool withinLimit) const {
    if (!withinLimit) work.tallies[event].outcome = Outcome::TooBusy;
    return __all_sync(allLanes, withinLimit) != 0;
  }
  template <class Count>
  __device__ bool charge(Count EventTally::*count, Count amount, std::uint64_t limit) const {
    return require(laneNumber() != 0 || atomicAdd(&(work.tallies[event].*count), amount) + amount <= limit);
  }
};

// Three hits that passed all the automaton's cuts.
struct DeviceTriplet {
  struct Hit {
    std::uint32_t place;
    HitRz rz;
    HitXy xy;
  };
  Hit first;
  Hit middle;
  Hit last;
  const LayerPair& inner;
  const LayerPair& outer;
};

}  // namespace penstock::tracking
