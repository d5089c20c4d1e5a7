#include "CUDACore/internal/PinnedMemory.h"

#include <sys/mman.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "Framework/Parallel.h"

namespace penstock::gpu {
namespace {

constexpr std::size_t hugePageBytes = 2 << 20;

// Never destroyed, since a block may be freed while the program exits.
struct RegisteredBlocks {
  std::mutex mutex;
  std::map<void*, std::span<std::byte>> mappingOf;
};
RegisteredBlocks& registeredBlocks = *new RegisteredBlocks;

// The driver pins page by page, so huge pages are much quicker to pin. Null if that cannot be done.
void* registerHugePages(std::size_t bytes) {
  const std::size_t rounded = (bytes + hugePageBytes - 1) / hugePageBytes * hugePageBytes;
  const std::size_t mapped = rounded + hugePageBytes;
  void* const start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  std::byte* const block = static_cast<std::byte*>(start) + -reinterpret_cast<std::uintptr_t>(start) % hugePageBytes;
  preferHugePages(block, rounded);
  madvise(block, rounded, MADV_DONTFORK);  // or a fork would have to copy the pinned pages
  for (std::size_t offset = 0; offset < rounded; offset += hugePageBytes) block[offset] = {};

  void* onDevice = nullptr;
  if (cudaHostRegister(block, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable) == cudaSuccess) {
    if (cudaHostGetDevicePointer(&onDevice, block, 0) == cudaSuccess && onDevice == block) {
      const std::scoped_lock lock(registeredBlocks.mutex);
      registeredBlocks.mappingOf[block] = {static_cast<std::byte*>(start), mapped};
      return block;
    }
    cudaHostUnregister(block);
  }
  cudaGetLastError();
  munmap(start, mapped);
  return nullptr;
}

}  // namespace

cudaError_t allocatePinned(void** memory, std::size_t bytes) {
  *memory = bytes >= hugePageBytes ? registerHugePages(bytes) : nullptr;
  return *memory != nullptr ? cudaSuccess : cudaHostAlloc(memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
}

void freePinned(void* memory) noexcept {
  std::unique_lock lock(registeredBlocks.mutex);
  const auto entry = registeredBlocks.mappingOf.extract(memory);
  lock.unlock();
  if (!entry) {
    cudaFreeHost(memory);
    return;
  }
  cudaHostUnregister(memory);
  munmap(entry.mapped().data(), entry.mapped().size());
}

}  // namespace penstock::gpu
