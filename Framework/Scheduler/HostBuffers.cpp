#include "Framework/Scheduler/HostBuffers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace penstock::detail {
namespace {

void noteLargestOfLate(std::atomic<std::size_t>& largest, std::size_t bytes) {
  constexpr std::size_t batchesToForget = 64;
  const std::size_t before = largest;
  largest = std::max(bytes + 1, before - before / batchesToForget);
}

}  // namespace

bool HostBuffers::measure(ScheduledSlot& slot) {
  if (!budget_.isLimited()) return true;
  std::size_t bytes = 0;
  for (std::uint32_t product = 0; product < slot.plan.products.size(); ++product) bytes += slot.bufferBytes(product);
  budget_.noteBuffers(std::exchange(bytesBySlot_[slot.number], bytes), bytes);
  noteLargestOfLate(largest_, bytes);
  return bytes <= budget_.unreserved();
}

// Small batches are too quick to measure each, and buffers keep their size.
void HostBuffers::measureAgainstHost(ScheduledSlot& slot) {
  constexpr std::size_t smallBytes = 1 << 20;
  constexpr std::uint64_t smallBatchesApart = 64;
  const std::size_t largest = largestWithPinned_;
  if (largest > 0 && largest < smallBytes && slot.first / slot.batch % smallBatchesApart != 0) return;
  std::size_t bytes = 0;
  for (std::uint32_t product = 0; product < slot.plan.products.size(); ++product) {
    bytes += slot.bufferBytes(product) + slot.sharedPages[product].bytes();
    for (std::uint32_t position = 0; position < slot.batch; ++position) {
      if (const HostCell& cell = slot.cell(product, position); cell.isPinned) bytes += cell.pageBytes;
    }
  }
  noteLargestOfLate(largestWithPinned_, bytes);
}

EventFault HostBuffers::tooLarge(ScheduledSlot& slot) const {
  std::uint32_t largest = 0;
  for (std::uint32_t product = 1; product < slot.plan.products.size(); ++product) {
    if (slot.bufferBytes(product) > slot.bufferBytes(largest)) largest = product;
  }
  const std::uint32_t node = slot.plan.products[largest].node;
  return {
      node, fmt::format("{}, {}, produce", slot.describeEvents(), slot.plan.nodes[node].describe()),
      fmt::format("this event alone needs {} of host memory, and the memory budget has {} for events; raise --memory "
                  "(process.memory)",
                  formatBytes(bytesBySlot_[slot.number]), formatBytes(budget_.unreserved()))};
}

std::size_t HostBuffers::slotsThatFit() const {
  constexpr std::size_t guessBeforeMeasuring = 64 << 20;
  const std::size_t measured = largestWithPinned_;
  // The other half is for the program, the conditions and what components hold.
  std::size_t slots = budget_.host().share / 2 / share_ / (measured > 0 ? measured : guessBeforeMeasuring);
  if (budget_.isLimited()) {
    const std::size_t largest = largest_;
    slots = std::min(slots, largest == 0 ? 1 : budget_.unreserved() / share_ / largest);
  }
  return std::clamp<std::size_t>(slots, 1, bytesBySlot_.size());
}

}  // namespace penstock::detail
