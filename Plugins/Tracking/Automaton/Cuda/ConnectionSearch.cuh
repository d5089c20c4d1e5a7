#pragma once

// One warp's search for the connections through some middle hits. It finds their outer doublets, extends each inwards
// as a line in r and z, and looks up the hits near that line. So no doublet is stored, and few inner ones are even
// formed. Most candidates fail each test, so the survivors wait on a stack until they fill the warp for the next.

#include "Plugins/Tracking/Automaton/Cuda/Limits.cuh"
#include "Plugins/Tracking/Automaton/Cuda/WarpStack.cuh"

namespace penstock::tracking {

// Holds all hits further out that pass pointsAtBeamSpot with this one.
__device__ inline Band bandFromBeamSpot(float maxZ0, HitRz inner) {
  if (!(inner.r > shortestLength)) return {0, 0, INFINITY, 0};
  const float perR = roughInverse(inner.r);
  return {inner.z * perR, 0, fmaf(searchRounding, fabsf(inner.z) + maxZ0, maxZ0) * perR, -maxZ0};
}

// Holds all hits, at most `mostBack` further in and at `leastR` or more, that pass isStraight with these two. With a
// and b the two steps in r, k the cut on the kink and c the doublet's length over b, such a hit misses the line in z by
// a d with d b <= k (a + b) (c (a + b) + d).
__device__ inline Band bandBehind(float kink, HitRz middle, HitRz last, float mostBack, float leastR) {
  const float ahead = last.r - middle.r;
  const float span = ahead + mostBack;
  const float slope = (last.z - middle.z) * roughInverse(ahead);
  const float stretch = roughRoot(fmaf(slope, slope, 1));
  const float play = kink * span;
  const float rounding = searchRounding * fmaf(stretch, middle.r, fabsf(middle.z));
  const float miss = fmaf(span * fmaf(play, stretch, rounding), roughInverse(ahead - play), rounding);
  if (!(ahead > fmaxf(2 * play, shortestLength))) return {0, 0, INFINITY, 0};
  return {slope, fmaf(-slope, middle.r, middle.z), miss * roughInverse(leastR), 0};
}

// The whole warp calls each function. Those that return a bool return false if the event has failed.
template <class List>
class ConnectionSearch {
  struct alignas(8) Doublet {
    std::uint32_t middle;
    Partner last;
  };
  // A bit for each hit of a group, which starts at `first`.
  struct alignas(16) Suspects {
    Doublet outer;
    Partner first;
    std::uint32_t bits;
  };
  struct alignas(16) Triplet {
    Doublet outer;
    Partner first;
  };
  // The lane that has the middle hit, above the outer hit's place.
  static constexpr unsigned placeBits = 24;
  using OuterHits = WarpStack<std::uint32_t, 8>;

 public:
  struct Storage {
    typename OuterHits::Storage outerHits;
    typename WarpStack<Doublet>::Storage doublets;
    typename WarpStack<Suspects>::Storage suspects;
    typename WarpStack<Triplet>::Storage straight;
  };

  __device__ ConnectionSearch(const MiddleHits& at, const List& list, Storage& storage)
      : at_(at),
        list_(list),
        outerHits_(storage.outerHits),
        doublets_(storage.doublets),
        suspects_(storage.suspects),
        straight_(storage.straight) {}

  // A middle hit for each lane, from `begin` up to `end`.
  __device__ bool add(std::uint32_t begin, std::uint32_t end) {
    const bool exists = begin + laneNumber() < end;
    const DoubletEnd middle = at_.end(exists ? begin + laneNumber() : begin);
    const Sides windows = exists ? hitsInWindows(at_, middle.phi) : Sides{0, 0};
    if (!admitMiddleHits(at_, middle, windows)) return false;

    const Band band = bandFromBeamSpot(at_.work.cuts.maxZ0, middle.at);
    std::uint32_t outerHits = 0;
    for (std::uint32_t number = at_.inwardPairs; number < at_.allPairs; ++number) {
      const LayerPair& pair = at_.pairs[number];
      GroupWalk walk(at_, at_.window(pair.outer, pair, middle.phi), windows.inner > 0 && mayBeInner(pair, middle));
      std::uint32_t bits = 0;
      for (bool goesOn = true; goesOn || !outerHits_.isEmpty();) {
        if (!goesOn || outerHits_.isFull()) {
          testOuterHits(begin, number);
          if (doublets_.isFull() && !extendDoublets()) return false;
        } else if (__any_sync(allLanes, bits != 0)) {
          outerHits_.pushSome(bits, laneNumber() << placeBits | walk.firstPlace());
        } else if ((goesOn = walk.next())) {
          outerHits += __popc(bits = walk.hitsNear(band));
        }
      }
    }
    const Atomic64 mostPairs = gpu::sumOverLanes(Atomic64{windows.inner} * outerHits);
    if (laneNumber() == 0) atomicAdd(&at_.work.tallies[at_.event].mostPairsOfDoublets, mostPairs);
    return true;
  }

  __device__ bool finish() {
    if (!doublets_.isEmpty() && !extendDoublets()) return false;
    while (!suspects_.isEmpty() || !straight_.isEmpty()) {
      if (!suspects_.isEmpty()) testSuspects();
      if ((straight_.isFull() || (suspects_.isEmpty() && !straight_.isEmpty())) && !connect()) return false;
    }
    return true;
  }

