#include "Framework/Memory/HeldRows.h"

#include <algorithm>
#include <new>

#include "Framework/Parallel.h"

namespace penstock::detail {
namespace {

constexpr std::size_t heldPageBytes = 2 << 20;  // huge pages are much quicker to pin

}  // namespace

bool HeldRows::Pinned::contains(const std::byte* address) const {
  return std::ranges::any_of(blocks_, [&](std::span<const std::byte> block) {
    return std::greater_equal()(address, block.data()) && std::less()(address, block.data() + block.size());
  });
}

void HeldRows::Free::operator()(std::byte* memory) const {
  ::operator delete (memory, std::align_val_t{heldPageBytes});
}

// Rows never reach a block's end, so those of two blocks are never taken for one run.
std::byte* HeldRows::allocate(std::uint32_t product, std::size_t bytes) {
  const std::size_t padded = (bytes / heldPageBytes + 1) * heldPageBytes;
  std::unique_ptr<std::byte, Free> memory(
      static_cast<std::byte*>(::operator new (padded, std::align_val_t{heldPageBytes})));
  preferHugePages(memory.get(), padded);
  const std::scoped_lock lock(mutex_);
  return blocks_.emplace_back(Block{product, std::move(memory), padded}).memory.get();
}

HeldRows::Pinned HeldRows::pin(Device& device, std::span<const std::uint32_t> products, std::size_t mostBytes) const {
  const std::scoped_lock lock(mutex_);
  Pinned pinned;
  for (const Block& block : blocks_) {
    if (block.bytes > mostBytes || std::ranges::count(products, block.product) == 0) continue;
    std::shared_ptr<void> locked = device.pin({block.memory.get(), block.bytes});
    if (!locked) continue;
    mostBytes -= block.bytes;
    pinned.blocks_.emplace_back(block.memory.get(), block.bytes);
    pinned.locks_.push_back(std::move(locked));
  }
  return pinned;
}

}  // namespace penstock::detail
