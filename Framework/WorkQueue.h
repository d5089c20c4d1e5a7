#pragma once

// Queues and memory for work that is no chain of one batch, such as a tile algorithm, whose pieces wait for each other.
// Opening, allocating and `wait` block, so a module that uses them is a WorkModule.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace penstock {

class Component;
class Device;
class Queue;
class Setup;
enum class MemoryKind : std::uint8_t;

// A point in a queue's work. An empty one has always been reached.
struct Marker {
  std::shared_ptr<void> state{};  // internal
};

// Lines of equal length, each a pitch after the one before. Both ends are in device or pinned memory.
struct LineCopy {
  std::byte* to;
  std::size_t toPitch;
  const std::byte* from;
  std::size_t fromPitch;
  std::size_t lineBytes;
  std::size_t lines;
};

// An urgent queue's kernels overtake those of other queues.
enum class QueuePriority : std::uint8_t { Normal, Urgent };

// Runs work in the order it was queued. One thread uses it at a time. Its destructor waits for the work.
class WorkQueue {
 public:
  Marker mark();
  // Later work starts once the marker is reached. It may come from any device of the same back end.
  void await(const Marker& marker);
  void copy(const LineCopy& lines);
  void fill(std::byte* device, std::uint8_t value, std::size_t bytes);
  // `work` neither throws nor calls the device, and is left out after a fault. It may call parallelFor.
  void runOnHost(std::function<void()> work);
  // Returns when all work is done; in a job it sleeps meanwhile. Throws DeviceFault after a fault.
  void wait();

  // Internal.
  explicit WorkQueue(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}
  Queue& activate() const;

 private:
  std::shared_ptr<Queue> queue_;
};

// What a job allows a component that opens WorkDevices of its own.
struct DeviceChoice {
  std::string backend = "cpu";
  std::vector<int> devices{0};
  std::optional<std::size_t> memoryCap{};  // device plus pinned bytes on each; none allows what is free
  std::function<std::shared_ptr<void>(std::size_t)> reserve{};  // internal
};

// A device of a back end such as "cuda". One card may be opened several times.
class WorkDevice {
 public:
  // Why the back end has no device, or nothing if it has one.
  static std::optional<std::string> whyUnavailable(const std::string& backend);

  WorkDevice(const std::string& backend, int index);
  // In a job: its memory then counts against the job's budget.
  WorkDevice(const DeviceChoice& choice, int index) : WorkDevice(choice.backend, index) { reserve_ = choice.reserve; }

  std::string name() const;
  std::size_t freeBytes() const;
  WorkQueue makeQueue(QueuePriority priority = QueuePriority::Normal) const;

  // These throw Error if there is too little. Keep the memory until the work that uses it is done.
  std::shared_ptr<std::byte> allocate(std::size_t bytes) const;
  // The device can read and write pinned memory at the same address.
  std::shared_ptr<std::byte> allocatePinned(std::size_t bytes) const;

 private:
  std::shared_ptr<std::byte> allocateShared(MemoryKind kind, std::size_t bytes) const;

  std::shared_ptr<Device> device_;
  std::function<std::shared_ptr<void>(std::size_t)> reserve_;
};

// A module has the back end that it was placed on. Any other component has the device's if any module does.
DeviceChoice chosenDevices(const Setup& setup, const Component& component);

}  // namespace penstock
