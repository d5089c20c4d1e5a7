#include "Framework/internal/DeviceContext.h"

#include <fmt/format.h>

#include <set>

namespace penstock::detail {

DriverBlock::DriverBlock(Device& device, MemoryKind kind, std::size_t bytes) {
  std::byte* memory = device.allocate(kind, std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) {
    throw Error(fmt::format("{} cannot allocate {}; is another program using it?", device.name(), formatBytes(bytes)));
  }
  memory_.reset(memory, [&device, kind](std::byte* unused) { device.free(kind, unused); });
}

DeviceContext::DeviceContext(std::unique_ptr<Device> device, const Plan& plan, const std::vector<HostTable>& tables,
                             std::function<void()> onStarved)
    : device_(std::move(device)), addresses_(tables.size()) {
  const std::optional<std::uint64_t> given = parseBytes(*plan.process->memory);
  const std::size_t budget = given ? *given : device_->freeBytes() / 10 * 9;
  copyConditions(plan, tables, budget);
  pool_ = std::make_unique<MemoryPool>(*device_, budget - conditionsBytes_, std::move(onStarved));
}

void DeviceContext::copyConditions(const Plan& plan, const std::vector<HostTable>& tables, std::size_t budget) {
  std::set<std::uint32_t> used;
  for (const Node& node : plan.nodes) {
    for (const Port* port : node.component->declaredPorts()) {
      if (node.onDevice && port->kind == PortKind::Conditions) used.insert(port->id);
    }
  }
  for (const std::uint32_t table : used) conditionsBytes_ += tables[table].bytes.size();
  constexpr std::size_t leastForSlots = 1024;
  if (conditionsBytes_ + leastForSlots > budget) {
    throw Error(fmt::format("the memory budget is {}, and the conditions alone take {}; raise --memory",
                            formatBytes(budget), formatBytes(conditionsBytes_)));
  }
  const std::unique_ptr<Queue> queue = device_->makeQueue();
  queue->activate();
  for (const std::uint32_t table : used) {
    const std::span<const std::byte> bytes = tables[table].bytes;
    const DriverBlock staging(*device_, MemoryKind::Pinned, bytes.size());
    std::byte* copy = tableMemory_.emplace_back(*device_, MemoryKind::Device, bytes.size()).data();
    std::ranges::copy(bytes, staging.data());
    queue->copyToDevice(copy, staging.data(), bytes.size());
    queue->wait();
    addresses_[table] = {copy, tables[table].records};
  }
}

}  // namespace penstock::detail
