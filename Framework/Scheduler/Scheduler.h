#pragma once

#include "Framework/Scheduler/EventDealer.h"
#include "Framework/Scheduler/FirstLease.h"
#include "Framework/Scheduler/HostBuffers.h"
#include "Framework/Scheduler/OutputOrder.h"
#include "Framework/Scheduler/Readers.h"
#include "Framework/Scheduler/Roster.h"
#include "Framework/Scheduler/Statistics.h"
#include "Framework/Slot/DeviceBatches.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {

struct Concurrency {
  unsigned threads;
  unsigned streams;
  unsigned batch;
};

// Drives each slot through the plan's steps, batch after batch. The plan's last step is the gate before the outputs;
// after it come a step for each output, and one that ends the batch. Reruns.h has the table of what may send a slot
// back.
//
// A thread that holds one of these locks may take only those to its right:
//   EventDealer, OutputOrder, Roster, Statistics, Version::loading, SharedPages  >  MemoryBudget, DeviceContext
//     >  MemoryPool  >  Backlog, ErrorPolicy, the job's log, an Executor
// None is held while a module or an output runs, and the pool calls back without its own.
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  Scheduler(std::shared_ptr<const JobState> job, Concurrency concurrency, std::vector<std::unique_ptr<Device>> devices);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  void start(Pass pass);
  // Sleeps until the pass is over, or else until the deadline. Then throws the pass's first failure.
  bool waitUntil(Clock::time_point deadline);
  void startNoMoreEvents() { dealer_.close(); }
  // The same, and sleeps until the events in flight are done.
  void drain();
  std::uint64_t eventsStarted() const { return dealer_.eventsDealt(); }
  // Fails the pass if something has overrun the time limit, and then says what.
  std::optional<std::string> enforceTimeLimit();
  const Statistics& statistics() const { return statistics_; }

 private:
  // The steps of one slot that a thread will run itself.
  class Agenda;

  std::uint32_t outputStep(std::uint32_t output) const { return plan_.gateStep() + 1 + output; }
  std::uint32_t endStep() const { return outputStep(static_cast<std::uint32_t>(plan_.sinks.size())); }
  std::uint32_t nextBatchStep() const { return endStep() + 1; }
  // Where a slot goes on once the readers have its batch.
  std::uint32_t afterReadersStep() const { return nextBatchStep() + 1; }
  FirstLease& firstLeaseOf(const ScheduledSlot& slot) { return firstLeases_[slot.deviceContext->index()]; }
  bool isRunning(const ScheduledSlot& slot) const { return !errors_.hasFailed() && slot.reruns.isFine(); }

  void dispatch(ScheduledSlot& slot, std::uint32_t step);
  void drive(ScheduledSlot& slot, std::uint32_t firstStep) noexcept;
  void addSuccessors(ScheduledSlot& slot, std::uint32_t step, Agenda& agenda) const;

  // These return false if the step goes on later, from another thread. The slot must not be touched after that.
  bool execute(ScheduledSlot& slot, std::uint32_t step);
  bool readSource(ScheduledSlot& slot);
  bool advanceChain(ScheduledSlot& slot, std::uint32_t step);
  bool needsAnotherAttempt(ScheduledSlot& slot, std::uint32_t chain);
  static void giveUpOnBatch(ScheduledSlot& slot, const EventFault& tooLarge);

  void passGate(ScheduledSlot& slot, Agenda& agenda);
  void consume(ScheduledSlot& slot, std::uint32_t output, Agenda& agenda);
  void consumeBatch(ScheduledSlot& slot, std::uint32_t node, BatchSink& sink, const EventSelection& leftOut);
  std::shared_ptr<void> hold(ScheduledSlot& slot);
  void endEvents(ScheduledSlot& slot, Agenda& agenda);
  void takeNextBatch(ScheduledSlot& slot, Agenda& agenda);
  // True if the slot has events, and its source step is the caller's to start.
  bool dealTo(ScheduledSlot& slot, bool wantsEvents);
  bool startDeals(const EventDealer::Deals& deals, const ScheduledSlot* own);
  void callUpSlots();
  void beginEvents(ScheduledSlot& slot) const;

  std::shared_ptr<const JobState> job_;
  const Plan& plan_;
  Concurrency concurrency_;
  std::vector<bool> blocks_;  // by step

  std::unique_ptr<Executor> workers_;
  std::unique_ptr<Executor> serviceThreads_;
  std::unique_ptr<Readers> readers_;  // null if one thread reads a whole batch
  OutputOrder order_;                 // before the devices, whose pools call it
  std::vector<std::unique_ptr<DeviceContext>> devices_;
  std::vector<FirstLease> firstLeases_;  // by device
  HeldRows::Pinned pinnedRows_;
  DeviceBatches deviceBatches_;
  ConditionsStore conditions_;
  ScheduledSlots slots_;

  ErrorPolicy errors_{plan_, slots_};
  EventDealer dealer_{conditions_, errors_, job_->isStopped, job_->backlog.get()};
  Statistics statistics_{*job_, slots_, devices_};
  HostBuffers buffers_;
  Roster roster_;
};

}  // namespace penstock::detail
