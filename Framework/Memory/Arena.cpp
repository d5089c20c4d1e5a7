#include "Framework/Memory/Arena.h"

namespace penstock::detail {
namespace {

constexpr std::size_t smallestLease = 64 << 10;
constexpr std::size_t ampleBudgetInLeases = 32;

Sizes largerOf(Sizes one, Sizes other) {
  return {std::max(one.device, other.device), std::max(one.pinned, other.pinned)};
}

}  // namespace

Arena::Arena(DeviceContext& context, bool allocatesSeparately)
    : context_(&context), allocatesSeparately_(allocatesSeparately) {
  startAfresh();
}

void Arena::release() {
  if (lease_) context_->pool().release(*lease_);
  lease_.reset();
}

std::byte* Arena::allocate(MemoryKind kind, std::size_t bytes) {
  const std::size_t offset = used_[kind];
  used_[kind] += aligned(bytes);
  if (allocatesSeparately_) return separateBlocks_.emplace_back(context_->device(), kind, bytes).data();
  need(kind, inUse(kind));
  return lease_.value()[kind].data() + offset;
}

std::byte* Arena::allocateScratch(std::size_t bytes) {
  if (allocatesSeparately_) return allocate(MemoryKind::Device, bytes);
  scratch_ += aligned(bytes);
  need(MemoryKind::Device, inUse(MemoryKind::Device));
  return lease_.value().device.last(scratch_).data();
}

void Arena::rewind(Sizes mark) {
  if (total(mark) == 0) separateBlocks_.clear();
  used_ = mark;
  neededSinceRewind_ = mark;
  scratch_ = 0;
}

void Arena::reserve(Sizes used) {
  if (allocatesSeparately_) return;
  needed_ = largerOf(needed_, used);
  for (const MemoryKind kind : memoryKinds) need(kind, used[kind]);
}

void Arena::need(MemoryKind kind, std::size_t bytes) {
  needed_[kind] = std::max(needed_[kind], bytes);
  neededSinceRewind_[kind] = std::max(neededSinceRewind_[kind], bytes);
  if (bytes > lease_.value()[kind].size()) throw ArenaExhausted{};
}

// Where the budget is too small for `sizes`, each kind gets what it is known to need and half of the rest.
void Arena::want(Sizes sizes) {
  for (const MemoryKind kind : memoryKinds) wanted_[kind] = aligned(std::max(sizes[kind], smallestLease));
  const std::size_t budget = context_->pool().budget();
  if (total(wanted_) <= budget) return;
  const std::size_t spare = (budget - std::min(total(needed_), budget)) / 2 / columnAlignment * columnAlignment;
  for (const MemoryKind kind : memoryKinds) wanted_[kind] = std::max(needed_[kind] + spare, columnAlignment);
}

bool Arena::outgrow() {
  if (total(needed_) + columnAlignment > context_->pool().budget()) return false;
  // Only part of the chain's need is known, since acquire was cut short.
  Sizes sizes = wanted_;
  for (const MemoryKind kind : memoryKinds) {
    if (needed_[kind] > sizes[kind]) sizes[kind] = needed_[kind] + needed_[kind] / 4;
  }
  // Until a chain has fitted, the other slots wait for this one. So it takes longer steps, and keeps them to itself.
  const bool noneHasFitted = total(context_->grownLease()) == 0;
  const bool mayTriple = 3 * needed_.device <= context_->pool().budget() / ampleBudgetInLeases;
  if (noneHasFitted && mayTriple && needed_.device > wanted_.device) sizes.device = 3 * needed_.device;
  want(sizes);
  if (!noneHasFitted) teachOthers();
  return true;
}

void Arena::teachOthers() {
  if (!isStarting_) return;
  const Sizes enough{std::min(wanted_.device, needed_.device + needed_.device / 8), wanted_.pinned};
  context_->noteGrownLease(largerOf(enough, context_->grownLease()));
}

// Each step of growth calls the driver, so a slot that is starting asks for what another has grown to. Under a tight
// budget it does so only once, and then takes what it needs itself.
void Arena::learnFromOthers() {
  const Sizes grown = context_->grownLease();
  if (latest_.device.empty()) return want(grown);
  const Sizes larger = largerOf(wanted_, grown);
  if (total(larger) <= context_->pool().budget() / ampleBudgetInLeases) want(larger);
}

bool Arena::tryToLease() {
  if (isStarting_) learnFromOthers();
  const std::optional<Lease> lease = context_->pool().tryLease(wanted_, latest_);
  if (lease) adopt(*lease);
  return lease.has_value();
}

// A new lease has a quarter to spare, and is kept until it is three times too large, so that its size does not swing.
void Arena::settle() {
  for (const MemoryKind kind : memoryKinds) {
    if (!lease_ || (*lease_)[kind].size() <= 3 * std::max(needed_[kind], smallestLease)) continue;
    want({needed_.device + needed_.device / 4, needed_.pinned + needed_.pinned / 4});
    release();
  }
  needed_ = {};
}

void Arena::startAfresh() {
  release();
  needed_ = {};
  want({});
}

}  // namespace penstock::detail
