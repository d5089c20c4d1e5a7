#include "Framework/Memory/MemoryBudget.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Support/EventFault.h"
#include "Framework/Support/Text.h"

namespace penstock::detail {

MemoryBudget::MemoryBudget(std::optional<std::size_t> forEachDevice, std::size_t devices, HostMemory host)
    : devices_(std::max<std::size_t>(devices, 1)), host_(host) {
  if (forEachDevice) limit_ = std::min(*forEachDevice, ~std::size_t{0} / devices_) * devices_;
}

std::shared_ptr<void> MemoryBudget::reserve(std::size_t bytes, std::string_view purpose) {
  if (!limit_) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (bytes > *limit_ - reserved_) {
    throw BudgetSpent(
        fmt::format("it needs {} for {}, and the memory budget of {} has {} left; raise --memory (process.memory)",
                    formatBytes(bytes), purpose, formatBytes(*limit_), formatBytes(*limit_ - reserved_)));
  }
  reserved_ += bytes;
  announce();
  return {this, [self = shared_from_this(), bytes](void* /*unused*/) {
            const std::scoped_lock returning(self->mutex_);
            self->reserved_ -= bytes;
            self->announce();
          }};
}

std::size_t MemoryBudget::unreserved() const {
  const std::scoped_lock lock(mutex_);
  return limit_.value() - reserved_;
}

void MemoryBudget::noteBuffers(std::size_t before, std::size_t now) {
  if (before == now) return;
  const std::scoped_lock lock(mutex_);
  buffers_ += now - before;
  announce();
}

void MemoryBudget::onChange(std::function<void(std::size_t)> listener) {
  const std::scoped_lock lock(mutex_);
  listener_ = std::move(listener);
  announce();
}

void MemoryBudget::announce() const {
  if (listener_) listener_((reserved_ + buffers_) / devices_);
}

}  // namespace penstock::detail
