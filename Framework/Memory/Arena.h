#pragma once

#include <optional>
#include <vector>

#include "Framework/Memory/DeviceContext.h"

namespace penstock::detail {

// Thrown through acquire, which then runs again with a larger lease. Not a std::exception, so that none catches it.
struct ArenaExhausted {};

// A slot's device and pinned memory. Products grow from the bottom of the lease, and scratch from its top.
class Arena {
 public:
  Arena(DeviceContext& context, bool allocatesSeparately);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { release(); }

  bool isReady() const { return lease_ || allocatesSeparately_; }
  const std::optional<Lease>& lease() const { return lease_; }
  // What to ask the pool for.
  Sizes wanted() const { return wanted_; }
  // False if the pool has to be asked, and waited for.
  bool tryToLease();
  void adopt(const Lease& lease) { lease_ = latest_ = lease; }
  void release();

  std::byte* allocate(MemoryKind kind, std::size_t bytes);
  std::byte* allocateScratch(std::size_t bytes);
  void dropScratch() { scratch_ = 0; }
  Sizes mark() const { return used_; }
  void rewind(Sizes mark);

  // The most that was asked for since the arena last settled or started afresh.
  Sizes needed() const { return needed_; }
  Sizes neededSinceRewind() const { return neededSinceRewind_; }
  // Throws ArenaExhausted unless the lease has that much in all. `outgrow` then knows the need of both kinds.
  void reserve(Sizes used);
  // After ArenaExhausted: asks for more from now on. False if no lease within the budget would do.
  bool outgrow();
  // Tells the slots that are still starting what this one has needed.
  void teachOthers();
  void endStart() { isStarting_ = false; }
  // Gives back a lease that is far larger than recent batches needed.
  void settle();
  void startAfresh();

 private:
  void learnFromOthers();
  std::size_t inUse(MemoryKind kind) const { return used_[kind] + (kind == MemoryKind::Device ? scratch_ : 0); }
  void need(MemoryKind kind, std::size_t bytes);
  void want(Sizes sizes);

  DeviceContext* context_;
  bool allocatesSeparately_;
  std::vector<DriverBlock> separateBlocks_;
  std::optional<Lease> lease_;
  Lease latest_;            // kept after its release
  bool isStarting_ = true;  // until a batch has ended, or has proved too large
  Sizes wanted_;
  Sizes used_;
  std::size_t scratch_ = 0;
  Sizes needed_;
  Sizes neededSinceRewind_;
};

}  // namespace penstock::detail
