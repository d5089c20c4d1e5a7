#pragma once

// A counter for each sector in phi of each ring. A warp's connections end in a few sectors, so it needs only a few
// atomics to count them or to give them places.

#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking {

struct Sectors {
  std::uint32_t* counters;
  std::uint32_t layers;
  std::uint32_t bits;  // of phi

  __host__ __device__ std::uint32_t perRing() const { return 1U << bits; }

  __device__ std::uint32_t firstOf(std::uint32_t event, std::uint32_t layer) const {
    return (event * layers + layer) << bits;
  }
  __device__ std::uint32_t of(std::uint32_t event, std::uint32_t layer, std::int32_t phi) const {
    return firstOf(event, layer) + (static_cast<std::uint16_t>(phi) >> (16 - bits));
  }

  // What one lane has added to a counter. The sum may still be on its way.
  struct Claim {
    std::uint32_t peers;
    std::uint32_t before;  // known to the last of those

    // The whole warp calls it.
    __device__ std::uint32_t place() const {
      return __shfl_sync(allLanes, before, highestBit(peers)) + rankAmong(peers);
    }
  };

  // Adds one to each lane's sector, unless that is `none`. The whole warp calls it.
  __device__ Claim add(std::uint32_t sector) const {
    Claim claim{__match_any_sync(allLanes, sector), 0};
    if ((sector != none) & (claim.peers >> laneNumber() == 1))
      claim.before = atomicAdd(&counters[sector], __popc(claim.peers));
    return claim;
  }
};

}  // namespace penstock::tracking
