#pragma once

// One warp's search for the connections through some middle hits. It finds their outer doublets, extends each inwards
// as a line in r and z, and looks up the hits near that line. So no doublet is stored, and few inner ones are even
// formed. Most candidates fail each test, so the survivors wait on a stack until they fill the warp for the next.

#include "Plugins/Tracking/Automaton/Cuda/Limits.cuh"
#include "Plugins/Tracking/Automaton/Cuda/WarpStack.cuh"

namespace penstock::tracking {

// Holds all hits further out that pass pointsAtBeamSpot with this one.
__device__ inline Fan fanFromBeamSpot(float maxZ0, HitRz inner) {
  if (!(inner.r > shortestLength)) return {0, INFINITY, 0};
  const float perR = roughInverse(inner.r);
  return {inner.z * perR, fmaf(searchRounding, fabsf(inner.z) + maxZ0, maxZ0) * perR, maxZ0};
}

// Holds all hits, at most `mostBack` further in and at `leastR` or more, that pass isStraight with these two. With a
// and b the two steps in r, k the cut on the kink and c the doublet's length over b, such a hit misses the line in z by
// a d with d b <= k (a + b) (c (a + b) + d).
__device__ inline LineBand bandBehind(float kink, HitRz middle, HitRz last, float mostBack, float leastR) {
  const float ahead = last.r - middle.r;
  const float span = ahead + mostBack;
  const float slope = (last.z - middle.z) * roughInverse(ahead);
  const float stretch = roughRoot(fmaf(slope, slope, 1));
  const float play = kink * span;
  const float rounding = searchRounding * fmaf(stretch, middle.r, fabsf(middle.z));
  const float miss = fmaf(span * fmaf(play, stretch, rounding), roughInverse(ahead - play), rounding);
  if (!(ahead > fmaxf(2 * play, shortestLength))) return {0, 0, INFINITY};
  return {slope, fmaf(-slope, middle.r, middle.z), miss * roughInverse(leastR)};
}

// True for all that pass isStraight. It has the same area, and needs no exact root.
__device__ inline bool mayBeStraight(float kink, HitRz first, HitRz middle, HitRz last) {
  const float deltaR = last.r - first.r;
  const float deltaZ = last.z - first.z;
  const float most = kink * fabsf(deltaR) * roughRoot(fmaf(deltaR, deltaR, deltaZ * deltaZ));
  return fabsf(areaOf(first, middle, last)) <= most + searchRounding;
}

// Through the groups of each lane's window. The whole warp calls each function.
class GroupWalk {
 public:
  __device__ GroupWalk(const MiddleHits& at, const RingWindow& window, bool isWanted)
      : groups_(at.work.rings.groups + window.ring.firstGroup),
        firstPlace_(window.ring.firstPlace),
        groupCount_(window.turn() / warpLanes),
        group_(window.begin / warpLanes - 1),
        left_(isWanted && window.end > window.begin ? window.end - group_ * warpLanes : 0),
        allowed_(allLanes << window.begin % warpLanes) {}

  // False when no lane has another.
  __device__ bool next() {
    group_ = min(group_ + 1, group_ + 1 - groupCount_);
    left_ = max(left_ - std::int32_t{warpLanes}, 0);
    return __any_sync(allLanes, left_ > 0) != 0;
  }

  __device__ std::uint32_t firstPlace() const { return firstPlace_ + group_ * warpLanes; }

  // Once for each group.
  template <class Region>
  __device__ std::uint32_t hitsIn(const Region& region) {
    const std::uint32_t inWindow = allowed_ & __funnelshift_lc(allLanes, 0, left_);
    allowed_ = allLanes;
    return groups_[group_].hitsIn(region) & inWindow;
  }

 private:
  const HitGroup* groups_;
  std::uint32_t firstPlace_;
  std::uint32_t groupCount_;
  std::uint32_t group_;
  std::int32_t left_;
  std::uint32_t allowed_;
};

// The whole warp calls each function. Those that return a bool return false if the event has failed.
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
  struct Triplet {
    Partner first;
    std::uint32_t middle;
    Partner last;
  };
  // The lane that has the middle hit, above the outer hit's place.
  static constexpr unsigned placeBits = 24;
  using OuterHits = WarpStack<std::uint32_t, 8>;

 public:
  struct Storage {
    OuterHits::Storage outerHits;
    WarpStack<Doublet>::Storage doublets;
    WarpStack<Suspects>::Storage suspects;
    WarpStack<Triplet>::Storage straight;
    WarpStack<Triplet>::Storage prompt;
  };

  __device__ ConnectionSearch(const MiddleHits& at, Storage& storage)
      : at_(at),
        kink_(fmaf(at.maxKink * roughInverse(at.work.cuts.kinkPt), 1.001F, searchRounding)),
        outerHits_(storage.outerHits),
        doublets_(storage.doublets),
        suspects_(storage.suspects),
        straight_(storage.straight),
        prompt_(storage.prompt) {}

