#include "Framework/internal/Scheduler.h"

#include <fmt/format.h>

#include <boost/container/small_vector.hpp>

#include "Framework/internal/Observer.h"

#include "Framework/internal/LatencyHistogram.h"

namespace penstock::detail {
namespace {

constexpr std::uint32_t sourceStep = 0;
constexpr std::uint32_t noChain = ~std::uint32_t{0};

bool stepBlocks(const Plan& plan, const Step& step) {
  if (step.kind == Step::Kind::Chain) return *plan.process->sync || *plan.process->memoryDebug == "separate";
  if (step.kind != Step::Kind::Sinks) return step.index == plan.source && plan.sourceComponent().blocks();
  return std::ranges::any_of(
      plan.sinks, [&](std::uint32_t sink) { return static_cast<const Sink&>(*plan.nodes[sink].component).blocks(); });
}

}  // namespace

// A slot, and how far it has come.
struct alignas(64) Scheduler::Lane {
  Lane(const Plan& plan, const std::vector<HostTable>& tables, unsigned batch)
      : slot(plan, tables, batch), pending(plan.steps.size()) {}

  Slot slot;
  std::unique_ptr<ChainRun> device;
  std::size_t deviceIndex = 0;
  std::vector<std::atomic<std::uint32_t>> pending;  // by step: prerequisites still to finish

  // The positions that it has claimed: one batch, or what is left of one that runs event by event.
  std::uint64_t position = 0;
  std::uint64_t end = 0;
  bool eventByEvent = false;
  std::atomic<Outcome> outcome = Outcome::Fine;
  std::uint64_t eventsDone = 0;
  Clock::time_point claimedAt;
  LatencyHistogram latencies;

