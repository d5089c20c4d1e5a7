#pragma once

// A device made of host threads, which tests the asynchronous machinery without a GPU. Never a source of figures.

#include <atomic>
#include <chrono>
#include <map>
#include <random>

#include "Framework/Backend/Queue.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {

// Shared by a test and the devices that it opens.
struct HostDeviceState {
  unsigned seed = 0;
  std::chrono::microseconds longestDelay{0};  // before each piece of work
  std::chrono::microseconds allocationTime{0};
  std::size_t memoryBytes = std::size_t{1} << 30;
  int devices = 1;
  int oldDevices = 0;             // the first so many cannot be used
  std::int64_t faultAtWork = -1;  // counting all queues' work from 0

  std::atomic<bool> faulted = false;
  std::atomic<std::int64_t> workDone = 0;
  std::atomic<std::size_t> allocatedBytes = 0;
  std::atomic<std::size_t> peakBytes = 0;
  std::atomic<std::size_t> pinnedBytes = 0;
  std::atomic<std::size_t> peakPinnedBytes = 0;
  std::atomic<std::size_t> heldBytes = 0;      // pinned where they were
  std::atomic<std::uint64_t> devicesUsed = 0;  // a bit for each index that has been asked for device memory
  std::atomic<unsigned> queuesMade = 0;
  std::atomic<unsigned> copies = 0;
  std::atomic<unsigned> callbacks = 0;
};

class HostQueue : public Queue {
 public:
  explicit HostQueue(std::shared_ptr<HostDeviceState> state);

  // The counterpart of a kernel launch. Work that throws faults the device: as on a GPU, no later work runs.
  void launch(std::function<void()> work);

  void activate() override {}
  void copyToDevice(std::byte* device, const std::byte* pinned, std::size_t bytes) override;
  void fill(std::byte* device, std::uint8_t value, std::size_t bytes) override;
  void pack(std::span<const PackedRange> ranges) override;
  void gather(const GatheredEvents& events, std::span<const GatheredColumn> columns) override;
  void notify(std::function<void()> done) override;
  void throwIfFaulted() override;
  void wait() override;
  void record(std::size_t recording, const std::function<void()>& work) override;
  void replay(std::size_t recording) override;
  Marker mark() override;
  void await(const Marker& marker) override;
  void copyLines(const LineCopy& lines) override;
  void runOnHost(std::function<void()> work) override { launch(std::move(work)); }

 private:
  using WorkList = std::vector<std::function<void()>>;

  std::shared_ptr<HostDeviceState> state_;
  std::mt19937 random_;
  std::optional<WorkList> beingRecorded_;
  std::map<std::size_t, WorkList> recordings_;
  ThreadPool thread_{1};
};

std::shared_ptr<const Backend> makeHostBackend(std::shared_ptr<HostDeviceState> state);

}  // namespace penstock::detail
