#pragma once

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"

namespace penstock::tracking {

struct StraightTriplet {
  Partner first;
  std::uint32_t middle;
  Partner last;
};
using QueueStorage = StraightTriplet[2 * warpLanes];

// About one pair of doublets in a hundred is nearly straight. A warp gathers those here, so that all its lanes are busy
// in the exact tests and in storing the connections.
template <class List>
class ConnectionQueue {
 public:
  __device__ ConnectionQueue(const MiddleHits& at, const List& list, QueueStorage& storage)
      : at_(at), list_(list), storage_(storage) {}

  // Each lane among `votes` adds its triplet. This and flush return false if the event has failed.
  __device__ bool push(std::uint32_t votes, bool voted, const StraightTriplet& triplet) {
    if (voted) storage_[size_ + rankAmong(votes)] = triplet;
    size_ += __popc(votes);
    return size_ < warpLanes || flush();
  }

  // Takes up to a warp's worth from the top.
  __device__ bool flush() {
    if (size_ == 0) return true;
    __syncwarp();
    const bool busy = laneNumber() < size_;
    const StraightTriplet triplet = storage_[busy ? size_ - 1 - laneNumber() : 0];
    size_ -= min(size_, warpLanes);
    __syncwarp();

    const AutomatonCuts& cuts = at_.work.cuts;
    const DeviceTriplet hits{hitAt(triplet.first.place()), hitAt(triplet.middle), hitAt(triplet.last.place()),
                             at_.pairs[triplet.first.pair()], at_.pairs[triplet.last.pair()]};
    const bool connects =
        busy && isStraight(cuts.kinkPt, at_.maxKink, hits.first.rz, hits.middle.rz, hits.last.rz) &&
        circlePassesBeam(cuts.maxCurvature, hits.inner.maxBeamDistance, hits.first.xy, hits.middle.xy, hits.last.xy);
    const std::uint32_t votes = __ballot_sync(allLanes, connects);
    if (votes == 0) return true;
    const std::uint32_t count = __popc(votes);
    if (!at_.charge(&EventTally::connections, count, cuts.maxConnections)) return false;
    const Atomic64 index = takeIndex(list_.length, votes);
    if (connects && index < list_.room) list_.store(at_, index, hits);
    return true;
  }

 private:
  __device__ DeviceTriplet::Hit hitAt(std::uint32_t place) const { return {place, at_.rz(place), at_.xy(place)}; }

  const MiddleHits& at_;
  const List& list_;
  QueueStorage& storage_;
  std::uint32_t size_ = 0;
};

}  // namespace penstock::tracking
