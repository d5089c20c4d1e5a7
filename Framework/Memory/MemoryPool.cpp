#include "Framework/Memory/MemoryPool.h"

#include <algorithm>

namespace penstock::detail {
namespace {

constexpr std::size_t anySize = ~std::size_t{0};

}  // namespace

MemoryPool::MemoryPool(Device& device, std::size_t budget, unsigned threads, std::function<void()> onStarved)
    : device_(&device), budget_(budget), onStarved_(std::move(onStarved)), thread_(std::in_place, 1, threads) {}

MemoryPool::~MemoryPool() {
  thread_.reset();
  Lock lock(mutex_);
  for (const MemoryKind kind : memoryKinds) freeIdle(kind, anySize, lock);
}

std::optional<Lease> MemoryPool::tryLease(Sizes sizes, const Lease& former) {
  const Lock lock(mutex_);
  if (!waiters_.empty() || isOverBudget()) return std::nullopt;
  const Lease lease{takeIdle(MemoryKind::Device, sizes.device, former.device.data()),
                    takeIdle(MemoryKind::Pinned, sizes.pinned, former.pinned.data())};
  if (lease.device.empty() || lease.pinned.empty()) {
    putIdle(lease);
    return std::nullopt;
  }
  ++leases_;
  return lease;
}

void MemoryPool::request(Sizes sizes, std::uint64_t age, Granted granted) {
  const Lock lock(mutex_);
  waiters_.emplace(age, Waiter{sizes, std::move(granted)});
  thread_->submit([this] { serveWaiters(); });
}

void MemoryPool::release(const Lease& lease) {
  const Lock lock(mutex_);
  putIdle(lease);
  --leases_;
  if (!waiters_.empty()) thread_->submit([this] { serveWaiters(); });
}

void MemoryPool::addHeldLeases(int change) {
  const Lock lock(mutex_);
  heldLeases_ += change;
  if (!waiters_.empty()) thread_->submit([this] { serveWaiters(); });
}

void MemoryPool::limitPinned(std::size_t shared, std::size_t alone) {
  const Lock lock(mutex_);
  mostPinnedShared_ = shared;
  mostPinnedAlone_ = alone;
}

MemoryPool::Statistics MemoryPool::statistics() const {
  const Lock lock(mutex_);
  return statistics_;
}

// A much larger block is left for the next large event.
std::span<std::byte> MemoryPool::takeIdle(MemoryKind kind, std::size_t bytes, const std::byte* preferred) {
  const auto first = idle_[kind].lower_bound(bytes);
  const auto end = idle_[kind].upper_bound(2 * bytes);
  if (first == end) return {};
  const auto same = std::find_if(first, end, [&](const auto& idle) { return idle.second == preferred; });
  const auto found = same != end ? same : first;
  const std::span block(found->second, found->first);
  idle_[kind].erase(found);
  return block;
}

void MemoryPool::putIdle(const Lease& lease) {
  for (const MemoryKind kind : memoryKinds) {
    if (!lease[kind].empty()) idle_[kind].emplace(lease[kind].size(), lease[kind].data());
  }
}

// To free a block the driver waits for the device, and holds up every launch meanwhile.
bool MemoryPool::isWorthFreeing(MemoryKind kind, std::size_t smallerThan) const {
  constexpr std::size_t reservedForEachIdleByte = 32;
  constexpr std::size_t leastBytes = 2 << 20;  // smaller blocks share a page of the driver's
  std::size_t bytes = 0;
  for (const auto& block : idle_[kind]) bytes += block.first < smallerThan ? block.first : 0;
  return bytes > std::max(reserved_[kind] / reservedForEachIdleByte, leastBytes);
}

void MemoryPool::freeIdle(MemoryKind kind, std::size_t smallerThan, Lock& lock) {
  while (!idle_[kind].empty() && idle_[kind].begin()->first < smallerThan) {
    const auto block = idle_[kind].extract(idle_[kind].begin());
    reserved_[kind] -= block.key();
    reservedBytes_ = total(reserved_);
    lock.unlock();
    device_->free(kind, block.mapped());
    lock.lock();
  }
}

bool MemoryPool::allocateMissing(Lease& lease, Sizes sizes, std::size_t mostPinned, Lock& lock) {
  std::size_t missing = 0;
  for (const MemoryKind kind : memoryKinds) missing += lease[kind].empty() ? sizes[kind] : 0;
  if (total(reserved_) + missing > budget_) return false;
  if (lease.pinned.empty() && reserved_.pinned + sizes.pinned > mostPinned) return false;
  for (const MemoryKind kind : memoryKinds) {
    if (!lease[kind].empty()) continue;
    lock.unlock();
    std::byte* memory = device_->allocate(kind, sizes[kind]);
    lock.lock();
    if (memory == nullptr) return false;
    lease[kind] = {memory, sizes[kind]};
    reserved_[kind] += sizes[kind];
    reservedBytes_ = total(reserved_);
    statistics_.peak[kind] = std::max(statistics_.peak[kind], reserved_[kind]);
    ++statistics_.driverAllocations;
  }
  return true;
}

// First with the idle blocks that fit, then with every idle block given back to the driver.
std::optional<Lease> MemoryPool::obtain(Sizes sizes, bool isAlone, Lock& lock) {
  for (const bool reusing : {true, false}) {
    Lease lease;
    try {
      for (const MemoryKind kind : memoryKinds) {
        if (reusing) lease[kind] = takeIdle(kind, sizes[kind]);
        if (!lease[kind].empty() || (reusing && !isWorthFreeing(kind, sizes[kind]))) continue;
        freeIdle(kind, reusing ? sizes[kind] : anySize, lock);
      }
      if (allocateMissing(lease, sizes, isAlone && !reusing ? mostPinnedAlone_ : mostPinnedShared_, lock)) return lease;
    } catch (...) {
      if (!lock) lock.lock();
      putIdle(lease);
      throw;
    }
    putIdle(lease);
  }
  return std::nullopt;
}

void MemoryPool::serveWaiters() {
  Lock lock(mutex_);
  while (!waiters_.empty()) {
    const auto oldest = waiters_.begin();
    const bool othersHeldMemory = leases_ > heldLeases_;  // if one lets go meanwhile, that brings this function back
    std::optional<Lease> lease;
    std::exception_ptr error;
    try {
      lease = obtain(oldest->second.sizes, !othersHeldMemory, lock);
    } catch (...) {
      error = std::current_exception();
    }
    if (!lease && !error && othersHeldMemory) {
      isShort_ = true;
      starvedAge_ = waiters_.begin()->first;
      lock.unlock();
      onStarved_();
      return;
    }
    leases_ += lease ? 1 : 0;
    const Granted granted = std::move(oldest->second.granted);
    waiters_.erase(oldest);
    if (waiters_.empty()) isShort_ = false;
    starvedAge_ = nobody;
    lock.unlock();
    granted(lease, std::move(error));
    lock.lock();
  }
}

}  // namespace penstock::detail
