#pragma once

// The last steps of a warp's search: the exact cuts on three hits that lie nearly on a line in r and z, and the listing
// of those that pass.

#include "Plugins/Tracking/Automaton/Cuda/Doublet.cuh"
#include "Plugins/Tracking/Automaton/Cuda/Links.cuh"
#include "Plugins/Tracking/Automaton/Cuda/WarpStack.cuh"

namespace penstock::tracking {

// The whole warp calls each function. Those that return a bool return false if the event has failed.
class TripletTests {
  struct alignas(8) Entry {
    Doublet outer;
    std::uint32_t first;
  };
  struct Places {
    std::uint32_t first;
    std::uint32_t middle;
    std::uint32_t last;
  };

 public:
  struct Storage {
    WarpStack<Entry>::Storage straight;
    WarpStack<Entry>::Storage prompt;
    WarpStack<Entry>::Storage connected;
  };

  __device__ TripletTests(const MiddleHits& at, std::uint32_t firstMiddle, Storage& storage)
      : at_(at),
        firstMiddle_(firstMiddle),
        straight_(storage.straight),
        prompt_(storage.prompt),
        connected_(storage.connected) {}

  __device__ void add(bool hasOne, std::uint32_t first, Doublet outer) { straight_.push(hasOne, {outer, first}); }

  // After each `add`.
  __device__ bool testFullStacks() {
    if (!straight_.isFull()) return true;
    testCircles<Lanes::All>();
    if (!prompt_.isFull()) return true;
    testDoublets<Lanes::All>();
    return !connected_.isFull() || list<Lanes::All>();
  }

  // The same. Once it `hasAll`, it also works through the stacks that are not full, one after another.
  __device__ bool testDueStacks(bool hasAll) {
    if (straight_.isDue(hasAll)) testCircles<Lanes::Some>();
    if (prompt_.isDue(hasAll && straight_.isEmpty())) testDoublets<Lanes::Some>();
    return !connected_.isDue(hasAll && straight_.isEmpty() && prompt_.isEmpty()) || list<Lanes::Some>();
  }

  __device__ bool isEmpty() const { return straight_.isEmpty() && prompt_.isEmpty() && connected_.isEmpty(); }

 private:
  __device__ Places placesIn(Entry entry) const {
    return {entry.first, entry.outer.middle(firstMiddle_), entry.outer.last(firstMiddle_)};
  }

  __device__ const LayerPair& innerPairOf(Places hits) const { return at_.linkTo(hits.first, 0, at_.inwardLinks).pair; }

  template <Lanes lanes>
  __device__ void testCircles() {
    Entry own{};
    const bool isBusy = straight_.pop<lanes>(own);
    const Places hits = placesIn(own);
    const HitXy across[3] = {at_.xy(hits.first), at_.xy(hits.middle), at_.xy(hits.last)};
    const float maxDistance = readOnly(innerPairOf(hits).maxBeamDistance);
    prompt_.push(isBusy & circlePassesBeam(at_.work.cuts.maxCurvature, maxDistance, across[0], across[1], across[2]),
                 own);
  }

  template <Lanes lanes>
  __device__ void testDoublets() {
    Entry own{};
    const bool isBusy = prompt_.pop<lanes>(own);
    const Places hits = placesIn(own);
    const DoubletEnd first = at_.end(hits.first);
    const DoubletEnd middle = at_.end(hits.middle);
    const HitRz last = at_.rz(hits.last);
    const LayerPair pair = readOnly(innerPairOf(hits));
    connected_.push(isBusy & mayBeInner(pair, first) & isDoublet(at_.work.cuts, pair, first, middle) &
                        isStraight(at_.work.cuts.kinkPt, at_.maxKink, first.at, middle.at, last),
                    own);
  }

  template <Lanes lanes>
  __device__ bool list() {
    const DeviceAutomaton& work = at_.work;
    Entry own{};
    const bool isBusy = connected_.pop<lanes>(own);
    const std::uint32_t count = __popc(__ballot_sync(allLanes, isBusy));
    const Places hits = placesIn(own);
    const RingEnd::Label middle = at_.label(hits.middle);
    const RingEnd::Label last = at_.label(hits.last);
    const LayerPair inner = readOnly(innerPairOf(hits));
    const LayerPair outer = readOnly(at_.linkTo(hits.last, at_.inwardLinks, at_.allLinks).pair);
    const FoundConnection found{at_.label(hits.first).row,
                                middle.row,
                                last.row,
                                static_cast<std::uint16_t>(at_.event),
                                {static_cast<std::uint8_t>(inner.number), static_cast<std::uint8_t>(outer.number)}};
    const std::uint32_t before = laneNumber() == 0 ? atomicAdd(&work.tallies[at_.event].connections, count) : 0;
    Atomic64 index = laneNumber() == 0 ? atomicAdd(work.foundCount, Atomic64{count}) : 0;
    if (work.sectors.counters != nullptr) {
      work.sectors.add(isBusy ? work.sectors.of(at_.event, inner.outer, middle.phi) : none);
      work.sectors.add(isBusy ? work.sectors.of(at_.event, outer.outer, last.phi) : none);
    }
    index = __shfl_sync(allLanes, index, 0) + laneNumber();
    if (isBusy && index < work.foundRoom) storeWhole(work.found[index], found);
    __syncwarp();  // which also tells the compiler that the loops around it are the same in all lanes
    return at_.require(before + count <= work.cuts.maxConnections);
  }

  const MiddleHits& at_;
  std::uint32_t firstMiddle_;
  WarpStack<Entry> straight_;
  WarpStack<Entry> prompt_;  // their circles pass the beam
  WarpStack<Entry> connected_;
};

}  // namespace penstock::tracking
