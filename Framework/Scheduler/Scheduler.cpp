#include "Framework/Scheduler/Scheduler.h"

#include <boost/container/small_vector.hpp>
#include <boost/range/adaptor/reversed.hpp>

#include "Framework/Slot/BatchContents.h"
#include "Framework/Slot/Observed.h"

namespace penstock::detail {
namespace {

bool stepBlocks(const Plan& plan, const Step& step) {
  if (step.kind == Step::Kind::Gate) return false;
  if (step.kind == Step::Kind::Chain) return *plan.process->sync || *plan.process->memoryDebug == "separate";
  if (step.index == plan.source) return plan.sourceComponent().blocks();
  return static_cast<const Module&>(*plan.nodes[step.index].component).blocks();
}

// One core reads more slowly than a device works, and a batch waits for its last event. The watchdog, like a source
// with a state for each slot, follows one event at a time.
bool mayReadSideBySide(const Plan& plan) {
  const Source& source = plan.sourceComponent();
  const auto isState = [](const Port* port) { return port->kind == PortKind::SlotState; };
  return source.blocks() && !plan.chains.empty() && *plan.process->moduleSeconds == 0 &&
         std::ranges::none_of(source.declaredPorts(), isState);
}

}  // namespace

// A finished step runs its first ready successor itself. A lone worker keeps them all, since nobody could take one.
class Scheduler::Agenda {
 public:
  Agenda(Scheduler& scheduler, ScheduledSlot& slot, std::uint32_t firstStep)
      : scheduler_(scheduler), slot_(slot), blocks_(scheduler.blocks_[firstStep]), steps_{firstStep} {}

  void add(std::uint32_t step) {
    const bool keepsAll = scheduler_.concurrency_.threads == 1 && !blocks_;
    // The steps after the outputs are too short to be worth a change of thread.
    const bool suitsThread = scheduler_.blocks_[step] == blocks_ || step >= scheduler_.endStep();
    suitsThread && (keepsAll || steps_.empty()) ? steps_.push_back(step) : scheduler_.dispatch(slot_, step);
  }

  std::optional<std::uint32_t> take() {
    if (steps_.empty()) return std::nullopt;
    const std::uint32_t step = steps_.front();
    steps_.erase(steps_.begin());
    return step;
  }

