#include "CUDACore/internal/PinnedMemory.h"

#include <sys/mman.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "Framework/Parallel.h"

namespace penstock::gpu {
namespace {

constexpr std::size_t slabBytes = hugePageBytes;
constexpr std::size_t smallPageBytes = 4096;

using PinnedBlock = std::shared_ptr<std::byte>;

// Never destroyed, since a block may be freed while the program exits.
struct PinnedBlocks {
  std::mutex mutex;
  std::map<void*, PinnedBlock> ownerOf;
};
PinnedBlocks& pinnedBlocks = *new PinnedBlocks;

// The driver pins page by page, so huge pages are much quicker to pin. Null if that cannot be done.
PinnedBlock registerHugePages(std::size_t bytes) {
  const std::size_t rounded = (bytes + hugePageBytes - 1) / hugePageBytes * hugePageBytes;
  const std::shared_ptr<std::byte> mapping = mapAtHugePage(rounded);
  if (!mapping) return nullptr;
  std::byte* const block = mapping.get();
  preferHugePages(block, rounded);
  madvise(block, rounded, MADV_DONTFORK);  // or a fork would have to copy the pinned pages
  // Clearing the pages takes longer than pinning them.
  parallelFor(rounded / hugePageBytes, [block](std::size_t page) { block[page * hugePageBytes] = {}; });

  if (!pinInPlace({block, bytes})) return nullptr;
  // A weak pointer keeps the deleter alive, so it lets go of the mapping itself.
  return {block, [kept = mapping](std::byte* unused) mutable {
            cudaHostUnregister(unused);
            kept.reset();
          }};
}

cudaError_t allocateWhole(PinnedBlock& block, std::size_t bytes) {
  block = registerHugePages(bytes);
  if (block) return cudaSuccess;
  void* memory = nullptr;
  const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  if (status == cudaSuccess) block.reset(static_cast<std::byte*>(memory), cudaFreeHost);
  return status;
}

// A call of the driver costs about the same for a small block, and freeing one waits for the device. So small blocks
// are cut from a slab of the thread's, which goes back with the last of them.
cudaError_t cutFromSlab(PinnedBlock& block, std::size_t bytes) {
  thread_local std::weak_ptr<std::byte> latest;
  thread_local std::size_t used = 0;
  PinnedBlock slab = latest.lock();
  if (!slab || used + bytes > slabBytes) {
    if (const cudaError_t status = allocateWhole(slab, slabBytes); status != cudaSuccess) return status;
    latest = slab;
    used = 0;
  }
  block = {slab, slab.get() + used};
  used += (bytes / smallPageBytes + 1) * smallPageBytes;
  return cudaSuccess;
}

}  // namespace

bool pinInPlace(std::span<std::byte> pages) {
  void* onDevice = nullptr;
  if (cudaHostRegister(pages.data(), pages.size(), cudaHostRegisterMapped | cudaHostRegisterPortable) == cudaSuccess) {
    if (cudaHostGetDevicePointer(&onDevice, pages.data(), 0) == cudaSuccess && onDevice == pages.data()) return true;
    cudaHostUnregister(pages.data());
  }
  cudaGetLastError();
  return false;
}

cudaError_t allocatePinned(void** memory, std::size_t bytes) {
  PinnedBlock block;
  const cudaError_t status = bytes <= slabBytes / 2 ? cutFromSlab(block, bytes) : allocateWhole(block, bytes);
  *memory = block.get();
  const std::scoped_lock lock(pinnedBlocks.mutex);
  if (block) pinnedBlocks.ownerOf[*memory] = std::move(block);
  return status;
}

void freePinned(void* memory) noexcept {
  std::unique_lock lock(pinnedBlocks.mutex);
  const auto owner = pinnedBlocks.ownerOf.extract(memory);
  lock.unlock();
}

}  // namespace penstock::gpu
