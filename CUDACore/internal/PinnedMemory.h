#pragma once

#include <cuda_runtime.h>

#include <cstddef>

namespace penstock::gpu {

// Host memory that every device can address by the same pointer.
cudaError_t allocatePinned(void** memory, std::size_t bytes);
void freePinned(void* memory) noexcept;

}  // namespace penstock::gpu
