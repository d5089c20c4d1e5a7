#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "Framework/Memory/MemoryBudget.h"
#include "Framework/Memory/MemoryPool.h"
#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// The bytes that a job may take for one device. Unless they are given, this waits for the device to start.
std::size_t budgetOf(const ProcessSection& process, const Device& device);

// One allocation straight from the driver, outside the pool.
class DriverBlock {
 public:
  DriverBlock(Device& device, MemoryKind kind, std::size_t bytes);
  std::byte* data() const { return memory_.get(); }

 private:
  std::shared_ptr<std::byte> memory_;
};

struct DeviceTables {
  std::vector<TableAddress> addresses;  // by id; null for those that it lacks
  std::vector<std::shared_ptr<std::byte>> memory;
};

// What the slots of one device share: the device, its copy of the conditions, and its pool.
class DeviceContext {
 public:
  // `pinnable` is this device's part of the host's memory, and `threads` are the job's.
  DeviceContext(std::unique_ptr<Device> device, std::size_t index, const Plan& plan, HostMemory pinnable,
                unsigned threads, const std::vector<HostTable>& constantTables, std::function<void()> onStarved);

  Device& device() const { return *device_; }
  std::size_t index() const { return index_; }  // among the job's devices
  MemoryPool& pool() const { return *pool_; }
  const DeviceTables& constantTables() const { return constantTables_; }

  // Of those that have storage and that a device module reads. It blocks.
  DeviceTables copyTables(const std::vector<HostTable>& tables);
  // Memory that outlasts a lease, taken out of the pool's budget. A block that comes back is kept for the next request,
  // so that letting go never calls the driver. Throws BudgetSpent, with `purpose` and `advice` in its message.
  std::shared_ptr<std::byte> setAside(MemoryKind kind, std::size_t bytes, const char* purpose, const char* advice);
  // What the budget and the host allow for all pinned memory.
  std::size_t mostPinned() const { return std::min(budget_, pinnable_.share); }
  // The part of the budget that the job spends elsewhere.
  void setSpentElsewhere(std::size_t bytes);
  // "the budget is 4 GiB, of which 3 MiB is held for conditions and host memory"
  std::string describeBudget() const;
  // The pool's, with what was set aside.
  MemoryPool::Statistics statistics() const;

  // The most that a slot has needed on its way to its first batch; a hint for the others.
  Sizes grownLease() const { return {grownBytes_.device, grownBytes_.pinned}; }
  void noteGrownLease(Sizes sizes) {
    for (const MemoryKind kind : memoryKinds) grownBytes_[kind] = sizes[kind];
  }

 private:
  using SpareBlocks = std::multimap<std::size_t, DriverBlock>;

  void freeSpareBlocks(MemoryKind kind);
  void leaveRestToPool();

  std::unique_ptr<Device> device_;
  std::size_t index_;
  const Plan* plan_;
  std::size_t budget_;
  HostMemory pinnable_;
  std::unique_ptr<MemoryPool> pool_;
  ByKind<std::atomic<std::size_t>> grownBytes_{};

  mutable std::mutex asideMutex_;
  ByKind<SpareBlocks> spare_;
  Sizes aside_;
  std::size_t elsewhere_ = 0;
  MemoryPool::Statistics asideStatistics_;

  std::mutex copyMutex_;
  std::unique_ptr<Queue> copyQueue_;
  DeviceTables constantTables_;
};

}  // namespace penstock::detail
