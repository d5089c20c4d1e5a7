#include "Framework/WorkQueue.h"

#include <fmt/format.h>

#include "Framework/Backend/Registry.h"
#include "Framework/Support/Text.h"

namespace penstock {

std::shared_ptr<std::byte> WorkDevice::allocateShared(MemoryKind kind, std::size_t bytes) const {
  const std::shared_ptr<void> reservation = reserve_ ? reserve_(bytes) : nullptr;
  std::byte* memory = device_->allocate(kind, std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) {
    throw Error(fmt::format("{} has no {} of {} memory left; ask for less, or stop other programs that use it",
                            device_->name(), formatBytes(bytes), kind == MemoryKind::Device ? "device" : "pinned"));
  }
  return {memory, [device = device_, kind, reservation](std::byte* unused) { device->free(kind, unused); }};
}

Queue& WorkQueue::activate() const {
  queue_->activate();
  return *queue_;
}

Marker WorkQueue::mark() { return activate().mark(); }

void WorkQueue::await(const Marker& marker) {
  if (marker.state) activate().await(marker);
}

void WorkQueue::copy(const LineCopy& lines) {
  if (lines.lines > 0 && lines.lineBytes > 0) activate().copyLines(lines);
}

void WorkQueue::fill(std::byte* device, std::uint8_t value, std::size_t bytes) {
  activate().fill(device, value, bytes);
}

void WorkQueue::runOnHost(std::function<void()> work) { activate().runOnHost(std::move(work)); }

void WorkQueue::wait() { activate().wait(); }

std::optional<std::string> WorkDevice::whyUnavailable(const std::string& backend) {
  const auto found = detail::registry().backends.find(backend);
  if (found != detail::registry().backends.end()) return found->second->whyUnavailable();
  return fmt::format("this Penstock has no {} back end", backend);
}

WorkDevice::WorkDevice(const std::string& backend, int index) {
  if (const auto why = whyUnavailable(backend)) throw Error(fmt::format("cannot open device {}: {}", index, *why));
  device_ = detail::registry().backends.at(backend)->openAsItIs(index);
}

std::string WorkDevice::name() const { return device_->name(); }

std::size_t WorkDevice::freeBytes() const { return device_->freeBytes(); }

WorkQueue WorkDevice::makeQueue(QueuePriority priority) const {
  return WorkQueue(priority == QueuePriority::Urgent ? device_->makeUrgentQueue() : device_->makeQueue());
}

std::shared_ptr<std::byte> WorkDevice::allocate(std::size_t bytes) const {
  return allocateShared(MemoryKind::Device, bytes);
}

std::shared_ptr<std::byte> WorkDevice::allocatePinned(std::size_t bytes) const {
  return allocateShared(MemoryKind::Pinned, bytes);
}

}  // namespace penstock
