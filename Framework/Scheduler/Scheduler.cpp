#include "Framework/Scheduler/Scheduler.h"

#include <boost/container/small_vector.hpp>

#include "Framework/Slot/Observed.h"

namespace penstock::detail {
namespace {

bool stepBlocks(const Plan& plan, const Step& step) {
  const auto moduleBlocks = [&](std::uint32_t node) {
    return static_cast<const Module&>(*plan.nodes[node].component).blocks();
  };
  if (step.kind == Step::Kind::Chain) return *plan.process->sync || *plan.process->memoryDebug == "separate";
  if (step.kind == Step::Kind::Sinks) {
    return std::ranges::any_of(plan.sinks, [&](std::uint32_t sink) { return plan.sinkAt(sink).blocks(); });
  }
  return step.index == plan.source ? plan.sourceComponent().blocks() : moduleBlocks(step.index);
}

}  // namespace

Scheduler::Scheduler(const RunningJob& job, Concurrency concurrency, std::vector<std::unique_ptr<Device>> devices)
    : job_(job),
      plan_(job.plan),
      concurrency_(concurrency),
      workers_(makeWorkers(concurrency.threads)),
      conditions_(plan_, job.tables, job, devices.size()) {
  for (const Step& step : plan_.steps) blocks_.push_back(stepBlocks(plan_, step));
  if (std::ranges::count(blocks_, true) > 0 || conditions_.changes()) {
    constexpr unsigned mostServiceThreads = 32;
    serviceThreads_ = std::make_unique<ThreadPool>(std::min(concurrency.streams, mostServiceThreads));
  }
  for (auto& device : devices) {
    const std::size_t index = devices_.size();
    const auto onStarved = [this, index] { evictWaiting(index); };
    devices_.push_back(std::make_unique<DeviceContext>(std::move(device), index, plan_, job.tables, onStarved));
  }
  while (lanes_.size() < concurrency.streams) {
    auto lane = std::make_unique<ScheduledSlot>(plan_, job.tables, concurrency.batch);
    lane->slot.number = static_cast<std::uint32_t>(lanes_.size());
    if (!devices_.empty()) {
      lane->deviceIndex = lanes_.size() % devices_.size();
      lane->slot.device = devices_[lane->deviceIndex].get();
      lane->device = std::make_unique<ChainRun>(lane->slot, *lane->slot.device);
      for (Observer* observer : observers) observer->addQueue(lane->slot.number, lane->device->queue());
    }
    lanes_.push_back(std::move(lane));
  }
}

Scheduler::~Scheduler() {
  stopping_ = true;
  std::unique_lock lock(stateMutex_);
  passIsOver_.wait(lock, [this] { return busyLanes_ == 0; });
}

void Scheduler::start(Pass pass) {
  if (pass_.isWarmup) {
    warmupAllocations_ = 0;
    for (const auto& device : devices_) warmupAllocations_ += device->statistics().driverAllocations;
    for (const auto& lane : lanes_) {
      std::ranges::fill(lane->slot.nodeTimes, Clock::duration{});
      if (lane->device) lane->device->counters() = {};
    }
  }
  pass_ = std::move(pass);
  stopping_ = false;
  nextPosition_ = 0;
  turn_ = 0;
  busyLanes_ = lanes_.size();
  for (const auto& lane : lanes_) {
    if (!takeNextBatch(*lane)) continue;
    beginBatch(*lane);
    dispatch(*lane, Plan::sourceStep);
  }
}

std::optional<std::string> Scheduler::enforceTimeLimit() {
  std::optional<std::string> overrun = findOverrun(lanes_);
  if (overrun) fail(*overrun);
  return overrun;
}

bool Scheduler::waitUntil(Clock::time_point deadline) {
  std::unique_lock lock(stateMutex_);
  if (!passIsOver_.wait_until(lock, deadline, [this] { return busyLanes_ == 0; })) return false;
  if (failed_) throw Error(failure_);
  return true;
}

void Scheduler::dispatch(ScheduledSlot& lane, std::uint32_t step) {
  (blocks_[step] ? serviceThreads_ : workers_)->submit([this, &lane, step] { drive(lane, step); });
}

// A finished step runs its first ready successor itself. A lone worker keeps them all, since nobody could take one.
void Scheduler::drive(ScheduledSlot& lane, std::uint32_t firstStep) noexcept {
  const bool onServiceThread = blocks_[firstStep];
  if (!observers.empty()) assignThreadRole(onServiceThread ? ThreadRole::Service : ThreadRole::Worker);
  const bool keepsAll = concurrency_.threads == 1 && !onServiceThread;
  boost::container::small_vector<std::uint32_t, 16> own{firstStep};
  const auto makeReady = [&](std::uint32_t step) {
    if (blocks_[step] == onServiceThread && (keepsAll || own.empty())) {
      own.push_back(step);
    } else {
      dispatch(lane, step);
    }
  };
  while (!own.empty()) {
    const std::uint32_t step = own.front();
    own.erase(own.begin());
    if (!execute(lane, step)) continue;
    if (plan_.steps[step].kind == Step::Kind::Sinks) {
      beginBatch(lane);
      makeReady(Plan::sourceStep);
      continue;
    }
    if (lane.eventByEvent) {
      makeReady(step + 1);
      continue;
    }
    // Once the last successor is released the job may end, so nothing of it is read after that.
    const std::span<const std::uint32_t> successors = plan_.steps[step].successors;
    for (const std::uint32_t successor : successors) {
      if (lane.pending[successor].fetch_sub(1, std::memory_order_acq_rel) == 1) makeReady(successor);
    }
  }
}

bool Scheduler::execute(ScheduledSlot& lane, std::uint32_t index) {
  const Step& step = plan_.steps[index];
  if (step.kind == Step::Kind::Sinks) return finishBatch(lane);
  if (step.kind == Step::Kind::Chain) return advanceChain(lane, index);
  if (index == Plan::sourceStep) return readSource(lane);
  const bool hasNoCallback = step.kind == Step::Kind::Complete && lane.slot.isRedoneOnCpu;
  if (isRunning(lane) && !hasNoCallback) guarded(lane, [&] { lane.slot.produce(step.index); });
  return true;
}

bool Scheduler::readSource(ScheduledSlot& lane) {
  if (!isRunning(lane)) return true;
  Slot& slot = lane.slot;
  if (!ConditionsStore::areReady(slot.versions, lane.deviceIndex)) {
    serviceThreads_->submit([this, &lane] {
      if (!observers.empty()) assignThreadRole(ThreadRole::Service);
      guarded(lane, [&] { conditions_.makeReady(lane.slot.versions, lane.slot.device); });
      dispatch(lane, Plan::sourceStep);
    });
    return false;
  }
  guarded(lane, [&] {
    conditions_.check(slot.versions, slot.numbers.front());
    slot.produce(plan_.source);
  });
  return true;
}

// Entered when the chain is ready, then after each callback and each answer from the pool.
bool Scheduler::advanceChain(ScheduledSlot& lane, std::uint32_t step) {
  const std::uint32_t chain = plan_.steps[step].index;
  if (lane.chains[chain].isBusy() && !needsAnotherAttempt(lane, chain)) return true;
  if (!isRunning(lane)) return true;
  bool hasDeviceWork = false;
  guarded(lane, [&] {
    if (lane.slot.isRedoneOnCpu) {
      for (const std::uint32_t node : plan_.chains[chain].nodes) lane.slot.produce(node);
    } else {
      hasDeviceWork = lane.device->selectEvents(chain);
    }
  });
  if (!hasDeviceWork) return true;

  Arena& arena = lane.device->arena();
  if (!arena.isReady() && !arena.tryToLease()) {
    const auto adopt = [this, &lane, step](auto granted, std::exception_ptr error) {
      guarded(lane, [&] {
        if (error) std::rethrow_exception(error);
        granted ? lane.device->arena().adopt(*granted) : giveUpOnBatch(lane);
      });
      dispatch(lane, step);
    };
    lane.device->context().pool().request(arena.wanted(), lane.position, adopt);
    return false;
  }
  lane.chains[chain].begin(lane.slot.numbers.front(), lane.slot.numbers.back());
  lane.device->enqueue();
  lane.device->queue().notify([this, &lane, step] {
    observeCallback(lane.slot);
    dispatch(lane, step);
  });
  return false;
}

bool Scheduler::needsAnotherAttempt(ScheduledSlot& lane, std::uint32_t chain) {
  using Verdict = ChainRun::Verdict;
  Verdict verdict = Verdict::Done;
  guarded(lane, [&] {
    verdict = lane.device->examine();
    if (verdict == Verdict::TooLarge) giveUpOnBatch(lane);
  });
  lane.chains[chain].end();
  if (verdict != Verdict::NeedsLease) return verdict == Verdict::Redo;
  // No slot holds memory while it waits for more. Past the first chain, that means starting the batch again.
  if (chain == 0) {
    lane.device->arena().release();
  } else {
    lane.outcome = Outcome::Restart;
  }
  return chain == 0;
}

void Scheduler::giveUpOnBatch(ScheduledSlot& lane) {
  if (lane.isShrunk) throw lane.device->tooLarge();
  lane.outcome = Outcome::Shrink;
}

void Scheduler::prepareRerun(ScheduledSlot& lane) {
  const Outcome outcome = lane.outcome;
  lane.slot.dropResults();
  lane.slot.isRedoneOnCpu = lane.slot.isRedoneOnCpu || outcome == Outcome::OnCpu;
  if (!lane.slot.isRedoneOnCpu) lane.handledFault.reset();
  lane.eventByEvent = lane.eventByEvent || outcome != Outcome::Restart;
  if (lane.device && outcome != Outcome::Isolate) lane.device->arena().release();
  if (outcome != Outcome::Shrink) return;
  lane.isShrunk = true;
  lane.device->resize(true);
}

// True if the lane has another batch to run.
bool Scheduler::finishBatch(ScheduledSlot& lane) {
  const bool isOver = failed_;
  if (!isOver && lane.outcome != Outcome::Fine && lane.outcome != Outcome::Skipped) {
    prepareRerun(lane);
    return true;
  }
  if (lane.device && isOver) lane.device->arena().release();

  // After a failure every batch still takes its turn, so that none is left waiting.
  const bool ordered = !plan_.sinks.empty() && !pass_.isWarmup;
  if (ordered && !takeTurn(lane)) return false;
  if (std::optional<SkippedEvent>& skipped = lane.slot.skipped) {
    guarded(lane, [&] { skipped->id = plan_.sourceComponent().id(skipped->number); });
  }
  if (ordered && !failed_) guarded(lane, [&] { lane.slot.consume(job_.stored); });
  if (!pass_.isWarmup) guarded(lane, [&] { countBatch(lane); });
  lane.slot.dropResults();
  lane.slot.isRedoneOnCpu = false;
  lane.handledFault.reset();
  lane.position = isOver ? lane.end : lane.position + lane.slot.size();
  if (ordered) passTurn(lane.position);

  const bool hasMore = lane.position < lane.end;
  if (lane.isShrunk) lane.device->resize(hasMore);
  lane.isShrunk = lane.isShrunk && hasMore;
  if (lane.device) lane.device->endBatch();
  if (hasMore) return true;
  if (!pass_.isWarmup) lane.latencies.add(Clock::now() - lane.claimedAt);
  if (lane.passingFault && !isOver) warnings_.add(plan_, *lane.passingFault);
  lane.passingFault.reset();
  return takeNextBatch(lane);
}

void Scheduler::countBatch(ScheduledSlot& lane) {
  Slot& slot = lane.slot;
  lane.eventsDone += slot.size();
  if (lane.handledFault) warnings_.add(plan_, *lane.handledFault);
  if (slot.skipped) return lane.skipped.push_back(*slot.skipped);
  for (const PendingWarning& warning : slot.warnings) warnings_.add(plan_, warning);
  for (std::size_t filter = 0; filter < plan_.filters.size() && !failed_; ++filter) {
    for (std::uint32_t position = 0; position < slot.size(); ++position) {
      const std::optional<bool> accepted = slot.decision(plan_.filters[filter], position);
      if (accepted) lane.decisions[filter].add({1, *accepted ? 1U : 0U});
    }
  }
}

// False if the lane is to wait, or to give way: it never waits with memory that an older one is starving for.
bool Scheduler::takeTurn(ScheduledSlot& lane) {
  const std::scoped_lock lock(turnMutex_);
  if (lane.position == turn_) return true;
  if (lane.device && lane.device->arena().lease() && lane.device->context().pool().starvedAge() < lane.position) {
    lane.outcome = Outcome::Restart;
    dispatch(lane, plan_.sinksStep());
  } else {
    waitingForTurn_.emplace(lane.position, &lane);
  }
  return false;
}

void Scheduler::passTurn(std::uint64_t position) {
  const std::scoped_lock lock(turnMutex_);
  turn_ = position;
  if (const auto next = waitingForTurn_.extract(position)) {
    dispatch(*next.mapped(), plan_.sinksStep());
  }
}

// Woken, each asks for its turn again, and so finds that it has to give way.
void Scheduler::evictWaiting(std::size_t device) {
  const std::scoped_lock lock(turnMutex_);
  std::erase_if(waitingForTurn_, [&](const auto& entry) {
    ScheduledSlot& lane = *entry.second;
    if (lane.deviceIndex != device || lane.position < lane.device->context().pool().starvedAge()) return false;
    dispatch(lane, plan_.sinksStep());
    return true;
  });
}

template <class Work>
void Scheduler::guarded(ScheduledSlot& lane, Work work) {
  try {
    work();
  } catch (const EventFault& fault) {
    handle(lane, fault);
  } catch (const DeviceFault& fault) {
    // With `sync` the slot that caused it names its module, but another may get here first.
    fail(describeDeviceFault(lanes_, fault.what()), *plan_.process->sync);
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

// A policy applies only to an event that has failed alone, so the others of its batch cannot be harmed.
void Scheduler::handle(ScheduledSlot& lane, const EventFault& fault) {
  const auto goesOn = [](const Node& node) { return node.runs && node.onError != ErrorPolicy::Stop; };
  const Node& node = plan_.nodes[fault.node];
  const std::uint64_t event = lane.slot.numbers.front();
  if (!lane.eventByEvent && std::ranges::any_of(plan_.nodes, goesOn)) {
    if (lane.outcome.exchange(Outcome::Isolate) == Outcome::Fine) {
      lane.passingFault = {fault.node, event, "a batch failed, but not when it was run again", fault.cause};
    }
    return;
  }
  lane.passingFault.reset();
  if (node.onError == ErrorPolicy::Skip) {
    lane.slot.skipped = {event, {}, node.label, fault.cause};
    lane.handledFault = {fault.node, event, "an event was skipped", fault.cause};
    lane.outcome = Outcome::Skipped;
  } else if (node.onError == ErrorPolicy::Cpu && !lane.slot.isRedoneOnCpu) {
    lane.handledFault = {fault.node, event, "an event was redone on the CPU", fault.cause};
    lane.outcome = Outcome::OnCpu;
  } else {
    fail(fault.what());
  }
}

void Scheduler::fail(const std::string& message, bool yieldsToAnother) {
  const std::scoped_lock lock(stateMutex_);
  if (!failed_ || (failureYields_ && !yieldsToAnother)) {
    failure_ = message;
    failureYields_ = yieldsToAnother;
  }
  failed_ = true;
  stopping_ = true;
}

void Scheduler::addTo(Tally& tally) const {
  using Seconds = std::chrono::duration<double>;
  Summary& summary = tally.summary;
  tally.decisions.resize(plan_.filters.size());
  LatencyHistogram latencies;
  for (const auto& lane : lanes_) {
    summary.events += lane->eventsDone;
    summary.skipped.insert(summary.skipped.end(), lane->skipped.begin(), lane->skipped.end());
    latencies.merge(lane->latencies);
    for (std::size_t filter = 0; filter < plan_.filters.size(); ++filter)
      tally.decisions[filter].add(lane->decisions[filter]);
    for (std::size_t index = 0; index < plan_.order.size(); ++index) {
      summary.modules[index].hostSeconds += Seconds(lane->slot.nodeTimes[plan_.order[index]]).count();
    }
    if (!lane->device) continue;
    summary.transferSeconds += Seconds(lane->device->counters().transferTime).count();
    summary.redoneChains += lane->device->counters().redone;
    summary.replayedChains += lane->device->counters().replayed;
  }
  for (const auto& device : devices_) {
    const MemoryPool::Statistics statistics = device->statistics();
    summary.devices.push_back(device->device().name());
    summary.peakDeviceBytes += statistics.peak.device;
    summary.peakPinnedBytes += statistics.peak.pinned;
    summary.driverAllocations += statistics.driverAllocations;
  }
  summary.driverAllocations -= warmupAllocations_;
  summary.latency = {latencies.quantileSeconds(0.5), latencies.quantileSeconds(0.9), latencies.quantileSeconds(0.99),
                     latencies.quantileSeconds(1)};
  summary.warnings = warnings_.counted();
}

}  // namespace penstock::detail
