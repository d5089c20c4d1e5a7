#pragma once

// One warp's search for the connections through some middle hits. It finds their outer doublets, extends each inwards
// as a line in r and z and as a circle, and looks up the hits near both. So no doublet is stored, and few inner ones
// are even formed. Most candidates fail each test, so the survivors wait on a stack until they fill the warp for the
// next.

#include "Plugins/Tracking/Automaton/Cuda/Limits.cuh"
#include "Plugins/Tracking/Automaton/Cuda/TripletTests.cuh"

namespace penstock::tracking {

// Holds all hits further out that pass pointsAtBeamSpot with this one.
__device__ inline Fan fanFromBeamSpot(float maxZ0, HitRz inner) {
  if (!(inner.r > shortestLength)) return {0, INFINITY, 0};
  const float perR = roughInverse(inner.r);
  return {inner.z * perR, fmaf(searchRounding, fabsf(inner.z) + maxZ0, maxZ0) * perR, maxZ0};
}

// A doublet as a line in r and z.
class OuterLine {
 public:
  __device__ OuterLine(float kink, HitRz middle, HitRz last) : kink_(kink), ahead_(last.r - middle.r) {
    slope_ = ahead_ > shortestLength ? (last.z - middle.z) * roughInverse(ahead_) : 0;
    offset_ = fmaf(-slope_, middle.r, middle.z);
    const float stretch = roughRoot(fmaf(slope_, slope_, 1));
    kinkInZ_ = ahead_ > shortestLength ? kink * stretch : INFINITY;
    rounding_ = searchRounding * fmaf(stretch, middle.r, fabsf(middle.z));
  }

  // Holds all hits at `leastR` or more that pass isStraight with these two; `span` reaches from there to the last. With
  // a and b the two steps in r, k the cut on the kink and c the doublet's length over b, such a hit misses the line in
  // z by a d with d b <= k (a + b) (c (a + b) + d).
  __device__ LineBand bandBehind(float leastR, float span) const {
    const float play = kink_ * span;
    const float miss = fmaf(span * fmaf(span, kinkInZ_, rounding_), roughInverse(ahead_ - play), rounding_);
    return {slope_, offset_, ahead_ > 2 * play ? miss * roughInverse(leastR) : INFINITY};
  }

 private:
  float kink_;
  float ahead_;
  float slope_;
  float offset_;
  float kinkInZ_;
  float rounding_;
};

// True for all that pass isStraight. It has the same area, and needs no exact root.
__device__ inline bool mayBeStraight(float kink, HitRz first, HitRz middle, HitRz last) {
  const float deltaR = last.r - first.r;
  const float deltaZ = last.z - first.z;
  const float most = kink * fabsf(deltaR) * roughRoot(fmaf(deltaR, deltaR, deltaZ * deltaZ));
  return fabsf(areaOf(first, middle, last)) <= most + searchRounding;
}

// The whole warp calls each function. Those that return a bool return false if the event has failed.
class ConnectionSearch {
  // A bit for each hit from `first` on.
  struct Suspects {
    Doublet outer;
    std::uint32_t first;
    std::uint32_t bits;
  };
  using OuterHits = WarpStack<Doublet, 6>;

 public:
  struct Storage {
    Fan fans[warpLanes];  // for which there are no registers
    OuterHits::Storage outerHits;
    WarpStack<Doublet>::Storage doublets;
    WarpStack<Suspects>::Storage suspects;
    TripletTests::Storage triplets;
  };

  // A middle hit for each lane, from `begin` on.
  __device__ ConnectionSearch(const MiddleHits& at, std::uint32_t begin, Storage& storage)
      : at_(at),
        begin_(begin),
        kink_(fmaf(at.maxKink * roughInverse(at.work.cuts.kinkPt), 1.001F, searchRounding)),
        fans_(storage.fans),
        outerHits_(storage.outerHits),
        doublets_(storage.doublets),
        suspects_(storage.suspects),
        triplets_(at, begin, storage.triplets) {}

  __device__ bool run(std::uint32_t end) {
    const DoubletEnd middle = ownHit(end);
    const Sides windows = hitsInWindows(at_, middle.phi);
    if (!admitMiddleHits(at_, middle, hasHit(end) ? windows : Sides{0, 0})) return false;
    const std::uint32_t mostInnerHits = uniform(gpu::greatestOverLanes(windows.inner));
    if (mostInnerHits == 0) return true;

    fans_[laneNumber()] = fanFromBeamSpot(at_.work.cuts.maxZ0, middle.at);
    for (std::uint32_t link = at_.inwardLinks; link < at_.allLinks; ++link) {
      if (!searchOutwards(link, end)) return false;
    }
    const Atomic64 mostPairs = Atomic64{mostInnerHits} * allOuterHits_;
    if (laneNumber() == 0) atomicAdd(&at_.work.tallies[at_.event].mostPairsOfDoublets, mostPairs);
    __syncwarp();
    while (!suspects_.isEmpty() || !triplets_.isEmpty()) {
      if (!suspects_.isEmpty()) testSuspects<Lanes::Some>();
      if (!triplets_.testDueStacks(suspects_.isEmpty())) return false;
    }
    return true;
  }

