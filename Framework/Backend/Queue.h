#pragma once

// What a back end provides. Modules meet it only through helpers such as gpu::launch.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "Framework/Batch.h"
#include "Framework/WorkQueue.h"

namespace penstock {

// Bytes to bring to the host, of which only the device may know the number.
struct PackedRange {
  enum class Units : std::uint8_t { One, Offsets, Rows };

  static constexpr std::size_t alignment = 16;  // of both addresses

  const std::byte* device;
  std::byte* pinned;
  DeviceRows rows;
  std::uint32_t unitBytes;
  Units units;

  PENSTOCK_HOST_DEVICE std::size_t bytes() const {
    if (units == Units::One) return unitBytes;
    if (rows.events() == 0) return 0;
    const std::uint32_t usedRows = rows.size() < rows.room ? rows.size() : rows.room;
    return std::size_t{unitBytes} * (units == Units::Offsets ? rows.events() + 1 : usedRows);
  }
};

// Some events of a device collection, to be put next to each other.
struct GatheredEvents {
  const std::uint32_t* eventCount;
  const std::uint32_t* chosen;  // for each, its event in `from`
  const std::uint32_t* fromOffsets;
  std::uint32_t* toOffsets;
  std::uint32_t room;  // of both
  std::uint32_t maxEvents;

  // Offsets that a faulty module left cannot lead out of the room.
  PENSTOCK_HOST_DEVICE void writeOffsets() const {
    toOffsets[0] = 0;
    for (std::uint32_t event = 0; event < *eventCount; ++event) {
      const std::uint32_t begin = fromOffsets[chosen[event]];
      const std::uint32_t end = fromOffsets[chosen[event] + 1];
      const bool fits = begin <= end && end <= room && end - begin <= room - toOffsets[event];
      toOffsets[event + 1] = toOffsets[event] + (fits ? end - begin : 0);
    }
  }
};

struct GatheredColumn {
  const std::byte* from;
  std::byte* to;
  std::uint32_t rowBytes;
};

struct PinnedCopy {
  std::byte* device;
  const std::byte* pinned;
  std::size_t bytes;
};

// Runs work in the order it was queued. One thread uses it at a time, and only `wait` blocks.
class Queue {
 public:
  virtual ~Queue() = default;

  // Makes the queue's device current on this thread.
  virtual void activate() = 0;
  virtual NativeStream native() const { return {}; }
  virtual void copyToDevice(std::byte* device, const std::byte* pinned, std::size_t bytes) = 0;
  // In any order, so that the link need not pause between them.
  virtual void copyAllToDevice(std::span<const PinnedCopy> copies) {
    for (const PinnedCopy& copy : copies) copyToDevice(copy.device, copy.pinned, copy.bytes);
  }
  virtual void fill(std::byte* device, std::uint8_t value, std::size_t bytes) = 0;
  virtual void pack(std::span<const PackedRange> ranges) = 0;
  // At most 64 columns.
  virtual void gather(const GatheredEvents& events, std::span<const GatheredColumn> columns) = 0;

  // Calls `done` exactly once, on any thread, when all queued work has finished or the device has faulted.
  // `done` may only hand a task over; that task then calls throwIfFaulted.
  virtual void notify(std::function<void()> done) = 0;
  virtual void throwIfFaulted() = 0;
  virtual void wait() = 0;

  // Keeps, and does not run, what `work` queues. Each replay then runs all of it. Throws if `work` does, or if it
  // does something that cannot be kept; the queue is then as it was.
  virtual void record(std::size_t recording, const std::function<void()>& work) = 0;
  virtual void replay(std::size_t recording) = 0;

  // As in WorkQueue. A marker is reached after a fault too.
  virtual Marker mark() = 0;
  virtual void await(const Marker& marker) = 0;
  virtual void copyLines(const LineCopy& lines) = 0;
  virtual void runOnHost(std::function<void()> work) = 0;
};

enum class MemoryKind : std::uint8_t { Device, Pinned };

// Any of these may block, so workers do not call them.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual std::size_t freeBytes() const = 0;
  virtual std::unique_ptr<Queue> makeQueue() = 0;
  virtual std::unique_ptr<Queue> makeUrgentQueue() { return makeQueue(); }
  // Null when there is no such memory left. The device can write to pinned memory at the same address.
  virtual std::byte* allocate(MemoryKind kind, std::size_t bytes) = 0;
  virtual void free(MemoryKind kind, std::byte* memory) noexcept = 0;
  // Lets every device of the back end read these whole pages at the same address, for as long as the result is kept.
  // Null if it cannot.
  virtual std::shared_ptr<void> pin(std::span<std::byte> pages) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Why there is no device, or nothing if there is one.
  virtual std::optional<std::string> whyUnavailable() const = 0;
  virtual int deviceCount() const = 0;
  // Of one of those, such as a card that is too old.
  virtual std::optional<std::string> whyUnusable(int /*index*/) const { return std::nullopt; }
  virtual std::unique_ptr<Device> open(int index) const = 0;
  // Without the settings that suit a job, since those would hold for all of the process.
  virtual std::unique_ptr<Device> openAsItIs(int index) const { return open(index); }
};

// Makes `name` a value of `backend` in job files.
void registerBackend(const std::string& name, std::shared_ptr<const Backend> backend);

}  // namespace penstock