  // A middle hit for each lane, from `begin` up to `end`.
  __device__ bool run(std::uint32_t begin, std::uint32_t end) {
    const bool exists = begin + laneNumber() < end;
    const DoubletEnd middle = at_.end(exists ? begin + laneNumber() : begin);
    const Sides windows = exists ? hitsInWindows(at_, middle.phi) : Sides{0, 0};
    if (!admitMiddleHits(at_, middle, windows)) return false;

    const Fan fan = fanFromBeamSpot(at_.work.cuts.maxZ0, middle.at);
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
          outerHits += __popc(bits = walk.hitsIn(fan));
        }
      }
    }
    const Atomic64 mostPairs = gpu::sumOverLanes(Atomic64{windows.inner} * outerHits);
    if (laneNumber() == 0) atomicAdd(&at_.work.tallies[at_.event].mostPairsOfDoublets, mostPairs);
    __syncwarp();
    return finish();
  }

 private:
  __device__ bool finish() {
    if (!doublets_.isEmpty() && !extendDoublets()) return false;
    // Each stack is emptied only when those before it are.
    while (!suspects_.isEmpty() || !straight_.isEmpty() || !prompt_.isEmpty()) {
      if (!suspects_.isEmpty()) testSuspects();
      if (suspects_.isEmpty() ? !straight_.isEmpty() : straight_.isFull()) testCircles();
      const bool isLast = suspects_.isEmpty() && straight_.isEmpty();
      if ((isLast ? !prompt_.isEmpty() : prompt_.isFull()) && !connect()) return false;
    }
    return true;
  }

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
    for (std::uint32_t number = 0; number < at_.inwardPairs; ++number) {
      const LayerPair& pair = at_.pairs[number];
      const DoubletEnd middle = at_.end(doublet.middle);
      const RingWindow window = at_.window(pair.inner, pair, middle.phi);
      const float mostBack = fminf(middle.at.r - window.ring.leastR, pair.maxDeltaR);
      const LineBand band = bandBehind(kink_, middle.at, at_.rz(doublet.last.place()), mostBack, window.ring.leastR);
      for (GroupWalk walk(at_, window, isBusy & (mostBack >= 0)); walk.next();) {
        const std::uint32_t bits = walk.hitsIn(band);
        suspects_.push(bits != 0, {doublet, Partner::of(walk.firstPlace(), number), bits});
        while (suspects_.isFull()) {
          testSuspects();
          if (!straight_.isFull()) continue;
          testCircles();
          if (prompt_.isFull() && !connect()) return false;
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
    straight_.push(
        isBusy & mayBeStraight(kink_, at_.rz(first.place()), at_.rz(own.outer.middle), at_.rz(own.outer.last.place())),
        {first, own.outer.middle, own.outer.last});
  }

  __device__ void testCircles() {
    Triplet own{};
    const bool isBusy = straight_.pop(own);
    prompt_.push(isBusy & circlePassesBeam(at_.work.cuts.maxCurvature, at_.pairs[own.first.pair()].maxBeamDistance,
                                           at_.xy(own.first.place()), at_.xy(own.middle), at_.xy(own.last.place())),
                 own);
  }

  __device__ bool connect() {
    Triplet own{};
    const bool isBusy = prompt_.pop(own);
    const AutomatonCuts& cuts = at_.work.cuts;
    const LayerPair& pair = at_.pairs[own.first.pair()];
    const DoubletEnd first = at_.end(own.first.place());
    const DoubletEnd middle = at_.end(own.middle);
    const bool connects = isBusy & mayBeInner(pair, first) & at_.isDoublet(pair, first, middle) &
                          isStraight(cuts.kinkPt, at_.maxKink, first.at, middle.at, at_.rz(own.last.place()));
    const std::uint32_t votes = __ballot_sync(allLanes, connects);
    if (votes == 0) return true;
    const std::uint32_t count = __popc(votes);
    if (!at_.charge(&EventTally::connections, count, cuts.maxConnections)) return false;
    const Atomic64 index = takeIndex(at_.work.foundCount, votes);
    if (connects && index < at_.work.foundRoom) {
      at_.work.found[index] = {static_cast<std::uint16_t>(at_.event), at_.middleLayer, own.first, own.middle, own.last};
    }
    __syncwarp();  // which also tells the compiler that the loops around it are the same in all lanes
    return true;
  }

  const MiddleHits& at_;
  float kink_;  // a little more than the cut
  OuterHits outerHits_;
  WarpStack<Doublet> doublets_;
  WarpStack<Suspects> suspects_;
  WarpStack<Triplet> straight_;
  WarpStack<Triplet> prompt_;  // their circles pass the beam
};

}  // namespace penstock::tracking
