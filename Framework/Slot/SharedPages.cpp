#include "Framework/Slot/SharedPages.h"

#include <algorithm>

namespace penstock::detail {

std::shared_ptr<std::byte> pinRows(DeviceContext& context, std::size_t bytes) {
  return context.setAside(MemoryKind::Pinned, bytes, "a slot's pinned rows",
                          "raise --memory, or lower --streams or --batch");
}

// A new block is for the rest of the batch, if its events are like this one. They may not be, so the guess is bounded.
std::byte* SharedPages::take(DeviceContext& context, std::size_t bytes, std::size_t events) {
  constexpr std::size_t mostGuessed = 16 << 20;
  constexpr std::size_t guessesInBudget = 256;
  const std::scoped_lock lock(mutex_);
  const std::size_t others = events - std::min(++takers_, events);
  auto block = std::ranges::find_if(blocks_, [&](const Block& one) { return one.used + bytes <= one.size; });
  if (block == blocks_.end()) {
    const std::size_t size =
        bytes + bytes / 4 +
        std::min({others * (bytes + bytes / 3), mostGuessed, context.mostPinned() / guessesInBudget});
    // Those that are too small for one event would otherwise pile up as events grow.
    std::erase_if(blocks_, [](const Block& one) { return one.used == 0; });
    blocks_.push_back({pinRows(context, size), size, 0});
    block = blocks_.end() - 1;
  }
  block->used += bytes;
  return block->memory.get() + (block->used - bytes);
}

void SharedPages::rewind() {
  for (Block& block : blocks_) block.used = 0;
  takers_ = 0;
}

std::size_t SharedPages::bytes() const {
  std::size_t sum = 0;
  for (const Block& block : blocks_) sum += block.size;
  return sum;
}

}  // namespace penstock::detail
