#pragma once

#include "Plugins/Pixel/Tracks/Cuda/MiddleLayer.cuh"

namespace penstock::pixel::tracking {

// About one pair of doublets in a hundred is nearly straight. A warp gathers those here, so that all its lanes are busy
// in the exact tests and in storing the connections.
class ConnectionQueue {
 public:
  struct Triplet {
    Partner first;
    std::uint32_t middle;
    Partner last;
  };
  using Storage = Triplet[2 * warpLanes];

  __device__ ConnectionQueue(const MiddleLayer& at, Storage& storage) : at_(at), storage_(storage) {}

  // Each lane among `votes` adds its triplet. This and flush return false if the event has failed.
  __device__ bool push(std::uint32_t votes, bool voted, const Triplet& triplet) {
    if (voted) storage_[size_ + rankAmong(votes)] = triplet;
    size_ += __popc(votes);
    return size_ < warpLanes || flush();
  }

  // Takes up to a warp's worth from the top.
  __device__ bool flush() {
    if (size_ == 0) return true;
    __syncwarp();
    const bool busy = laneNumber() < size_;
    const Triplet triplet = storage_[busy ? size_ - 1 - laneNumber() : 0];
    size_ -= min(size_, warpLanes);
    __syncwarp();

    const ConnectionCuts& cuts = at_.cuts.connections;
    const Point first = pointAt(triplet.first.place());
    const Point middle = pointAt(triplet.middle);
    const Point last = pointAt(triplet.last.place());
    const bool connects = busy && isStraight(cuts.kinkPt, maxKinkAt(cuts, at_.layer), first.rz, middle.rz, last.rz) &&
                          circlePassesBeam(cuts, triplet.first.layer(), first.xy, middle.xy, last.xy);
    const std::uint32_t votes = __ballot_sync(allLanes, connects);
    if (votes == 0) return true;
    const std::uint32_t count = __popc(votes);
    if (!at_.charge(&EventState::connections, count, at_.cuts.limits.connections)) return false;
    const Atomic64 connection = takeIndex(&at_.work.batch->connections, votes);
    if (connects && connection < at_.work.connectionRoom.rows) {
      at_.work.connections[connection] = {at_.event, none, {none, none}};
      mention(2 * connection, at_.pairWith(triplet.first.layer()), first, middle);
      mention(2 * connection + 1, at_.pairWith(triplet.last.layer()), middle, last);
    }
    return true;
  }

 private:
  struct Point {
    std::uint32_t place;
    HitRz rz;
    HitXy xy;
  };

  __device__ Point pointAt(std::uint32_t place) const { return {place, at_.rz(place), at_.xy(place)}; }

  __device__ void mention(std::uint32_t number, const LayerPair& pair, const Point& inner, const Point& outer) const {
    const HitTag innerTag = at_.tag(inner.place);
    const HitTag outerTag = at_.tag(outer.place);
    const std::uint32_t next = atomicExch(&at_.work.firstMention[at_.firstHit + outerTag.row], number);
    const DoubletKey key = DoubletKey::of(pair, innerTag.row, innerTag.phi, outerTag.row, outerTag.phi);
    at_.work.doublets[number] = {key, 0, {none, false, {}}};
    at_.work.mentions[number] = {{inner.xy.x - outer.xy.x, inner.xy.y - outer.xy.y, inner.rz.z - outer.rz.z}, next};
  }

  const MiddleLayer& at_;
  Storage& storage_;
  std::uint32_t size_ = 0;
};

}  // namespace penstock::pixel::tracking
