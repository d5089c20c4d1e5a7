#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <span>

namespace penstock::gpu {

// Host memory that every device can address by the same pointer.
cudaError_t allocatePinned(void** memory, std::size_t bytes);
void freePinned(void* memory) noexcept;
// Makes pages such memory, until cudaHostUnregister. False if that cannot be done.
bool pinInPlace(std::span<std::byte> pages);

}  // namespace penstock::gpu
