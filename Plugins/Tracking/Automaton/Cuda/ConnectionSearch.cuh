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
  struct alignas(8) Doublet {
    std::uint32_t middle;
    std::uint32_t last;
  };
  // A bit for each hit from `first` on.
  struct alignas(16) Suspects {
    Doublet outer;
    std::uint32_t first;
    std::uint32_t bits;
  };
  // The lane that has the middle hit, above the outer hit's position in its ring.
  static constexpr unsigned positionBits = 24;
  using OuterHits = WarpStack<std::uint32_t, 8>;

 public:
  struct Storage {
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
        outerHits_(storage.outerHits),
        doublets_(storage.doublets),
        suspects_(storage.suspects),
        triplets_(at, begin, storage.triplets) {}

  __device__ bool run(std::uint32_t end) {
    const bool exists = begin_ + laneNumber() < end;
    const std::uint32_t place = exists ? begin_ + laneNumber() : begin_;
    const Sides windows = exists ? hitsInWindows(at_, at_.end(place).phi) : Sides{0, 0};
    if (!admitMiddleHits(at_, at_.end(place), windows)) return false;

    std::uint32_t outerHits = 0;
    for (std::uint32_t number = at_.inwardLinks; number < at_.allLinks; ++number) {
      const LinkedRing ring(at_.links[number]);
      const LayerPair pair = readOnly(at_.links[number].pair);
      const DoubletEnd middle = at_.end(place);
      const RingWindow window =
          (windows.inner > 0) & mayBeInner(pair, middle) ? ring.wholeWindow(middle.phi) : RingWindow{};
      const auto useOuterHits = [&](std::uint32_t first, std::uint32_t bits) {
        outerHits += __popc(bits);
        while (__any_sync(allLanes, bits != 0)) {
          outerHits_.pushSome(bits, (laneNumber() << positionBits) + first - ring.places.first);
          while (outerHits_.isFull()) {
            if (doublets_.isFull() && !extendDoublets<Lanes::All>()) return false;
            testOuterHits<Lanes::All>(ring.places.first, pair);
          }
        }
        return true;
      };
      if (!ring.search(window, fanFromBeamSpot(at_.work.cuts.maxZ0, middle.at), useOuterHits)) return false;
      const bool isLast = number + 1 == at_.allLinks;
      while (!outerHits_.isEmpty() || (isLast && !doublets_.isEmpty())) {
        if ((doublets_.isFull() || outerHits_.isEmpty()) && !extendDoublets<Lanes::Some>()) return false;
        if (!outerHits_.isEmpty()) testOuterHits<Lanes::Some>(ring.places.first, pair);
      }
    }
    const Atomic64 mostPairs = gpu::sumOverLanes(Atomic64{windows.inner} * outerHits);
    if (laneNumber() == 0) atomicAdd(&at_.work.tallies[at_.event].mostPairsOfDoublets, mostPairs);
    __syncwarp();
    while (!suspects_.isEmpty() || !triplets_.isEmpty()) {
      if (!suspects_.isEmpty()) testSuspects<Lanes::Some>();
      if (!triplets_.testDueStacks(suspects_.isEmpty())) return false;
    }
    return true;
  }

 private:
  template <Lanes lanes>
  __device__ void testOuterHits(std::uint32_t firstOuter, const LayerPair& pair) {
    std::uint32_t entry = 0;
    const bool isBusy = outerHits_.pop<lanes>(entry);
    const Doublet doublet{begin_ + (entry >> positionBits), firstOuter + entry % (1U << positionBits)};
    doublets_.push(isBusy & at_.isDoublet(pair, at_.end(doublet.middle), at_.end(doublet.last)), doublet);
  }

  template <Lanes lanes>
  __device__ bool extendDoublets() {
    Doublet doublet{};
    const bool isBusy = doublets_.pop<lanes>(doublet);
    const DoubletEnd middle = at_.end(doublet.middle);
    const DoubletEnd last = at_.end(doublet.last);
    const OuterLine line(kink_, middle.at, last.at);
    const OuterStep step(middle.at.r, last.at.r, static_cast<std::int16_t>(last.phi - middle.phi));
    const auto useSuspects = [&](std::uint32_t first, std::uint32_t bits) {
      suspects_.push(bits != 0, {doublet, first, bits});
      while (suspects_.isFull()) {
        testSuspects<Lanes::All>();
        if (!triplets_.testFullStacks()) return false;
      }
      return true;
    };
    for (std::uint32_t number = 0; number < at_.inwardLinks; ++number) {
      const RingLink* link = at_.links + number;
      const LinkedRing ring(*link);
      const RingLink::Radii radii = readOnly(link->radii);
      const float leastR = fmaxf(radii.least, fmaf(middle.at.r, 1 - searchRounding, -ring.places.maxDeltaR));
      const float mostR = fminf(radii.most, middle.at.r);
      const auto [least, most] = step.windowBehind(readOnly(link->allowance), leastR, mostR, radii.maxDeltaPhi);
      RingWindow window = ring.window(middle.phi + __float2int_rz(least), middle.phi + __float2int_rz(most));
      if (!(isBusy & (leastR <= mostR) & (least <= most))) window.hits = window.hitsFromStart = 0;
      if (!ring.search(window, line.bandBehind(leastR, last.at.r - leastR), useSuspects)) return false;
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
    const HitRz hits[3] = {at_.rz(first), at_.rz(own.outer.middle), at_.rz(own.outer.last)};
    own.bits = bitsBelow(own.bits, bit);
    suspects_.push(isBusy & (own.bits != 0), own);
    triplets_.add(isBusy & mayBeStraight(kink_, hits[0], hits[1], hits[2]), {first, own.outer.middle, own.outer.last});
  }

  const MiddleHits& at_;
  std::uint32_t begin_;
  float kink_;  // a little more than the cut
  OuterHits outerHits_;
  WarpStack<Doublet> doublets_;
  WarpStack<Suspects> suspects_;
  TripletTests triplets_;
};

}  // namespace penstock::tracking
