#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "Framework/Job.h"
#include "Framework/internal/ChainRun.h"
#include "Framework/internal/EventSelection.h"
#include "Framework/internal/Executor.h"
#include "Framework/internal/Warnings.h"

namespace penstock::detail {

struct Concurrency {
  unsigned threads;
  unsigned streams;
  unsigned batch;
};

// Drives each slot through the plan's steps, batch after batch.
class Scheduler {
 public:
  struct Pass {
    const EventSelection* selection;
    std::uint64_t events;  // past the end of the selection it starts again
    bool isWarmup;
  };

  Scheduler(const Plan& plan, const std::vector<HostTable>& tables, Concurrency concurrency,
            std::vector<std::unique_ptr<Device>> devices);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  void start(const Pass& pass);
  // Sleeps until the pass is over, or else until the deadline. Then throws the pass's first failure.
  bool waitUntil(Clock::time_point deadline);
  void startNoMoreEvents() { stopping_ = true; }
  std::uint64_t eventsStarted() const { return std::min(nextPosition_.load(), pass_.events); }

  // Adds the counts and times of the last pass. Summary::modules must have an entry for each of Plan::order.
  void addTo(Summary& summary) const;

 private:
  struct Lane;
  enum class Outcome : std::uint8_t { Fine, Restart, Split };

  void dispatch(Lane& lane, std::uint32_t step);
  void drive(Lane& lane, std::uint32_t firstStep) noexcept;
  // These return false if the step goes on later, from another thread. The lane must not be touched after that.
  bool execute(Lane& lane, std::uint32_t step);
  bool advanceChain(Lane& lane, std::uint32_t step);
  bool finishBatch(Lane& lane);

  bool needsAnotherAttempt(Lane& lane, std::uint32_t chain);
  void giveUpOnBatch(Lane& lane);
  bool claimEvents(Lane& lane);
  void beginBatch(Lane& lane);
  bool takeTurn(Lane& lane);
  void passTurn(std::uint64_t position);
  void evictWaiting(std::size_t device);
  void retire(Lane& lane);

  template <class Work>
  void guarded(Work work);
  void fail(const std::string& message);
  std::string describeFault(const std::string& cause) const;

  const Plan& plan_;
  Concurrency concurrency_;
  std::vector<bool> blocks_;  // by step
  Pass pass_{};
  std::uint64_t warmupAllocations_ = 0;
  WarningLog warnings_;

  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  alignas(64) std::atomic<std::uint64_t> nextPosition_ = 0;

  alignas(64) std::mutex turnMutex_;
  std::uint64_t turn_ = 0;  // the position that the sinks see next
  std::map<std::uint64_t, Lane*> waitingForTurn_;

  std::mutex stateMutex_;
  std::condition_variable passIsOver_;
  std::size_t busyLanes_ = 0;
  std::string failure_;

  std::unique_ptr<Executor> workers_;
  std::unique_ptr<Executor> serviceThreads_;
  std::vector<std::unique_ptr<DeviceContext>> devices_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace penstock::detail
