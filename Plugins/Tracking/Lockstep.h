#pragma once

#include <cstdint>

#include "Framework/Portable.h"

namespace penstock::tracking {

// Some lanes of a warp, each with a track of its own. Left to themselves they drift apart in long loops and run one by
// one; these calls bring them together again. All of the lanes must make each call. On the CPU it does nothing.
class Lockstep {
 public:
  // Returns `stays`. The other lanes leave this group, so a loop needs a copy of its own, and no other way out.
  PENSTOCK_HOST_DEVICE bool keeps(bool stays) {
#ifdef __CUDA_ARCH__
    lanes_ = __ballot_sync(lanes_, stays);
#endif
    return stays;
  }

  PENSTOCK_HOST_DEVICE void join() const {
#ifdef __CUDA_ARCH__
    __syncwarp(lanes_);
#endif
  }

 private:
  [[maybe_unused]] std::uint32_t lanes_ = ~0U;
};

}  // namespace penstock::tracking
