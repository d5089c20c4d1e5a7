#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "Framework/Scheduler/RunningJob.h"
#include "Framework/Scheduler/ScheduledSlot.h"
#include "Framework/Slot/Warnings.h"
#include "Framework/Support/Executor.h"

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
    EventSelection selection;
    std::uint64_t events = 0;  // past the end of the selection it starts again
    bool isWarmup = true;
  };

  Scheduler(const RunningJob& job, Concurrency concurrency, std::vector<std::unique_ptr<Device>> devices);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  void start(Pass pass);
  // Sleeps until the pass is over, or else until the deadline. Then throws the pass's first failure.
  bool waitUntil(Clock::time_point deadline);
  void startNoMoreEvents() { stopping_ = true; }
  std::uint64_t eventsStarted() const { return std::min(nextPosition_.load(), pass_.events); }
  // Fails the pass if something has overrun the time limit, and then says what.
  std::optional<std::string> enforceTimeLimit();

  // Adds the counts and times since the warm-up. Summary::modules must have an entry for each of Plan::order.
  void addTo(Tally& tally) const;

 private:
  using Outcome = ScheduledSlot::Outcome;
  enum class Claim : std::uint8_t { Made, MustWait, NoEventsLeft };

  void dispatch(ScheduledSlot& lane, std::uint32_t step);
  void drive(ScheduledSlot& lane, std::uint32_t firstStep) noexcept;
  // These return false if the step goes on later, from another thread. The lane must not be touched after that.
  bool execute(ScheduledSlot& lane, std::uint32_t step);
  bool readSource(ScheduledSlot& lane);
  bool advanceChain(ScheduledSlot& lane, std::uint32_t step);
  bool finishBatch(ScheduledSlot& lane);

  bool isRunning(const ScheduledSlot& lane) const { return !failed_ && lane.outcome == Outcome::Fine; }
  bool needsAnotherAttempt(ScheduledSlot& lane, std::uint32_t chain);
  static void giveUpOnBatch(ScheduledSlot& lane);
  static void prepareRerun(ScheduledSlot& lane);
  void countBatch(ScheduledSlot& lane);
  bool takeTurn(ScheduledSlot& lane);
  void passTurn(std::uint64_t position);
  void evictWaiting(std::size_t device);

  // In Claims.cpp. If takeNextBatch is false, the lane has retired or waits for conditions, and must not be touched.
  bool takeNextBatch(ScheduledSlot& lane);
  bool takeNextBatchWithVersions(ScheduledSlot& lane);
  Claim claimEvents(ScheduledSlot& lane);
  void beginBatch(ScheduledSlot& lane) const;
  void retire(ScheduledSlot& lane);

  template <class Work>
  void guarded(ScheduledSlot& lane, Work work);
  void handle(ScheduledSlot& lane, const EventFault& fault);
  void fail(const std::string& message, bool yieldsToAnother = false);

  const RunningJob& job_;
  const Plan& plan_;
  Concurrency concurrency_;
  std::vector<bool> blocks_;  // by step
  Pass pass_;
  std::uint64_t warmupAllocations_ = 0;
  WarningLog warnings_;

  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  alignas(64) std::atomic<std::uint64_t> nextPosition_ = 0;

  std::mutex claimMutex_;  // only where conditions change
  std::deque<ScheduledSlot*> waitingForVersions_;

  alignas(64) std::mutex turnMutex_;
  std::uint64_t turn_ = 0;  // the position that the sinks see next
  std::map<std::uint64_t, ScheduledSlot*> waitingForTurn_;

  std::mutex stateMutex_;
  std::condition_variable passIsOver_;
  std::size_t busyLanes_ = 0;
  std::string failure_;
  bool failureYields_ = false;

  std::unique_ptr<Executor> workers_;
  std::unique_ptr<Executor> serviceThreads_;
  std::vector<std::unique_ptr<DeviceContext>> devices_;
  ConditionsStore conditions_;
  ScheduledSlots lanes_;
};

}  // namespace penstock::detail