 private:
  __device__ bool hasHit(std::uint32_t end) const { return begin_ + laneNumber() < end; }

  // Loaded anew each time: the compiler would keep the result of `readOnly`, and spill.
  __device__ DoubletEnd ownHit(std::uint32_t end) const {
    return gpu::loadWhole(at_.work.rings.ends[min(begin_ + laneNumber(), end - 1)]).asEnd();
  }

  // It leaves no outer hit waiting, and on the last link no doublet. Each step is called from one place, since a copy
  // for the last few entries would not fit the cache of instructions.
  __device__ bool searchOutwards(std::uint32_t link, std::uint32_t end) {
    const LinkedRing ring = at_.ring(link);
    const LayerPair pair = readOnly(at_.links[link].pair);
    const DoubletEnd middle = ownHit(end);
    const RingWindow window =
        hasHit(end) & mayBeInner(pair, middle) ? ring.wholeWindow(middle.phi, pair.maxDeltaPhi) : RingWindow{};
    const bool isLastLink = link + 1 == at_.allLinks;
    if (!(isLastLink | window.hasHitsInWarp())) return true;
    const auto useOuterHits = [&](std::uint32_t first, std::uint32_t bits, bool isLast) {
      for (bool hasMore = __any_sync(allLanes, bits != 0);;) {
        if (hasMore & !outerHits_.isFull()) {
          allOuterHits_ += outerHits_.pushSome(bits, Doublet::to(first, begin_));
          hasMore = __any_sync(allLanes, bits != 0);
        }
        const bool hasAllHits = isLast & !hasMore;
        if (outerHits_.isDue(hasAllHits)) testOuterHits(pair);
        if (doublets_.isDue(hasAllHits & isLastLink & outerHits_.isEmpty())) {
          if (!extendDoublets()) return false;
        } else if (!hasMore & !outerHits_.isDue(hasAllHits)) {
          return true;
        }
      }
    };
    return ring.search(window, fans_[laneNumber()], useOuterHits);
  }

  __device__ void testOuterHits(const LayerPair& pair) {
    Doublet doublet{};
    const bool isBusy = outerHits_.pop<Lanes::Some>(doublet);
    doublets_.push(
        isBusy & isDoublet(at_.work.cuts, pair, at_.end(doublet.middle(begin_)), at_.end(doublet.last(begin_))),
        doublet);
  }

  __device__ bool extendDoublets() {
    Doublet doublet{};
    const bool isBusy = doublets_.pop<Lanes::Some>(doublet);
    const DoubletEnd middle = at_.end(doublet.middle(begin_));
    const DoubletEnd last = at_.end(doublet.last(begin_));
    const OuterLine line(kink_, middle.at, last.at);
    const OuterStep step(middle.at.r, last.at.r, static_cast<std::int16_t>(last.phi - middle.phi));
    const auto useSuspects = [&](std::uint32_t first, std::uint32_t bits, bool /*isLast*/) {
      suspects_.push(bits != 0, {doublet, first, bits});
      while (suspects_.isFull()) {
        testSuspects<Lanes::All>();
        if (!triplets_.testFullStacks()) return false;
      }
      return true;
    };
    for (std::uint32_t number = 0; number < at_.inwardLinks; ++number) {
      const RingLink* link = at_.links + number;
      const LinkedRing ring = at_.ring(number);
      const RingLink::Radii radii = readOnly(link->radii);
      const float leastR = fmaxf(radii.least, fmaf(middle.at.r, 1 - searchRounding, -radii.maxDeltaR));
      const float mostR = fminf(radii.most, middle.at.r);
      const auto [least, most] = step.windowBehind(readOnly(link->allowance), leastR, mostR, radii.maxDeltaPhi);
      RingWindow window = ring.window(middle.phi + __float2int_rz(least), middle.phi + __float2int_rz(most));
      if (!(isBusy & (leastR <= mostR) & (least <= most))) window.hits = window.hitsFromStart = 0;
      if (window.hasHitsInWarp() && !ring.search(window, line.bandBehind(leastR, last.at.r - leastR), useSuspects))
        return false;
    }
    return true;
  }

  // One of each lane's. The others go back.
  template <Lanes lanes>
  __device__ void testSuspects() {
    Suspects own{};
    const bool isBusy = suspects_.pop<lanes>(own);
    const std::uint32_t bit = highestBit(own.bits);
    const std::uint32_t first = own.first + bit;
    const HitRz hits[3] = {at_.rz(first), at_.rz(own.outer.middle(begin_)), at_.rz(own.outer.last(begin_))};
    own.bits = bitsBelow(own.bits, bit);
    suspects_.push(isBusy & (own.bits != 0), own);
    triplets_.add(isBusy & mayBeStraight(kink_, hits[0], hits[1], hits[2]), first, own.outer);
  }

  const MiddleHits& at_;
  std::uint32_t begin_;
  float kink_;                      // a little more than the cut
  std::uint32_t allOuterHits_ = 0;  // that the warp has met
  Fan* fans_;
  OuterHits outerHits_;
  WarpStack<Doublet> doublets_;
  WarpStack<Suspects> suspects_;
  TripletTests triplets_;
};

}  // namespace penstock::tracking
