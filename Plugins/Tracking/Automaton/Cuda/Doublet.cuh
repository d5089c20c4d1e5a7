#pragma once

#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking {

// One of a warp's middle hits and a last hit, in one register. Places count from the `base`, which is that of the
// warp's first middle hit. An event has at most 2^24 hits.
struct Doublet {
  std::int32_t bits;  // the last hit's place, above the lane that has the middle hit

  // With this lane's middle hit.
  __device__ static Doublet to(std::uint32_t last, std::uint32_t base) {
    return {static_cast<std::int32_t>(((last - base) << laneBits) + laneNumber())};
  }

  __device__ std::uint32_t middle(std::uint32_t base) const { return base + (bits & (warpLanes - 1)); }
  __device__ std::uint32_t last(std::uint32_t base) const { return base + (bits >> laneBits); }

  // With a last hit so many places on.
  __device__ Doublet operator+(std::uint32_t places) const {
    return {static_cast<std::int32_t>(bits + (places << laneBits))};
  }

 private:
  static constexpr unsigned laneBits = 5;
};

}  // namespace penstock::tracking
