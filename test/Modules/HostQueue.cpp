#include "test/Modules/HostQueue.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <utility>

#include "Framework/Error.h"

namespace penstock::detail {
namespace {

class HostDevice : public Device {
 public:
  HostDevice(std::shared_ptr<HostDeviceState> state, int index) : state_(std::move(state)), index_(index) {}

  std::string name() const override { return "the emulated device"; }
  std::size_t freeBytes() const override { return state_->memoryBytes - state_->allocatedBytes; }
  std::unique_ptr<Queue> makeQueue() override { return std::make_unique<HostQueue>(state_); }

  std::byte* allocate(MemoryKind kind, std::size_t bytes) override {
    std::this_thread::sleep_for(state_->allocationTime);
    const std::scoped_lock lock(mutex_);
    if (bytes > freeBytes()) return nullptr;
    auto* memory = static_cast<std::byte*>(::operator new (bytes, std::align_val_t{columnAlignment}));
    sizes_[memory] = bytes;
    state_->peakBytes = std::max(state_->peakBytes.load(), state_->allocatedBytes += bytes);
    if (kind == MemoryKind::Device) state_->devicesUsed |= std::uint64_t{1} << index_ % 64;
    if (kind == MemoryKind::Pinned)
      state_->peakPinnedBytes = std::max(state_->peakPinnedBytes.load(), state_->pinnedBytes += bytes);
    return memory;
  }

  void free(MemoryKind kind, std::byte* memory) noexcept override {
    const std::scoped_lock lock(mutex_);
    const std::size_t bytes = sizes_.extract(memory).mapped();
    state_->allocatedBytes -= bytes;
    if (kind == MemoryKind::Pinned) state_->pinnedBytes -= bytes;
    ::operator delete (memory, std::align_val_t{columnAlignment});
  }

  std::shared_ptr<void> pin(std::span<std::byte> pages) override {
    state_->heldBytes += pages.size();
    return {pages.data(), [state = state_, bytes = pages.size()](void* /*start*/) { state->heldBytes -= bytes; }};
  }

 private:
  std::shared_ptr<HostDeviceState> state_;
  int index_;
  std::mutex mutex_;
  std::map<std::byte*, std::size_t> sizes_;
};

class HostBackend : public Backend {
 public:
  explicit HostBackend(std::shared_ptr<HostDeviceState> state) : state_(std::move(state)) {}

  std::optional<std::string> whyUnavailable() const override { return std::nullopt; }
  int deviceCount() const override { return state_->devices; }
  std::optional<std::string> whyUnusable(int index) const override {
    return index < state_->oldDevices ? std::optional<std::string>("it is too old") : std::nullopt;
  }
  std::unique_ptr<Device> open(int index) const override { return std::make_unique<HostDevice>(state_, index); }

 private:
  std::shared_ptr<HostDeviceState> state_;
};

}  // namespace

HostQueue::HostQueue(std::shared_ptr<HostDeviceState> state)
    : state_(std::move(state)), random_(state_->seed + state_->queuesMade++) {}

void HostQueue::launch(std::function<void()> work) {
  if (beingRecorded_) return beingRecorded_->push_back(std::move(work));
  throwIfFaulted();
  const std::chrono::microseconds delay(random_() % (state_->longestDelay.count() + 1));
  thread_.submit([this, delay, work = std::move(work)] {
    std::this_thread::sleep_for(delay);
    if (state_->workDone.fetch_add(1, std::memory_order_relaxed) == state_->faultAtWork) state_->faulted = true;
    try {
      if (!state_->faulted.load(std::memory_order_relaxed)) work();
    } catch (...) {
      state_->faulted = true;
    }
  });
}

void HostQueue::copyToDevice(std::byte* device, const std::byte* pinned, std::size_t bytes) {
  state_->copies.fetch_add(1, std::memory_order_relaxed);
  launch([=] { std::memcpy(device, pinned, bytes); });
}

void HostQueue::fill(std::byte* device, std::uint8_t value, std::size_t bytes) {
  launch([=] { std::memset(device, value, bytes); });
}

void HostQueue::pack(std::span<const PackedRange> ranges) {
  constexpr std::size_t vectorBytes = 16;
  for (const PackedRange& range : ranges) {
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(range.device) | reinterpret_cast<std::uintptr_t>(range.pinned);
    if (addresses % vectorBytes != 0) throw Error("a range to transfer is misaligned, which faults a GPU");
  }
  launch([copied = std::vector(ranges.begin(), ranges.end())] {
    for (const PackedRange& range : copied) {
      const auto addresses =
          reinterpret_cast<std::uintptr_t>(range.device) | reinterpret_cast<std::uintptr_t>(range.pinned);
      if (addresses % PackedRange::alignment != 0) throw DeviceFault("a misaligned address");
      std::memcpy(range.pinned, range.device, range.bytes());
    }
  });
}

void HostQueue::gather(const GatheredEvents& events, std::span<const GatheredColumn> columns) {
  launch([events, copied = std::vector(columns.begin(), columns.end())] {
    events.writeOffsets();
    for (std::uint32_t event = 0; event < *events.eventCount; ++event) {
      const std::size_t from = events.fromOffsets[events.chosen[event]];
      const std::size_t to = events.toOffsets[event];
      for (const GatheredColumn& column : copied) {
        std::copy_n(column.from + from * column.rowBytes, (events.toOffsets[event + 1] - to) * column.rowBytes,
                    column.to + to * column.rowBytes);
      }
    }
  });
}

void HostQueue::notify(std::function<void()> done) {
  state_->callbacks.fetch_add(1, std::memory_order_relaxed);
  thread_.submit(std::move(done));
}

void HostQueue::throwIfFaulted() {
  if (state_->faulted.load(std::memory_order_relaxed)) throw DeviceFault("an emulated kernel failed");
}

void HostQueue::wait() {
  if (beingRecorded_) throw Error("a wait cannot be recorded");
  const auto drained = std::make_shared<std::promise<void>>();
  thread_.submit([drained] { drained->set_value(); });
  drained->get_future().wait();
  throwIfFaulted();
}

void HostQueue::record(std::size_t recording, const std::function<void()>& work) {
  beingRecorded_.emplace();
  try {
    work();
  } catch (...) {
    beingRecorded_.reset();
    throw;
  }
  recordings_[recording] = *std::exchange(beingRecorded_, std::nullopt);
}

void HostQueue::replay(std::size_t recording) {
  for (const auto& work : recordings_.at(recording)) launch(work);
}

Marker HostQueue::mark() {
  const auto reached = std::make_shared<std::promise<void>>();
  Marker marker{std::make_shared<std::shared_future<void>>(reached->get_future())};
  thread_.submit([reached] { reached->set_value(); });
  return marker;
}

void HostQueue::await(const Marker& marker) {
  thread_.submit([reached = *static_cast<const std::shared_future<void>*>(marker.state.get())] { reached.wait(); });
}

void HostQueue::copyLines(const LineCopy& lines) {
  state_->copies.fetch_add(1, std::memory_order_relaxed);
  launch([lines] {
    for (std::size_t line = 0; line < lines.lines; ++line) {
      std::memcpy(lines.to + line * lines.toPitch, lines.from + line * lines.fromPitch, lines.lineBytes);
    }
  });
}

std::shared_ptr<const Backend> makeHostBackend(std::shared_ptr<HostDeviceState> state) {
  return std::make_shared<HostBackend>(std::move(state));
}

}  // namespace penstock::detail
