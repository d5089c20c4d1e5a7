#include "Framework/Memory/HeldRows.h"

#include <algorithm>
#include <new>

#include "Framework/Parallel.h"

namespace penstock::detail {

bool HeldRows::Pinned::contains(const std::byte* address) const {
  return std::ranges::any_of(blocks_, [&](std::span<const std::byte> block) {
    return std::greater_equal()(address, block.data()) && std::less()(address, block.data() + block.size());
  });
}

void HeldRows::Free::operator()(std::byte* memory) const {
  ::operator delete (memory, std::align_val_t{hugePageBytes});
}

// Rows never reach a block's end, so those of two blocks are never taken for one run. Huge pages are quicker to pin.
std::byte* HeldRows::allocate(std::uint32_t product, std::size_t bytes) {
  const std::size_t padded = (bytes / hugePageBytes + 1) * hugePageBytes;
  std::unique_ptr<std::byte, Free> memory(
      static_cast<std::byte*>(::operator new (padded, std::align_val_t{hugePageBytes})));
  preferHugePages(memory.get(), padded);
  const std::scoped_lock lock(mutex_);
  return blocks_.emplace_back(Block{product, std::move(memory), padded}).memory.get();
}

HeldRows::Pinned HeldRows::pin(Device& device, const std::function<bool(std::uint32_t product)>& isWanted,
                               std::size_t mostBytes) const {
  const std::scoped_lock lock(mutex_);
  Pinned pinned;
  for (const Block& block : blocks_) {
    if (block.bytes > mostBytes || !isWanted(block.product)) continue;
    std::shared_ptr<void> locked = device.pin({block.memory.get(), block.bytes});
    if (!locked) continue;
    mostBytes -= block.bytes;
    pinned.blocks_.emplace_back(block.memory.get(), block.bytes);
    pinned.locks_.push_back(std::move(locked));
  }
  return pinned;
}

}  // namespace penstock::detail
