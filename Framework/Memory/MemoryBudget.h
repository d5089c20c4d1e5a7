#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

namespace penstock::detail {

// What the machine and the cgroups allow, whatever process.memory says. Within the share, fewer slots run and the pools
// wait; an event that needs more runs alone.
struct HostMemory {
  std::size_t limit;
  std::size_t share;  // of this task
};

// The one budget of a job: process.memory for each of its devices. It is shared out in this order:
//   1. what components reserve for themselves, such as a writer's chunks or a WorkDevice's tiles;
//   2. the slots' host buffers, for which the scheduler lets only as many slots run as fit;
//   3. each device's conditions, pinned rows and pool, which share what is left.
class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  MemoryBudget(std::optional<std::size_t> forEachDevice, std::size_t devices, HostMemory host);

  HostMemory host() const { return host_; }
  bool isLimited() const { return limit_.has_value(); }
  // Throws BudgetSpent.
  std::shared_ptr<void> reserve(std::size_t bytes, std::string_view purpose);
  // What the reservations leave. The budget must be limited.
  std::size_t unreserved() const;

  void noteBuffers(std::size_t before, std::size_t now);
  // Is told, at once and after each change, how much of each device's budget the first two take.
  void onChange(std::function<void(std::size_t)> listener);

 private:
  void announce() const;

  std::size_t devices_;
  HostMemory host_;
  std::optional<std::size_t> limit_;
  mutable std::mutex mutex_;
  std::size_t reserved_ = 0;
  std::size_t buffers_ = 0;
  std::function<void(std::size_t)> listener_;
};

}  // namespace penstock::detail