 private:
  Scheduler& scheduler_;
  ScheduledSlot& slot_;
  bool blocks_;
  boost::container::small_vector<std::uint32_t, 16> steps_;
};

Scheduler::Scheduler(std::shared_ptr<const JobState> job, Concurrency concurrency,
                     std::vector<std::unique_ptr<Device>> devices)
    : job_(std::move(job)),
      plan_(job_->plan),
      concurrency_(concurrency),
      workers_(makeWorkers(concurrency.threads, !devices.empty())),
      order_(plan_.sinks.size()),
      firstLeases_(devices.size()),
      conditions_(plan_, job_->tables, *job_, devices.size()),
      buffers_(*job_->memory, concurrency.streams, !devices.empty()) {
  for (const Step& step : plan_.steps) blocks_.push_back(stepBlocks(plan_, step));
  for (const std::uint32_t sink : plan_.sinks) blocks_.push_back(plan_.sinkAt(sink).blocks() || plan_.nodes[sink].roll);
  const unsigned threadsForSlots = std::min(concurrency.streams, 32U);
  if (mayReadSideBySide(plan_)) {
    readers_ = std::make_unique<Readers>(concurrency.threads, threadsForSlots);
    blocks_[Plan::sourceStep] = false;  // it only hands the batch to them
  }
  if (std::ranges::count(blocks_, true) > 0 || conditions_.changes()) {
    const auto threads = threadsForSlots + static_cast<unsigned>(plan_.sinks.size());
    serviceThreads_ = std::make_unique<ThreadPool>(threads, concurrency.threads);
  }
  blocks_.resize(afterReadersStep() + 1);
  // Woken, each comes to the gate again, and so finds that it has to give way.
  const auto onStarved = [this] {
    for (ScheduledSlot* slot : order_.evict()) dispatch(*slot, plan_.gateStep());
  };
  const HostMemory host = job_->memory->host();
  for (auto& device : devices) {
    const HostMemory pinnable{host.limit, host.share / 2 / devices.size()};
    devices_.push_back(std::make_unique<DeviceContext>(std::move(device), devices_.size(), plan_, pinnable,
                                                       concurrency.threads, job_->tables, onStarved));
  }
  if (!devices_.empty()) {
    const auto isUploaded = [this](std::uint32_t product) { return plan_.isUploaded(product); };
    pinnedRows_ = job_->heldRows->pin(devices_.front()->device(), isUploaded, host.share / 4);
  }
  for (std::uint32_t number = 0; number < concurrency.streams; ++number) {
    ScheduledSlot& slot = *slots_.emplace_back(std::make_unique<ScheduledSlot>(plan_, job_->tables, concurrency.batch));
    slot.number = number;
    slot.job = job_.get();
    roster_.add(slot);
    if (devices_.empty()) continue;
    slot.deviceContext = devices_[number % devices_.size()].get();
    slot.pinnedRows = &pinnedRows_;
    slot.chains = std::make_unique<ChainRun>(slot, *slot.deviceContext);
    for (Observer* observer : observers) observer->addQueue(number, slot.chains->queue());
  }
  statistics_.restart();
  job_->memory->onChange([this, least = job_->memoryKeptForWork()](std::size_t bytes) {
    for (const auto& device : devices_) device->setSpentElsewhere(std::max(bytes, least));
  });
}

Scheduler::~Scheduler() {
  drain();
  job_->memory->onChange({});
}

void Scheduler::drain() {
  dealer_.close();
  roster_.waitUntilAllHaveLeft(Clock::time_point::max());
  if (job_->backlog) job_->backlog->shutDown();
}

void Scheduler::start(Pass pass) {
  if (dealer_.pass().isWarmup) {
    statistics_.restart();
    errors_.forgetFailedGroups();
  }
  dealer_.start(std::move(pass));
  order_.start();
  if (job_->backlog) {
    const std::chrono::duration<double> wait(*plan_.process->batchWait);
    job_->backlog->open({dealer_.pass().selection.ranges().front(), concurrency_.batch,
                         std::chrono::duration_cast<Clock::duration>(wait),
                         [this] { startDeals(dealer_.dealToWaiting(), nullptr); }});
  }
  callUpSlots();
}

std::optional<std::string> Scheduler::enforceTimeLimit() {
  std::optional<std::string> overrun = findOverrun(slots_);
  if (overrun) errors_.fail(*overrun);
  return overrun;
}

bool Scheduler::waitUntil(Clock::time_point deadline) {
  if (!roster_.waitUntilAllHaveLeft(deadline)) return false;
  errors_.throwIfFailed();
  return true;
}

void Scheduler::dispatch(ScheduledSlot& slot, std::uint32_t step) {
  (blocks_[step] ? serviceThreads_ : workers_)->submit([this, &slot, step] { drive(slot, step); });
}

// Once a slot's last step is handed on the job may end, so nothing of it is read after that.
void Scheduler::drive(ScheduledSlot& slot, std::uint32_t firstStep) noexcept {
  if (!observers.empty()) assignThreadRole(blocks_[firstStep] ? ThreadRole::Service : ThreadRole::Worker);
  Agenda agenda(*this, slot, firstStep);
  while (const std::optional<std::uint32_t> step = agenda.take()) {
    if (*step == afterReadersStep()) {
      addSuccessors(slot, Plan::sourceStep, agenda);
    } else if (*step == nextBatchStep()) {
      takeNextBatch(slot, agenda);
    } else if (*step == endStep()) {
      endEvents(slot, agenda);
    } else if (*step > plan_.gateStep()) {
      consume(slot, *step - outputStep(0), agenda);
    } else if (*step == plan_.gateStep()) {
      passGate(slot, agenda);
    } else if (execute(slot, *step)) {
      addSuccessors(slot, *step, agenda);
    }
  }
}

void Scheduler::addSuccessors(ScheduledSlot& slot, std::uint32_t step, Agenda& agenda) const {
  if (slot.reruns.mode() != Reruns::Mode::Whole) return agenda.add(step + 1);
  for (const std::uint32_t successor : std::span(plan_.steps[step].successors)) {
    if (slot.pending[successor].fetch_sub(1, std::memory_order_acq_rel) == 1) agenda.add(successor);
  }
}

bool Scheduler::execute(ScheduledSlot& slot, std::uint32_t index) {
  const Step& step = plan_.steps[index];
  if (step.kind == Step::Kind::Chain) {
    if (!advanceChain(slot, index)) return false;
    firstLeaseOf(slot).stopLooking(slot.number);
    return true;
  }
  if (index == Plan::sourceStep) return readSource(slot);
  const bool hasNoCallback = step.kind == Step::Kind::Complete && slot.isRedoneOnCpu;
  if (isRunning(slot) && !hasNoCallback) errors_.guarded(slot, [&] { slot.produce(step.index); });
  return true;
}

bool Scheduler::readSource(ScheduledSlot& slot) {
  if (!isRunning(slot)) return true;
  if (!ConditionsStore::areReady(slot.versions, slot.deviceContext != nullptr ? slot.deviceContext->index() : 0)) {
    serviceThreads_->submit([this, &slot] {
      if (!observers.empty()) assignThreadRole(ThreadRole::Service);
      errors_.guarded(slot, [&] { conditions_.makeReady(slot.versions, slot.deviceContext); });
      dispatch(slot, Plan::sourceStep);
    });
    return false;
  }
  errors_.guarded(slot, [&] {
    errors_.refuseEventsOfFailedGroups(slot);
    conditions_.check(slot.versions, slot.numbers.front());
    if (!readers_) slot.produce(plan_.source);
  });
  if (!readers_ || !isRunning(slot)) return true;
  readers_->read(slot, [this, &slot](const std::exception_ptr& failure) {
    if (failure) errors_.guarded(slot, [&] { std::rethrow_exception(failure); });
    dispatch(slot, afterReadersStep());
  });
  return false;
}

// Entered when the chain is ready, then after each callback and each answer from the pool.
bool Scheduler::advanceChain(ScheduledSlot& slot, std::uint32_t step) {
  const std::uint32_t chain = plan_.steps[step].index;
  if (slot.chainActivities[chain].isBusy() && !needsAnotherAttempt(slot, chain)) return true;
  if (!isRunning(slot)) return true;
  bool hasDeviceWork = false;
  errors_.guarded(slot, [&] {
    if (slot.isRedoneOnCpu) {
      for (const std::uint32_t node : plan_.chains[chain].nodes) slot.produce(node);
    } else {
      hasDeviceWork = slot.chains->selectEvents(chain);
    }
  });
  if (!hasDeviceWork) return true;

  if (!firstLeaseOf(slot).admits(slot.number, [this, &slot, step] { dispatch(slot, step); })) return false;
  Arena& arena = slot.chains->arena();
  if (!arena.isReady() && !arena.tryToLease()) {
    const auto adopt = [this, &slot, step](auto granted, std::exception_ptr error) {
      errors_.guarded(slot, [&] {
        if (error) std::rethrow_exception(error);
        granted ? slot.chains->arena().adopt(*granted) : giveUpOnBatch(slot, slot.chains->tooLarge());
      });
      dispatch(slot, step);
    };
    slot.deviceContext->pool().request(arena.wanted(), slot.first, adopt);
    return false;
  }
  slot.chainActivities[chain].begin(slot.numbers.front(), slot.numbers.back());
  if (slot.chains->enqueue()) firstLeaseOf(slot).stopLooking(slot.number);
  slot.chains->queue().notify([this, &slot, step] {
    observeCallback(slot);
    dispatch(slot, step);
  });
  return false;
}

bool Scheduler::needsAnotherAttempt(ScheduledSlot& slot, std::uint32_t chain) {
  using Verdict = ChainRun::Verdict;
  Verdict verdict = Verdict::Done;
  errors_.guarded(slot, [&] {
    verdict = slot.chains->examine();
    if (verdict == Verdict::TooLarge) giveUpOnBatch(slot, slot.chains->tooLarge());
  });
  slot.chainActivities[chain].end();
  if (verdict != Verdict::NeedsLease) return verdict == Verdict::Redo;
  // No slot holds memory while it waits for more. Past the first chain, that means starting the batch again.
  chain == 0 ? slot.releaseLease() : void(slot.reruns.report(Reruns::Outcome::Restart));
  return chain == 0;
}

void Scheduler::giveUpOnBatch(ScheduledSlot& slot, const EventFault& tooLarge) {
  if (slot.reruns.mode() == Reruns::Mode::Shrunk) throw tooLarge;
  slot.reruns.report(Reruns::Outcome::Shrink);
}

void Scheduler::passGate(ScheduledSlot& slot, Agenda& agenda) {
  errors_.guarded(slot, [&] {
    // on_error = "cpu" is the way out for an event that is over the budget.
    if (isRunning(slot) && !slot.isRedoneOnCpu && !buffers_.measure(slot)) giveUpOnBatch(slot, buffers_.tooLarge(slot));
  });
  if (errors_.hasFailed()) {
    // It still takes its turn, so that none is left waiting.
    slot.next = slot.end;
    slot.releaseLease();
  } else if (slot.reruns.isDue()) {
    slot.reruns.begin(slot, slot.chains.get());
    if (!slot.isRedoneOnCpu) slot.handledFault.reset();
    buffers_.measure(slot);
    beginEvents(slot);
    return agenda.add(Plan::sourceStep);
  }
  if (slot.skipped) errors_.guarded(slot, [&] { slot.skipped->id = plan_.sourceComponent().id(slot.skipped->number); });
  if (plan_.sinks.empty() || dealer_.pass().isWarmup) return agenda.add(endStep());
  const std::optional<OutputOrder::Turns> turns = order_.arrive(slot);
  if (!turns) {
    slot.reruns.report(Reruns::Outcome::Restart);
    return agenda.add(plan_.gateStep());
  }
  for (const auto& [next, output] : *turns) {
    next == &slot ? agenda.add(outputStep(output)) : dispatch(*next, outputStep(output));
  }
}

void Scheduler::consume(ScheduledSlot& slot, std::uint32_t output, Agenda& agenda) {
  const std::uint32_t node = plan_.sinks[output];
  if (!errors_.hasFailed()) {
    const WriterScope scope(plan_.nodes[node].writer);
    const Stopwatch stopwatch(slot.nodeTimes[node]);
    const auto show = [&](Sink& sink, const EventSelection& leftOut) {
      auto* ofBatches = dynamic_cast<BatchSink*>(&sink);
      ofBatches != nullptr ? consumeBatch(slot, node, *ofBatches, leftOut) : slot.consume(node, sink, leftOut);
    };
    RollingOutput* rolling = job_->rolling[node].get();
    errors_.guarded(slot, [&] {
      rolling != nullptr ? rolling->share(slot, show) : show(plan_.sinkAt(node), job_->stored[output]);
    });
  }
  if (ScheduledSlot* next = order_.leave(output)) dispatch(*next, outputStep(output));
  if (slot.pendingOutputs.fetch_sub(1, std::memory_order_acq_rel) == 1) agenda.add(endStep());
}

void Scheduler::consumeBatch(ScheduledSlot& slot, std::uint32_t node, BatchSink& sink, const EventSelection& leftOut) {
  try {
    const Observed observed(Phase::Consume, slot, node);
    const auto copyOnDevice = [&](std::uint32_t product, const std::vector<std::uint32_t>& positions) {
      return deviceBatches_.copy(slot.chains->workspace(), product, positions, shared_from_this());
    };
    const auto size = static_cast<std::uint32_t>(slot.size());
    for (std::uint32_t first = 0, end = 0; first < size; first = end) {
      end = sink.takesParts() ? endOfAdjoiningRows(slot, node, leftOut, first) : size;
      const std::shared_ptr<BatchContents> batch = gatherBatch(slot, node, leftOut, first, end, copyOnDevice);
      if (batch->numbers.empty() && batch->skipped.empty() && batch->rejected.empty()) continue;
      batch->job = job_;
      const bool isWhole = end - first == size;
      batch->holdSlot = [this, &slot, isWhole] { return isWhole ? hold(slot) : nullptr; };
      sink.consumeBatch(EventBatch(batch));
    }
  } catch (...) {
    rethrowIn(slot.describeEvents() + ", " + plan_.nodes[node].describe() + ", consume");
  }
}

// A slot cannot be spared if others may need what it has: the rest of its batch, its conditions, or a share of the
// budget.
std::shared_ptr<void> Scheduler::hold(ScheduledSlot& slot) {
  const bool isNeeded = slot.reruns.mode() != Reruns::Mode::Whole || conditions_.changes() || job_->memory->isLimited();
  if (isNeeded || !roster_.tryToHold(slot)) return nullptr;
  return {&slot, [self = shared_from_this()](ScheduledSlot* held) {
            if (self->roster_.letGo(*held)) self->dispatch(*held, self->nextBatchStep());
          }};
}

void Scheduler::endEvents(ScheduledSlot& slot, Agenda& agenda) {
  if (!dealer_.pass().isWarmup && !errors_.hasFailed()) {
    errors_.guarded(slot, [&] { statistics_.countEvents(slot); });
    if (slot.next == slot.end) statistics_.countBatch(slot);
  }
  slot.handledFault.reset();
  if (job_->backlog) job_->backlog->release(slot.numbers);
  if (slot.next == slot.end) {
    if (slot.passingFault && !errors_.hasFailed()) statistics_.warn(*slot.passingFault);
    slot.passingFault.reset();
    if (!roster_.parkIfHeld(slot)) takeNextBatch(slot, agenda);
    return;
  }
  slot.reruns.endEvents(slot, slot.chains.get(), false);
  slot.first = slot.next;
  beginEvents(slot);
  agenda.add(Plan::sourceStep);
}

void Scheduler::takeNextBatch(ScheduledSlot& slot, Agenda& agenda) {
  slot.reruns.endEvents(slot, slot.chains.get(), true);
  buffers_.measureAgainstHost(slot);
  const std::size_t slotsThatFit = buffers_.slotsThatFit();
  const bool isRationed = slotsThatFit < slots_.size() || roster_.hasBeenRationed();
  const bool isDismissed = isRationed && roster_.dismisses(slot, slotsThatFit);
  if (isDismissed) slot.freeBuffers();
  buffers_.measure(slot);
  if (isRationed && !isDismissed) callUpSlots();
  if (dealTo(slot, !isDismissed)) agenda.add(Plan::sourceStep);
}

void Scheduler::callUpSlots() {
  for (ScheduledSlot* slot : roster_.callUp(buffers_.slotsThatFit())) {
    if (dealTo(*slot, true)) dispatch(*slot, Plan::sourceStep);
  }
}

bool Scheduler::dealTo(ScheduledSlot& slot, bool wantsEvents) {
  return startDeals(dealer_.deal(slot, wantsEvents), &slot);
}

bool Scheduler::startDeals(const EventDealer::Deals& deals, const ScheduledSlot* own) {
  // Its own comes last, which keeps the job alive meanwhile.
  for (const auto& [dealt, hasEvents] : boost::adaptors::reverse(deals)) {
    if (hasEvents) {
      beginEvents(*dealt);
      if (dealt == own) return true;
      dispatch(*dealt, Plan::sourceStep);
    } else {
      dealt->releaseLease();
      roster_.leave(*dealt);
    }
  }
  return false;
}

void Scheduler::beginEvents(ScheduledSlot& slot) const {
  dealer_.numberEvents(slot);
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    slot.pending[step].store(plan_.steps[step].prerequisites, std::memory_order_relaxed);
  }
}

}  // namespace penstock::detail
