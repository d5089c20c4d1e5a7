#pragma once

// Between a WorkQueue and a CUDA stream. It is empty in a build without CUDA.

#if PENSTOCK_WITH_CUDA

#include <cuda_runtime.h>

#include "Framework/WorkQueue.h"

namespace penstock::gpu {

// Also makes the queue's device current.
cudaStream_t streamOf(const WorkQueue& queue);

// A queue on a stream that stays its owner's: it is neither waited for nor destroyed with the queue.
WorkQueue borrowStream(int device, cudaStream_t stream);

}  // namespace penstock::gpu

#endif
