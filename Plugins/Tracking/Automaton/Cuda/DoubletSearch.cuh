#pragma once

#include "Plugins/Tracking/Automaton/Cuda/Automaton.cuh"

namespace penstock::tracking {

// A warp searches for a tile of neighbouring middle hits at once, as their windows have nearly the same length.
inline constexpr std::uint32_t tileHits = 8;
inline constexpr std::uint32_t lanesPerHit = warpLanes / tileHits;

// What a lane is handed. The rest means nothing unless `exists`.
struct FoundDoublet {
  bool exists;
  std::uint32_t hit;  // of the tile
  Partner partner;
  float deltaR;
  float deltaZ;
  float middleZ;
};

// The lanes of each hit go through its window with the cheapest cut, which rejects three candidates in four. The
// survivors of the whole tile are then dealt out, one to a lane, for the other cuts.
class DoubletSearch {
  static constexpr std::uint32_t loadsAtOnce = 4;
  static constexpr std::uint32_t chunk = 24 * lanesPerHit;  // of a window
  static constexpr std::uint32_t chunkBits = 8;
  static_assert(loadsAtOnce * lanesPerHit <= DeviceRings::padding);

 public:
  struct Storage {
    alignas(16) DoubletEnd middles[tileHits];
    std::uint16_t survivors[tileHits * chunk];  // a hit of the tile, and an offset in its chunk
  };

  __device__ static std::uint32_t ownHit() { return laneNumber() / lanesPerHit; }

  __device__ DoubletSearch(const MiddleHits& at, Storage& storage, std::uint32_t ownPlace)
      : at_(at), storage_(storage), own_(at.end(ownPlace)) {
    __syncwarp();
    if (part() == 0) storage.middles[ownHit()] = own_;
    __syncwarp();
  }

  // Calls `use(doublet)` in all lanes together, for the doublets on one side of the hits that are `wanted`, by pair
  // and in the same order each time. Stops if that returns false. Adds to `hitsInWindows`, wanted or not.
  template <bool inwards, class Use>
  __device__ bool forEachDoublet(bool wanted, std::uint32_t& hitsInWindows, const Use& use) const {
    for (std::uint32_t number = inwards ? 0 : at_.inwardPairs; number < (inwards ? at_.inwardPairs : at_.allPairs);
         ++number) {
      const LayerPair& pair = at_.pairs[number];
      const std::uint32_t* bins = at_.work.rings.binsOf(at_.event, inwards ? pair.inner : pair.outer);
      const std::uint32_t firstBin = phiBinOf(own_.phi - pair.maxDeltaPhi);
      const std::uint32_t endBin = phiBinOf(own_.phi + pair.maxDeltaPhi) + 1;
      Run run{bins[firstBin], bins[endBin]};
      Run wrapped{0, 0};
      if (endBin <= firstBin) {
        wrapped = {bins[0], run.end};
        run.end = bins[phiBins];
      }
      hitsInWindows += run.size() + wrapped.size();
      if (!wanted || !(inwards || mayBeInner(pair, own_))) run = wrapped = {0, 0};

      while (__any_sync(allLanes, run.size() + wrapped.size() != 0)) {
        const std::uint32_t length = min(run.size(), chunk);
        const std::uint32_t survivors = listSurvivors(testChunk<inwards>(pair, run.begin, length));
        for (std::uint32_t first = 0; first < survivors; first += warpLanes) {
          if (!use(examine<inwards>(pair, number, run.begin, first + laneNumber(), survivors))) return false;
        }
        run.begin += length;
        if (run.size() == 0) run = wrapped, wrapped = {0, 0};
      }
    }
    return true;
  }

 private:
  struct Run {
    std::uint32_t begin;
    std::uint32_t end;

    __device__ std::uint32_t size() const { return end - begin; }
  };

  __device__ static std::uint32_t part() { return laneNumber() % lanesPerHit; }

  // A bit for each of this lane's candidates, which are every `lanesPerHit`-th of the chunk.
  template <bool inwards>
  __device__ std::uint32_t testChunk(const LayerPair& pair, std::uint32_t begin, std::uint32_t length) const {
    const std::uint32_t count = (length + lanesPerHit - 1 - part()) / lanesPerHit;
    const HitRz* candidates = &at_.rz(begin + part());
    const float maxDeltaR = pair.maxDeltaR;
    std::uint32_t passed = 0;
#pragma unroll 1
    for (std::uint32_t first = 0; first < count; first += loadsAtOnce, candidates += loadsAtOnce * lanesPerHit) {
      std::uint32_t passedNow = 0;
      for (std::uint32_t load = 0; load < loadsAtOnce; ++load) {
        const HitRz other = candidates[load * lanesPerHit];
        if (pointsAtBeamSpot(at_.work.cuts.maxZ0, maxDeltaR, inwards ? other : own_.at, inwards ? own_.at : other)) {
          passedNow |= 1U << load;
        }
      }
      passed |= passedNow << first;
    }
    return passed & ((1U << count) - 1);
  }

  __device__ std::uint32_t listSurvivors(std::uint32_t passed) const {
    const std::uint32_t upToHere = inclusiveWarpSum<std::uint32_t>(__popc(passed));
    const std::uint32_t firstEntry = ownHit() << chunkBits | part();
    __syncwarp();
#pragma unroll 1
    for (std::uint16_t* entry = storage_.survivors + upToHere; passed != 0;) {
      const std::uint32_t bit = warpLanes - 1 - __clz(passed);
      passed ^= 1U << bit;
      *--entry = firstEntry + bit * lanesPerHit;
    }
    __syncwarp();
    return __shfl_sync(allLanes, upToHere, warpLanes - 1);
  }

  template <bool inwards>
  __device__ FoundDoublet examine(const LayerPair& pair, std::uint32_t number, std::uint32_t ownBegin,
                                  std::uint32_t index, std::uint32_t survivors) const {
    const std::uint32_t entry = storage_.survivors[min(index, survivors - 1)];
    const std::uint32_t hit = entry >> chunkBits;
    const std::uint32_t place = __shfl_sync(allLanes, ownBegin, hit * lanesPerHit) + entry % (1U << chunkBits);
    const DoubletEnd other = at_.end(place);
    const DoubletEnd middle = storage_.middles[hit];
    const DoubletEnd& inner = inwards ? other : middle;
    const DoubletEnd& outer = inwards ? middle : other;
    const AutomatonCuts& cuts = at_.work.cuts;
    const bool sized = pair.barrelToDisk ? sizeFitsSlope(cuts, pair, inner, outer) : sizesAgree(pair, inner, outer);
    const bool exists =
        (index < survivors) & (!inwards | mayBeInner(pair, inner)) & bendsLittle(cuts, pair, inner, outer) & sized;
    return {exists, hit, Partner::of(place, number), outer.at.r - inner.at.r, outer.at.z - inner.at.z, middle.at.z};
  }

  const MiddleHits& at_;
  Storage& storage_;
  DoubletEnd own_;
};

}  // namespace penstock::tracking
