#include "Framework/Scheduler/HostBuffers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace penstock::detail {

bool HostBuffers::measure(ScheduledSlot& slot) {
  if (!budget_.isLimited()) return true;
  std::size_t bytes = 0;
  for (std::uint32_t product = 0; product < slot.plan.products.size(); ++product) bytes += slot.bufferBytes(product);
  budget_.noteBuffers(std::exchange(bytesBySlot_[slot.number], bytes), bytes);
  constexpr std::size_t batchesToForget = 64;
  const std::size_t largest = largest_;
  largest_ = std::max(bytes + 1, largest - largest / batchesToForget);
  return bytes <= budget_.unreserved();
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
  if (!budget_.isLimited()) return bytesBySlot_.size();
  const std::size_t largest = largest_;
  return largest == 0 ? 1 : std::max<std::size_t>(budget_.unreserved() / share_ / largest, 1);
}

}  // namespace penstock::detail
