#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "Framework/internal/MemoryPool.h"
#include "Framework/internal/Plan.h"

namespace penstock::detail {

// One allocation straight from the driver, outside the pool.
class DriverBlock {
 public:
  DriverBlock(Device& device, MemoryKind kind, std::size_t bytes);
  std::byte* data() const { return memory_.get(); }

 private:
  std::shared_ptr<std::byte> memory_;
};

// What the slots of one device share: the device, its copy of the conditions, and its pool.
class DeviceContext {
 public:
  DeviceContext(std::unique_ptr<Device> device, const Plan& plan, const std::vector<HostTable>& tables,
                std::function<void()> onStarved);

  Device& device() const { return *device_; }
  MemoryPool& pool() const { return *pool_; }
  const std::vector<TableAddress>& tables() const { return addresses_; }
  std::size_t conditionsBytes() const { return conditionsBytes_; }

 private:
  void copyConditions(const Plan& plan, const std::vector<HostTable>& tables, std::size_t budget);

  std::unique_ptr<Device> device_;
  std::vector<DriverBlock> tableMemory_;
  std::vector<TableAddress> addresses_;
  std::size_t conditionsBytes_ = 0;
  std::unique_ptr<MemoryPool> pool_;
};

}  // namespace penstock::detail