 private:
  // Through the groups of each lane's window.
  class GroupWalk {
   public:
    __device__ GroupWalk(const MiddleHits& at, const RingWindow& window, bool isWanted)
        : groups_(at.work.rings.groups),
          window_(window),
          position_(window.begin - window.begin % warpLanes - warpLanes),
          left_(isWanted && window.end > window.begin ? window.end - position_ : 0),
          allowed_(allLanes << window.begin % warpLanes) {}

    // False when no lane has another.
    __device__ bool next() {
      position_ = window_.inRing(position_ + warpLanes);
      left_ -= warpLanes;
      return __any_sync(allLanes, left_ > 0) != 0;
    }

    __device__ std::uint32_t firstPlace() const { return window_.ring.firstPlace + position_; }

    // Once for each group.
    __device__ std::uint32_t hitsNear(const Band& band) {
      std::uint32_t bits = 0;
      if (left_ > 0) {
        bits = groups_[window_.ring.firstGroup + position_ / warpLanes].hitsNear(band) & allowed_ &
               __funnelshift_lc(allLanes, 0, left_);
      }
      allowed_ = allLanes;
      return bits;
    }

   private:
    const HitGroup* groups_;
    RingWindow window_;
    std::uint32_t position_;
    std::int32_t left_;
    std::uint32_t allowed_;
  };

  __device__ void testOuterHits(std::uint32_t firstMiddle, std::uint32_t pair) {
    std::uint32_t entry = 0;
    const bool isBusy = outerHits_.pop(entry);
    const std::uint32_t middle = firstMiddle + (entry >> placeBits);
    const std::uint32_t last = entry % (1U << placeBits);
    doublets_.push(isBusy & at_.isDoublet(at_.pairs[pair], at_.end(middle), at_.end(last)),
                   {middle, Partner::of(last, pair)});
  }

  __device__ bool extendDoublets() {
    Doublet doublet{};
    const bool isBusy = doublets_.pop(doublet);
    const float kink = fmaf(at_.maxKink * roughInverse(at_.work.cuts.kinkPt), 1.001F, searchRounding);
    for (std::uint32_t number = 0; number < at_.inwardPairs; ++number) {
      const LayerPair& pair = at_.pairs[number];
      const DoubletEnd middle = at_.end(doublet.middle);
      const RingWindow window = at_.window(pair.inner, pair, middle.phi);
      const float mostBack = fminf(middle.at.r - window.ring.leastR, pair.maxDeltaR);
      const Band band = bandBehind(kink, middle.at, at_.rz(doublet.last.place()), mostBack, window.ring.leastR);
      for (GroupWalk walk(at_, window, isBusy & (mostBack >= 0)); walk.next();) {
        const std::uint32_t bits = walk.hitsNear(band);
        suspects_.push(bits != 0, {doublet, Partner::of(walk.firstPlace(), number), bits});
        while (suspects_.isFull()) {
          testSuspects();
          if (straight_.isFull() && !connect()) return false;
        }
      }
    }
    return true;
  }

  // One of each lane's. The others go back.
  __device__ void testSuspects() {
    Suspects own{};
    const bool isBusy = suspects_.pop(own);
    const std::uint32_t bit = highestBit(own.bits);
    const Partner first{own.first.bits + bit * MiddleLayer::mostPairs};
    own.bits = withoutBit(own.bits, bit);
    suspects_.push(isBusy & (own.bits != 0), own);
    straight_.push(isBusy & isStraight(at_.work.cuts.kinkPt, at_.maxKink, at_.rz(first.place()),
                                       at_.rz(own.outer.middle), at_.rz(own.outer.last.place())),
                   {own.outer, first});
  }

  __device__ bool connect() {
    Triplet own{};
    const bool isBusy = straight_.pop(own);
    const AutomatonCuts& cuts = at_.work.cuts;
    const DeviceTriplet hits{hitAt(own.first.place()), hitAt(own.outer.middle), hitAt(own.outer.last.place()),
                             at_.pairs[own.first.pair()], at_.pairs[own.outer.last.pair()]};
    const DoubletEnd first = at_.end(hits.first.place);
    const bool connects =
        isBusy & mayBeInner(hits.inner, first) & at_.isDoublet(hits.inner, first, at_.end(hits.middle.place)) &
        circlePassesBeam(cuts.maxCurvature, hits.inner.maxBeamDistance, hits.first.xy, hits.middle.xy, hits.last.xy);
    const std::uint32_t votes = __ballot_sync(allLanes, connects);
    if (votes == 0) return true;
    const std::uint32_t count = __popc(votes);
    if (!at_.charge(&EventTally::connections, count, cuts.maxConnections)) return false;
    const Atomic64 index = takeIndex(list_.length, votes);
    if (connects && index < list_.room) list_.store(at_, index, hits);
    return true;
  }

  __device__ DeviceTriplet::Hit hitAt(std::uint32_t place) const { return {place, at_.rz(place), at_.xy(place)}; }

  const MiddleHits& at_;
  const List& list_;
  OuterHits outerHits_;
  WarpStack<Doublet> doublets_;
  WarpStack<Suspects> suspects_;
  WarpStack<Triplet> straight_;
};

}  // namespace penstock::tracking