  // Atomic, since a fault in another slot reports them.
  std::atomic<std::uint32_t> chainInFlight = noChain;
  std::atomic<std::uint64_t> firstInFlight = 0;
  std::atomic<std::uint64_t> lastInFlight = 0;
};

Scheduler::Scheduler(const Plan& plan, const std::vector<HostTable>& tables, Concurrency concurrency,
                     std::vector<std::unique_ptr<Device>> devices)
    : plan_(plan), concurrency_(concurrency), workers_(makeWorkers(concurrency.threads)) {
  for (const Step& step : plan.steps) blocks_.push_back(stepBlocks(plan, step));
  if (std::ranges::count(blocks_, true) > 0) {
    constexpr unsigned mostServiceThreads = 16;
    serviceThreads_ = std::make_unique<ThreadPool>(std::min(concurrency.streams, mostServiceThreads));
  }
  for (auto& device : devices) {
    const auto onStarved = [this, index = devices_.size()] { evictWaiting(index); };
    devices_.push_back(std::make_unique<DeviceContext>(std::move(device), plan, tables, onStarved));
  }
  while (lanes_.size() < concurrency.streams) {
    auto lane = std::make_unique<Lane>(plan, tables, concurrency.batch);
    lane->slot.number = static_cast<std::uint32_t>(lanes_.size());
    if (!devices_.empty()) {
      lane->deviceIndex = lanes_.size() % devices_.size();
      lane->device = std::make_unique<ChainRun>(lane->slot, *devices_[lane->deviceIndex]);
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

void Scheduler::start(const Pass& pass) {
  pass_ = pass;
  stopping_ = false;
  nextPosition_ = 0;
  turn_ = 0;
  busyLanes_ = lanes_.size();
  warmupAllocations_ = 0;
  for (const auto& device : devices_) warmupAllocations_ += device->pool().statistics().driverAllocations;
  for (const auto& lane : lanes_) {
    lane->eventsDone = 0;
    lane->latencies = {};
    std::ranges::fill(lane->slot.nodeTimes, Clock::duration{});
    if (lane->device) lane->device->counters() = {};
  }
  for (const auto& lane : lanes_) {
    if (claimEvents(*lane)) {
      beginBatch(*lane);
      dispatch(*lane, sourceStep);
    } else {
      retire(*lane);
    }
  }
}

bool Scheduler::waitUntil(Clock::time_point deadline) {
  std::unique_lock lock(stateMutex_);
  if (!passIsOver_.wait_until(lock, deadline, [this] { return busyLanes_ == 0; })) return false;
  if (failed_) throw Error(failure_);
  return true;
}

void Scheduler::dispatch(Lane& lane, std::uint32_t step) {
  (blocks_[step] ? serviceThreads_ : workers_)->submit([this, &lane, step] { drive(lane, step); });
}

// A finished step runs its first ready successor itself. A lone worker keeps them all, since nobody could take one.
void Scheduler::drive(Lane& lane, std::uint32_t firstStep) noexcept {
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
      makeReady(sourceStep);
      continue;
    }
    // Once the last successor is released the job may end, so nothing of it is read after that.
    const std::span<const std::uint32_t> successors = plan_.steps[step].successors;
    for (const std::uint32_t successor : successors) {
      if (lane.pending[successor].fetch_sub(1, std::memory_order_acq_rel) == 1) makeReady(successor);
    }
  }
}

bool Scheduler::execute(Lane& lane, std::uint32_t index) {
  const Step& step = plan_.steps[index];
  if (step.kind == Step::Kind::Sinks) return finishBatch(lane);
  if (step.kind == Step::Kind::Chain) return advanceChain(lane, index);
  if (!failed_ && lane.outcome == Outcome::Fine) guarded([&] { lane.slot.produce(step.index); });
  return true;
}

// Entered when the chain is ready, then after each callback and each answer from the pool.
bool Scheduler::advanceChain(Lane& lane, std::uint32_t step) {
  const std::uint32_t chain = plan_.steps[step].index;
  if (lane.chainInFlight != noChain && !needsAnotherAttempt(lane, chain)) return true;
  if (failed_ || lane.outcome != Outcome::Fine) return true;

  Arena& arena = lane.device->arena();
  if (!arena.isReady()) {
    MemoryPool& pool = lane.device->context().pool();
    if (const std::optional<Lease> lease = pool.tryLease(arena.wanted())) {
      arena.adopt(*lease);
    } else {
      pool.request(arena.wanted(), lane.position, [this, &lane, step](auto granted, std::exception_ptr error) {
        guarded([&] {
          if (error) std::rethrow_exception(error);
          granted ? lane.device->arena().adopt(*granted) : giveUpOnBatch(lane);
        });
        dispatch(lane, step);
      });
      return false;
    }
  }
  lane.firstInFlight = lane.slot.numbers.front();
  lane.lastInFlight = lane.slot.numbers.back();
  lane.chainInFlight = chain;
  lane.device->enqueue(chain);
  lane.device->queue().notify([this, &lane, step] {
    observeCallback(lane.slot);
    dispatch(lane, step);
  });
  return false;
}

bool Scheduler::needsAnotherAttempt(Lane& lane, std::uint32_t chain) {
  using Verdict = ChainRun::Verdict;
  Verdict verdict = Verdict::Done;
  guarded([&] {
    verdict = lane.device->examine(chain);
    if (verdict == Verdict::TooLarge) giveUpOnBatch(lane);
  });
  lane.chainInFlight = noChain;
  if (verdict != Verdict::NeedsLease) return verdict == Verdict::Redo;
  // No slot holds memory while it waits for more. Past the first chain, that means starting the batch again.
  if (chain == 0) {
    lane.device->arena().release();
  } else {
    lane.outcome = Outcome::Restart;
  }
  return chain == 0;
}

void Scheduler::giveUpOnBatch(Lane& lane) {
  if (lane.eventByEvent) throw Error(lane.device->describeTooLarge());
  lane.outcome = Outcome::Split;
}

// True if the lane has another batch to run.
bool Scheduler::finishBatch(Lane& lane) {
  const bool isOver = failed_;
  if (lane.device && (isOver || lane.outcome != Outcome::Fine)) lane.device->arena().release();
  if (!isOver && lane.outcome != Outcome::Fine) {
    lane.slot.warnings.clear();
    lane.slot.dropProducts();
    if (lane.outcome == Outcome::Split) {
      lane.eventByEvent = true;
      lane.device->resize(true);
    }
    return true;
  }

  // After a failure every batch still takes its turn, so that none is left waiting.
  const bool ordered = !plan_.sinks.empty() && !pass_.isWarmup;
  if (ordered && !takeTurn(lane)) return false;
  if (ordered && !failed_) guarded([&] { lane.slot.consume(); });
  for (const PendingWarning& warning : lane.slot.warnings) {
    if (!pass_.isWarmup) warnings_.add(plan_, warning);
  }
  lane.slot.warnings.clear();
  lane.slot.dropProducts();
  lane.eventsDone += lane.slot.size();
  lane.position = isOver ? lane.end : lane.position + lane.slot.size();
  if (ordered) passTurn(lane.position);

  const bool hasMore = lane.position < lane.end;
  if (lane.eventByEvent) lane.device->resize(hasMore);
  if (lane.device) lane.device->endBatch();
  if (!hasMore) lane.latencies.add(Clock::now() - lane.claimedAt);
  if (hasMore || claimEvents(lane)) return true;
  retire(lane);
  return false;
}

bool Scheduler::claimEvents(Lane& lane) {
  if (stopping_) return false;
  lane.position = nextPosition_.fetch_add(concurrency_.batch, std::memory_order_relaxed);
  lane.end = std::min(lane.position + concurrency_.batch, pass_.events);
  lane.eventByEvent = false;
  lane.claimedAt = Clock::now();
  return lane.position < lane.end;
}

void Scheduler::beginBatch(Lane& lane) {
  const EventSelection& selection = *pass_.selection;
  lane.slot.numbers.clear();
  for (std::uint64_t position = lane.position; position < (lane.eventByEvent ? lane.position + 1 : lane.end);
       ++position) {
    lane.slot.numbers.push_back(selection[position < selection.size() ? position : position % selection.size()]);
  }
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    lane.pending[step].store(plan_.steps[step].prerequisites, std::memory_order_relaxed);
  }
  lane.outcome.store(Outcome::Fine, std::memory_order_relaxed);
}

// False if the lane is to wait, or to give way: it never waits with memory that an older one is starving for.
bool Scheduler::takeTurn(Lane& lane) {
  const std::scoped_lock lock(turnMutex_);
  if (lane.position == turn_) return true;
  if (lane.device && lane.device->arena().lease() && lane.device->context().pool().starvedAge() < lane.position) {
    lane.outcome = Outcome::Restart;
    dispatch(lane, static_cast<std::uint32_t>(plan_.steps.size() - 1));
  } else {
    waitingForTurn_.emplace(lane.position, &lane);
  }
  return false;
}

void Scheduler::passTurn(std::uint64_t position) {
  const std::scoped_lock lock(turnMutex_);
  turn_ = position;
  if (const auto next = waitingForTurn_.extract(position)) {
    dispatch(*next.mapped(), static_cast<std::uint32_t>(plan_.steps.size() - 1));
  }
}

// Woken, each asks for its turn again, and so finds that it has to give way.
void Scheduler::evictWaiting(std::size_t device) {
  const std::scoped_lock lock(turnMutex_);
  std::erase_if(waitingForTurn_, [&](const auto& entry) {
    Lane& lane = *entry.second;
    if (lane.deviceIndex != device || lane.position < lane.device->context().pool().starvedAge()) return false;
    dispatch(lane, static_cast<std::uint32_t>(plan_.steps.size() - 1));
    return true;
  });
}

void Scheduler::retire(Lane& lane) {
  if (lane.device) lane.device->arena().release();
  const std::scoped_lock lock(stateMutex_);
  if (--busyLanes_ == 0) passIsOver_.notify_all();
}

template <class Work>
void Scheduler::guarded(Work work) {
  try {
    work();
  } catch (const DeviceFault& fault) {
    fail(describeFault(fault.what()));
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void Scheduler::fail(const std::string& message) {
  const std::scoped_lock lock(stateMutex_);
  if (!failed_) failure_ = message;
  failed_ = true;
  stopping_ = true;
}

std::string Scheduler::describeFault(const std::string& cause) const {
  std::string message = fmt::format("the device faulted: {}\n  In flight were:", cause);
  for (const auto& lane : lanes_) {
    const std::uint32_t chain = lane->chainInFlight;
    if (chain == noChain) continue;
    std::vector<std::string> labels;
    for (const std::uint32_t node : plan_.chains[chain].nodes) labels.push_back(plan_.nodes[node].label);
    message +=
        fmt::format("\n    {}: {}", describeEvents(lane->firstInFlight, lane->lastInFlight), fmt::join(labels, ", "));
  }
  return message + "\n  Run again with --sync to name the module.";
}

void Scheduler::addTo(Summary& summary) const {
  using Seconds = std::chrono::duration<double>;
  LatencyHistogram latencies;
  for (const auto& lane : lanes_) {
    summary.events += lane->eventsDone;
    latencies.merge(lane->latencies);
    for (std::size_t index = 0; index < plan_.order.size(); ++index) {
      summary.modules[index].hostSeconds += Seconds(lane->slot.nodeTimes[plan_.order[index]]).count();
    }
    if (!lane->device) continue;
    summary.transferSeconds += Seconds(lane->device->counters().transferTime).count();
    summary.redoneChains += lane->device->counters().redone;
    summary.replayedChains += lane->device->counters().replayed;
  }
  for (const auto& device : devices_) {
    const MemoryPool::Statistics statistics = device->pool().statistics();
    summary.devices.push_back(device->device().name());
    summary.peakDeviceBytes += statistics.peak.device + device->conditionsBytes();
    summary.peakPinnedBytes += statistics.peak.pinned;
    summary.driverAllocations += statistics.driverAllocations;
  }
  summary.driverAllocations -= warmupAllocations_;
  summary.latency = {latencies.quantileSeconds(0.5), latencies.quantileSeconds(0.9), latencies.quantileSeconds(0.99),
                     latencies.quantileSeconds(1)};
  summary.warnings = warnings_.counted();
}

}  // namespace penstock::detail
