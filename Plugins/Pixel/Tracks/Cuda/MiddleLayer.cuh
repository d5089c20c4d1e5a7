#pragma once

#include "Plugins/Pixel/Tracks/Cuda/Workspace.cuh"

namespace penstock::pixel::tracking {

// A hit that pairs with a middle hit.
struct Partner {
  static constexpr std::uint32_t layerBits = 4;
  std::uint32_t bits;

  __device__ static Partner of(std::uint32_t place, std::uint32_t layer) { return {(place << layerBits) + layer}; }
  __device__ std::uint32_t place() const { return bits >> layerBits; }
  __device__ std::uint32_t layer() const { return bits % (1U << layerBits); }
};

// The event and the layer from which a block takes its middle hits.
struct MiddleLayer {
  const TrackCuts& cuts;
  const Workspace& work;
  std::uint32_t event;
  std::uint32_t firstHit;
  std::uint32_t layer;

  __device__ const LayerPair& pairWith(std::uint32_t otherLayer) const {
    return cuts.pairs[work.pairs.between[layer][otherLayer]];
  }
  __device__ const HitRz& rz(std::uint32_t place) const { return work.sorted.rz[firstHit + place]; }
  __device__ HitXy xy(std::uint32_t place) const { return work.sorted.xy[firstHit + place]; }
  __device__ HitTag tag(std::uint32_t place) const { return work.sorted.tags[firstHit + place]; }
  __device__ DoubletEnd end(std::uint32_t place) const {
    const HitTag its = tag(place);
    return {rz(place), its.phi, static_cast<float>(its.size)};
  }

  // The whole warp calls these. They fail the event, and return false, if any lane finds it beyond a limit.
  __device__ bool require(bool withinLimit) const {
    if (!withinLimit) work.events[event].outcome = Outcome::TooBusy;
    return __all_sync(allLanes, withinLimit) != 0;
  }
  template <class Count>
  __device__ bool charge(Count EventState::*count, Count amount, std::uint64_t limit) const {
    return require(laneNumber() != 0 || atomicAdd(&(work.events[event].*count), amount) + amount <= limit);
  }
};

}  // namespace penstock::pixel::tracking
