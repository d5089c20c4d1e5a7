#pragma once

// What the automaton's kernels read, and how a warp sees it.

#include "Plugins/Tracking/Automaton/Cuda/Rings.cuh"
#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking {

// On its own cache line, so that events do not queue for one another's atomics. It starts as zeros.
struct alignas(128) EventTally {
  Atomic64 combinations;
  Atomic64 mostPairsOfDoublets;  // which are counted only if that can matter
  std::uint32_t connections;
  Outcome outcome;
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

// Three hits that passed all the automaton's cuts, by their places.
struct alignas(16) FoundConnection {
  std::uint16_t event;
  std::uint16_t middleLayer;  // counts from the automaton's first
  Partner first;
  std::uint32_t middle;
  Partner last;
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
};

// Lists the connections of the events that have not failed, in no order.
void findConnections(const Stream& stream, const DeviceAutomaton& work, std::size_t usualMiddleHits);

// The hits of a ring in the bins that a window in phi touches. It counts from the ring's start, and goes on past the
// end of its last group with its first.
struct RingWindow {
  RingShape ring;
  std::uint32_t begin;
  std::uint32_t end;

  __device__ std::uint32_t turn() const { return (ring.size + warpLanes - 1) / warpLanes * warpLanes; }
  __device__ std::uint32_t inRing(std::uint32_t position) const { return min(position, position - turn()); }
  __device__ std::uint32_t hits() const { return end - begin - (end > ring.size ? turn() - ring.size : 0); }
};

// The event and the layer from which a block takes its middle hits.
struct MiddleHits {
  const DeviceAutomaton& work;
  std::uint32_t event;
  std::uint16_t middleLayer;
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

  __device__ RingWindow window(std::uint32_t layer, const LayerPair& pair, std::int32_t phi) const {
    const std::uint32_t* bins = work.rings.binsOf(event, layer);
    const std::uint32_t firstBin = phiBinOf(phi - pair.maxDeltaPhi);
    const std::uint32_t lastBin = phiBinOf(phi + pair.maxDeltaPhi);
    RingWindow found{work.rings.shapeOf(event, layer), bins[firstBin], bins[lastBin + 1]};
    found.begin -= found.ring.firstPlace;
    found.end += (lastBin < firstBin ? found.turn() : 0) - found.ring.firstPlace;
    return found;
  }

  // Of an inner hit that may be one.
  __device__ bool isDoublet(const LayerPair& pair, const DoubletEnd& inner, const DoubletEnd& outer) const {
    const bool sized =
        pair.barrelToDisk ? sizeFitsSlope(work.cuts, pair, inner, outer) : sizesAgree(pair, inner, outer);
    return pointsAtBeamSpot(work.cuts.maxZ0, pair.maxDeltaR, inner.at, outer.at) &
           bendsLittle(work.cuts, pair, inner, outer) & sized;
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

__device__ inline MiddleHits middleHitsOf(const DeviceAutomaton& work, std::uint32_t event, std::uint32_t number) {
  const MiddleLayer middle = work.middles[number];
  const LayerPair* pairs = work.pairs.data() + uniform(middle.firstInward);
  __builtin_assume(__isGlobal(pairs));  // or its loads would be generic ones, which need more registers
  return {work,
          event,
          static_cast<std::uint16_t>(number - work.firstMiddle),
          work.hits.begin(event),
          pairs,
          uniform(middle.firstOutward - middle.firstInward),
          uniform(middle.end - middle.firstInward),
          middle.maxKink};
}

}  // namespace penstock::tracking
