#include "Framework/Memory/DeviceContext.h"

#include <fmt/format.h>

#include "Framework/Support/EventFault.h"

namespace penstock::detail {

std::size_t budgetOf(const ProcessSection& process, const Device& device) {
  const std::optional<std::uint64_t> given = parseBytes(*process.memory);
  return given ? *given : device.freeBytes() / 10 * 9;
}

DriverBlock::DriverBlock(Device& device, MemoryKind kind, std::size_t bytes) {
  std::byte* memory = device.allocate(kind, std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) {
    throw BudgetSpent(
        fmt::format("{} cannot allocate {}; is another program using it?", device.name(), formatBytes(bytes)));
  }
  memory_.reset(memory, [&device, kind](std::byte* unused) { device.free(kind, unused); });
}

DeviceContext::DeviceContext(std::unique_ptr<Device> device, std::size_t index, const Plan& plan, HostMemory pinnable,
                             unsigned threads, const std::vector<HostTable>& constantTables,
                             std::function<void()> onStarved)
    : device_(std::move(device)),
      index_(index),
      plan_(&plan),
      budget_(budgetOf(*plan.process, *device_)),
      pinnable_(pinnable),
      pool_(std::make_unique<MemoryPool>(*device_, budget_, threads, std::move(onStarved))),
      copyQueue_(device_->makeQueue()) {
  constantTables_ = copyTables(constantTables);
  freeSpareBlocks(MemoryKind::Pinned);
  asideStatistics_.peak.pinned = 0;  // the staging block is gone before any slot takes memory
}

DeviceTables DeviceContext::copyTables(const std::vector<HostTable>& tables) {
  constexpr std::size_t mostStaged = 4 << 20;
  const auto take = [this](MemoryKind kind, std::size_t bytes) {
    return setAside(kind, bytes, "the conditions",
                    "raise --memory or, if they change, lower process.conditions_versions");
  };
  const std::scoped_lock lock(copyMutex_);
  copyQueue_->activate();
  DeviceTables copy{std::vector<TableAddress>(tables.size()), {}};
  std::size_t stagedBytes = 0;
  for (std::uint32_t id = 0; id < tables.size(); ++id) {
    if (!tables[id].storage || !plan_->readsTable(id, true)) continue;
    copy.memory.push_back(take(MemoryKind::Device, tables[id].bytes.size()));
    copy.addresses[id] = {copy.memory.back().get(), tables[id].records};
    stagedBytes = std::max(stagedBytes, std::min({tables[id].bytes.size(), mostStaged, budget_ / 16 + 1}));
  }
  if (stagedBytes == 0) return copy;
  const std::shared_ptr<std::byte> staging = take(MemoryKind::Pinned, stagedBytes);
  for (std::size_t id = 0; id < tables.size(); ++id) {
    auto* target = static_cast<std::byte*>(const_cast<void*>(copy.addresses[id].records));
    for (std::size_t done = 0; target != nullptr && done < tables[id].bytes.size(); done += stagedBytes) {
      const std::size_t bytes = std::min(stagedBytes, tables[id].bytes.size() - done);
      std::memcpy(staging.get(), &tables[id].bytes[done], bytes);
      copyQueue_->copyToDevice(target + done, staging.get(), bytes);
      copyQueue_->wait();
    }
  }
  return copy;
}

std::shared_ptr<std::byte> DeviceContext::setAside(MemoryKind kind, std::size_t bytes, const char* purpose,
                                                   const char* advice) {
  constexpr std::size_t leastForSlots = 1024;
  std::unique_lock lock(asideMutex_);
  auto found = spare_[kind].lower_bound(bytes);
  if (found == spare_[kind].end() || found->first > 2 * bytes) {
    freeSpareBlocks(kind);
    if (total(aside_) + elsewhere_ + bytes + leastForSlots > budget_) {
      throw BudgetSpent(
          fmt::format("{} ask for {}, and {}; {}", purpose, formatBytes(bytes), describeBudget(), advice));
    }
    if (kind == MemoryKind::Pinned && aside_.pinned + bytes > pinnable_.limit) {
      throw BudgetSpent(
          fmt::format("{} ask for {} more, and the host or its cgroup has only {}; ask the batch system for more "
                      "memory, or lower --streams or --batch",
                      purpose, formatBytes(bytes), formatBytes(pinnable_.limit)));
    }
    aside_[kind] += bytes;
    leaveRestToPool();
    // Pinning is slow, and at the start every slot wants it.
    lock.unlock();
    try {
      const DriverBlock block(*device_, kind, bytes);
      lock.lock();
      found = spare_[kind].emplace(bytes, block);
    } catch (...) {
      if (!lock) lock.lock();
      aside_[kind] -= bytes;
      leaveRestToPool();
      throw;
    }
    asideStatistics_.peak[kind] = std::max(asideStatistics_.peak[kind], aside_[kind]);
    ++asideStatistics_.driverAllocations;
  }
  const auto taken = spare_[kind].extract(found);
  return {taken.mapped().data(), [this, kind, size = taken.key(), block = taken.mapped()](std::byte*) mutable {
            const std::scoped_lock returning(asideMutex_);
            spare_[kind].emplace(size, std::move(block));
          }};
}

void DeviceContext::freeSpareBlocks(MemoryKind kind) {
  for (const auto& block : spare_[kind]) aside_[kind] -= block.first;
  spare_[kind].clear();
  leaveRestToPool();
}

void DeviceContext::setSpentElsewhere(std::size_t bytes) {
  const std::scoped_lock lock(asideMutex_);
  elsewhere_ = bytes;
  leaveRestToPool();
}

void DeviceContext::leaveRestToPool() {
  pool_->setBudget(budget_ - std::min(budget_, total(aside_) + elsewhere_));
  const auto restOf = [this](std::size_t bytes) { return bytes - std::min(bytes, aside_.pinned); };
  pool_->limitPinned(restOf(pinnable_.share), restOf(pinnable_.limit));
}

std::string DeviceContext::describeBudget() const {
  return fmt::format("the memory budget is {}, of which {} is held for conditions and host memory",
                     formatBytes(budget_), formatBytes(budget_ - pool_->budget()));
}

MemoryPool::Statistics DeviceContext::statistics() const {
  const std::scoped_lock lock(asideMutex_);
  MemoryPool::Statistics sum = pool_->statistics();
  for (const MemoryKind kind : memoryKinds) sum.peak[kind] += asideStatistics_.peak[kind];
  sum.driverAllocations += asideStatistics_.driverAllocations;
  return sum;
}

}  // namespace penstock::detail
