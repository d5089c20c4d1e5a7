#pragma once

#include "CUDACore/Launch.h"
#include "Framework/Batch.h"
#include "test/Modules/HostQueue.h"

namespace penstock::test {

#if PENSTOCK_WITH_CUDA
template <class Work>
__global__ void runAlone(Work work) {
  work();
}
#endif

// Runs `work` on one thread of whichever device the job has.
template <class Work>
void launchAlone(Stream& stream, Work work) {
  if (auto* emulated = dynamic_cast<detail::HostQueue*>(&stream.queue())) return emulated->launch(work);
#if PENSTOCK_WITH_CUDA
  gpu::launch(stream, {1, 1}, runAlone<Work>, work);
#endif
}

}  // namespace penstock::test
