#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "Framework/Memory/HeldRows.h"
#include "Framework/Plan/Plan.h"
#include "Framework/Slot/ConditionsStore.h"
#include "Framework/Slot/SharedPages.h"
#include "Framework/Support/EventSelection.h"

namespace penstock::detail {

using Clock = std::chrono::steady_clock;

// Adds the time until the end of its scope to a total.
class Stopwatch {
 public:
  explicit Stopwatch(Clock::duration& total) : total_(&total) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { *total_ += Clock::now() - start_; }

 private:
  Clock::duration* total_;
  Clock::time_point start_ = Clock::now();
};

// What a node or a chain is working on. Atomic, since the watchdog and other slots' faults report it.
struct Activity {
  static constexpr Clock::time_point idle = Clock::time_point::max();

  void begin(std::uint64_t firstEvent, std::uint64_t lastEvent) {
    first = firstEvent;
    last = lastEvent;
    since = Clock::now();
  }
  void end() { since = idle; }
  bool isBusy() const { return since.load() != idle; }

  std::atomic<Clock::time_point> since = idle;
  std::atomic<std::uint64_t> first = 0;
  std::atomic<std::uint64_t> last = 0;
};

struct PendingWarning {
  std::uint32_t node;
  std::uint64_t event;
  std::string message;
  std::string cause;  // printed with the first, and no part of what is counted
  std::uint64_t times = 1;
};

// The host side of the batch that a slot is working on.
struct Slot {
  Slot(const Plan& jobPlan, const std::vector<HostTable>& jobTables, std::uint32_t batchSize);

  HostCell& cell(std::uint32_t product, std::uint32_t position) {
    return cells[std::size_t{product} * batch + position];
  }
  // Null if a filter held the product back, unless it is a decision: that is then "no".
  const void* valueOf(std::uint32_t product, std::uint32_t position);
  // It has no rows where that is null.
  AnyView view(std::uint32_t product, std::uint32_t position);
  const HostTable& table(std::uint32_t id) const;
  std::uint32_t size() const { return static_cast<std::uint32_t>(numbers.size()); }
  // "event 7", or "events 8 to 15".
  std::string describeEvents() const;
  bool runsOnDevice(std::uint32_t node) const { return plan.nodes[node].onDevice && !isRedoneOnCpu; }
  bool isMadeOnDevice(std::uint32_t product) const { return plan.isMadeOnDevice(product) && !isRedoneOnCpu; }

  // Nothing if the filter did not see the event.
  std::optional<bool> decision(std::uint32_t filter, std::uint32_t position);
  // The first of the filters that does not accept the event.
  std::optional<std::uint32_t> firstToReject(const std::vector<std::uint32_t>& filters, std::uint32_t position);

  // The label of the first of the node's filters that does not accept the event; null if all do.
  const std::string* rejectingLabel(std::uint32_t node, std::uint32_t position);

  // Runs the node's produce, on the CPU or after its chain, for each event that passes its filters.
  void produce(std::uint32_t node);
  // The same for one event. Several threads may call it for the source.
  void produceAt(std::uint32_t node, std::uint32_t position);
  // Shows a sink, which is wired as this node is, each event but those that are left out.
  void consume(std::uint32_t node, Sink& sink, const EventSelection& leftOut);
  // Its products, warnings and skip. Collections keep their allocation for the next batch.
  void dropResults();
  // The allocations too.
  void freeBuffers();
  std::size_t bufferBytes(std::uint32_t product);
  // Before those nodes run again.
  void dropWarningsOf(const std::vector<std::uint32_t>& nodes);

  const Plan& plan;
  const std::vector<HostTable>& constantTables;
  HeldVersions versions;
  const JobInfo* job = nullptr;
  DeviceContext* deviceContext = nullptr;
  const HeldRows::Pinned* pinnedRows = nullptr;  // with a device
  std::uint32_t batch;
  std::uint32_t number = 0;  // among the job's slots
  bool poisons;
  std::vector<std::uint64_t> numbers;
  std::vector<HostCell> cells;
  std::vector<SharedPages> sharedPages;  // by product
  std::vector<std::shared_ptr<void>> states;
  std::vector<Clock::duration> nodeTimes;
  std::vector<Clock::duration> chainTimes;  // from being queued until the callback is served
  std::vector<Activity> activities;         // by node; kept only under a time limit

  // Either is only ever so for a batch of one.
  bool isRedoneOnCpu = false;
  std::optional<SkippedEvent> skipped;

  std::mutex warningsMutex;
  std::vector<PendingWarning> warnings;  // held back, since the batch may be run again

 private:
  void checkOutputs(std::uint32_t node, std::uint32_t position);
  void show(std::uint32_t node, Sink& sink, std::uint32_t position);
};

// Its scope is a node's work on some events, for the watchdog.
class Watched {
 public:
  Watched(Slot& slot, std::uint32_t node, std::uint64_t firstEvent, std::uint64_t lastEvent)
      : activity_(*slot.plan.process->moduleSeconds > 0 ? &slot.activities[node] : nullptr) {
    if (activity_ != nullptr) activity_->begin(firstEvent, lastEvent);
  }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched() {
    if (activity_ != nullptr) activity_->end();
  }

 private:
  Activity* activity_;
};

std::string describeEvents(std::uint64_t first, std::uint64_t last);

}  // namespace penstock::detail
