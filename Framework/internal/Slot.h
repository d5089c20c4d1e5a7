#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "Framework/internal/Plan.h"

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

struct PendingWarning {
  std::uint32_t node;
  std::uint64_t event;
  std::string message;
};

// The host side of the batch that a slot is working on.
struct Slot {
  Slot(const Plan& jobPlan, const std::vector<HostTable>& jobTables, std::uint32_t batchSize);

  HostCell& cell(std::uint32_t product, std::uint32_t position) {
    return cells[std::size_t{product} * batch + position];
  }
  AnyView view(std::uint32_t product, std::uint32_t position);
  std::uint32_t size() const { return static_cast<std::uint32_t>(numbers.size()); }
  // "event 7", or "events 8 to 15".
  std::string describeEvents() const;

  // Runs the node's produce, on the CPU or after its chain, for each event.
  void produce(std::uint32_t node);
  void consume();
  // Collections keep their allocation for the next batch.
  void dropProducts();
  // Before those nodes run again.
  void dropWarningsOf(const std::vector<std::uint32_t>& nodes);

  const Plan& plan;
  const std::vector<HostTable>& tables;
  std::uint32_t batch;
  std::uint32_t number = 0;  // among the job's slots
  bool poisons;
  std::vector<std::uint64_t> numbers;
  std::vector<HostCell> cells;
  std::vector<std::shared_ptr<void>> states;
  std::vector<Clock::duration> nodeTimes;

  std::mutex warningsMutex;
  std::vector<PendingWarning> warnings;  // held back, since the batch may be run again
};

std::string describeEvents(std::uint64_t first, std::uint64_t last);

// Call it in a catch block: throws the same failure as an Error that starts with `context`.
[[noreturn]] void rethrowIn(const std::string& context);

}  // namespace penstock::detail
