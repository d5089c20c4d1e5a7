#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "Framework/Backend/Queue.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {

inline constexpr std::array memoryKinds{MemoryKind::Device, MemoryKind::Pinned};

template <class T>
struct ByKind {
  T device{};
  T pinned{};

  T& operator[](MemoryKind kind) { return kind == MemoryKind::Device ? device : pinned; }
  const T& operator[](MemoryKind kind) const { return kind == MemoryKind::Device ? device : pinned; }
};

using Sizes = ByKind<std::size_t>;
using Lease = ByKind<std::span<std::byte>>;

inline std::size_t total(Sizes sizes) { return sizes.device + sizes.pinned; }

// One device's memory and its pinned memory, under one budget. Blocks from the driver are kept and leased again, and
// the driver is only called on the pool's own thread.
class MemoryPool {
 public:
  // An empty lease and no error means that the driver has less memory than the budget promised.
  using Granted = std::function<void(std::optional<Lease>, std::exception_ptr)>;
  static constexpr std::uint64_t nobody = ~std::uint64_t{0};

  // `onStarved` is called when the oldest waiter can only be served once a lease comes back. The device may use so many
  // `threads` to allocate.
  MemoryPool(Device& device, std::size_t budget, unsigned threads, std::function<void()> onStarved);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  // Never blocks, and never overtakes a waiter.
  // It gives the blocks of `former` again if it can, since the graphs recorded for them then stay good.
  std::optional<Lease> tryLease(Sizes sizes, const Lease& former = {});
  // Waiters are served by increasing `age`. Their total must be within the budget.
  void request(Sizes sizes, std::uint64_t age, Granted granted);
  void release(const Lease& lease);
  // Counts the leases that the job's caller holds. They may never come back, so no waiter waits for them.
  void addHeldLeases(int change);

  std::size_t budget() const { return budget_; }
  // Below what it holds, the pool shrinks as the leases come back.
  void setBudget(std::size_t bytes) { budget_ = bytes; }
  // The pool pins more than `shared` only for a lease that has no other to wait for, and never more than `alone`.
  void limitPinned(std::size_t shared, std::size_t alone);
  bool isOverBudget() const { return reservedBytes_ > budget_; }
  // From when a waiter starves until none is left. Before that, waiters are only waiting for the driver.
  bool isShort() const { return isShort_; }
  std::uint64_t starvedAge() const { return starvedAge_; }

  struct Statistics {
    Sizes peak;
    std::uint64_t driverAllocations = 0;
  };
  Statistics statistics() const;

 private:
  struct Waiter {
    Sizes sizes;
    Granted granted;
  };
  using Lock = std::unique_lock<std::mutex>;
  using IdleBlocks = std::multimap<std::size_t, std::byte*>;

  std::span<std::byte> takeIdle(MemoryKind kind, std::size_t bytes, const std::byte* preferred = nullptr);
  void putIdle(const Lease& lease);
  bool isWorthFreeing(MemoryKind kind, std::size_t smallerThan) const;
  void freeIdle(MemoryKind kind, std::size_t smallerThan, Lock& lock);
  bool allocateMissing(Lease& lease, Sizes sizes, std::size_t mostPinned, Lock& lock);
  std::optional<Lease> obtain(Sizes sizes, bool isAlone, Lock& lock);
  void serveWaiters();

  Device* device_;
  std::atomic<std::size_t> budget_;
  std::function<void()> onStarved_;

  mutable std::mutex mutex_;
  ByKind<IdleBlocks> idle_;
  Sizes reserved_;
  std::atomic<std::size_t> reservedBytes_ = 0;  // their total
  std::size_t mostPinnedShared_ = 0;
  std::size_t mostPinnedAlone_ = 0;
  int leases_ = 0;
  int heldLeases_ = 0;
  Statistics statistics_;
  std::map<std::uint64_t, Waiter> waiters_;
  std::atomic<bool> isShort_ = false;
  std::atomic<std::uint64_t> starvedAge_ = nobody;
  std::optional<ThreadPool> thread_;
};

}  // namespace penstock::detail
