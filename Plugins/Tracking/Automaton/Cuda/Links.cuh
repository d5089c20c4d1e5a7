#pragma once

// How a warp sees the rings around its middle hits.

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"

namespace penstock::tracking {

// The hits in the bins that a window in phi touches: some from `begin` on, and then some from the ring's start.
struct RingWindow {
  std::uint32_t begin;
  std::uint32_t hits;
  std::uint32_t hitsFromStart;

  __device__ bool hasHitsInWarp() const { return __any_sync(allLanes, (hits | hitsFromStart) != 0) != 0; }
};

// One of a middle layer's pairs in one event, with the ring at its other end. Each part takes one load.
struct RingLink {
  struct alignas(16) Places {
    std::uint32_t first;
    std::uint32_t count;
    std::uint32_t firstBin;
    std::uint32_t firstGroup;
  } places;
  struct alignas(16) Radii {
    float least;
    float most;
    float maxDeltaR;
    float maxDeltaPhi;
  } radii;
  struct alignas(16) Allowance : BeamAllowance {
  } allowance;  // only inwards
  LayerPair pair;
};

// The parts of a link that find hits by phi.
struct LinkedRing {
  const DeviceRings& rings;
  RingLink::Places places;

  __device__ RingWindow window(std::int32_t leastPhi, std::int32_t mostPhi) const {
    const std::uint32_t firstBin = phiBinOf(leastPhi);
    const std::uint32_t lastBin = phiBinOf(mostPhi);
    const std::uint32_t begin = readOnly(rings.binStarts[places.firstBin + firstBin]);
    const std::uint32_t end = readOnly((rings.binStarts + 1)[places.firstBin + lastBin]);
    return {begin, (lastBin < firstBin ? places.count : end) - begin, lastBin < firstBin ? end : 0};
  }
  __device__ RingWindow wholeWindow(std::int32_t phi, std::int32_t maxDeltaPhi) const {
    return window(phi - maxDeltaPhi, phi + maxDeltaPhi);
  }

  // The whole warp calls it, each lane with its own window and region. It calls `use(place, bits, isLast)` with a bit
  // for each of 32 hits from `place` on that may be in both: at least once, and until that returns false.
  template <class Region, class Use>
  __device__ bool search(RingWindow window, const Region& region, const Use& use) const {
    constexpr std::int32_t step = warpLanes;
    do {
      std::uint32_t position = window.begin;
      auto left = static_cast<std::int32_t>(window.hits);
      const auto ofNextGroup = [&] {
        return hitsOf(position / HitGroup::size + 1, position % HitGroup::size + left > HitGroup::size, region);
      };
      const HitGroup::Hits ofFirst = hitsOf(position / HitGroup::size, left > 0, region);
      HitGroup::Hits ofNext = ofNextGroup();
      HitGroup::Hits hits = ofFirst.from(position, ofNext);
      for (std::uint32_t round = 0;; ++round) {
        const bool isLast = !__any_sync(allLanes, (left > step) | (window.hitsFromStart != 0));
        if (!use(places.first + position, bitsBelow(hits.early, left), isLast)) return false;
        left = max(left - step, 0);
        if (!__any_sync(allLanes, left > 0)) break;
        position += step;
        hits.early = hits.late;
        if (round % 2 == 0) continue;
        const HitGroup::Hits ofOwn = ofNext;
        ofNext = ofNextGroup();
        hits = ofOwn.from(position, ofNext);
      }
      window = {0, window.hitsFromStart, 0};
    } while (window.hasHitsInWarp());
    return true;
  }

 private:
  // A group that is not wanted need not exist.
  template <class Region>
  __device__ HitGroup::Hits hitsOf(std::uint32_t groupInRing, bool isWanted, const Region& region) const {
    const std::uint32_t group = places.firstGroup + (isWanted ? groupInRing : 0);
    return rings.groups[group].hitsIn(isWanted, readOnly(rings.frames[group]), region);
  }
};

// The event and the layer from which a block takes its middle hits.
struct MiddleHits {
  const DeviceAutomaton& work;
  std::uint32_t event;
  const RingLink* links;  // the inward ones first
  std::uint32_t inwardLinks;
  std::uint32_t allLinks;
  float maxKink;

  __device__ LinkedRing ring(std::uint32_t link) const { return {work.rings, readOnly(links[link].places)}; }
  __device__ HitRz rz(std::uint32_t place) const { return readOnly(work.rings.ends[place].rz); }
  __device__ HitXy xy(std::uint32_t place) const { return readOnly(work.rings.across[place]); }
  __device__ DoubletEnd end(std::uint32_t place) const { return readOnly(work.rings.ends[place]).asEnd(); }
  __device__ RingEnd::Label label(std::uint32_t place) const { return readOnly(work.rings.ends[place].label); }

  // Of the links from `first` up to `end`, the one whose ring has that hit.
  __device__ const RingLink& linkTo(std::uint32_t place, std::uint32_t first, std::uint32_t end) const {
    std::uint32_t found = first;
#pragma unroll 1
    for (std::uint32_t number = first + 1; number < end; ++number) {
      const RingLink::Places places = readOnly(links[number].places);
      if (place - places.first < places.count) found = number;
    }
    return links[found];
  }

  // The whole warp calls it. It fails the event, and returns false, if any lane finds it beyond a limit.
  __device__ bool require(bool withinLimit) const {
    if (!withinLimit) work.tallies[event].outcome = Outcome::TooBusy;
    return __all_sync(allLanes, withinLimit) != 0;
  }
};

struct LinkedAutomaton : DeviceAutomaton {
  RingLink* links;
  std::uint32_t linksPerEvent;

  __device__ RingLink* linksOf(std::uint32_t event, const MiddleLayer& middle) const {
    return links + (event * linksPerEvent + middle.firstInward - middles[firstMiddle].firstInward);
  }

  // The whole warp calls it.
  __device__ MiddleHits middleHits(std::uint32_t event, std::uint32_t number) const {
    const MiddleLayer middle = middles[number];
    const RingLink* own = linksOf(event, middle);
    asm("" : "+l"(own));  // in a uniform register, it would be copied to others for each load
    __builtin_assume(__isGlobal(own));
    return {*this,
            event,
            own,
            uniform(middle.firstOutward - middle.firstInward),
            uniform(middle.end - middle.firstInward),
            middle.maxKink};
  }
};

}  // namespace penstock::tracking
