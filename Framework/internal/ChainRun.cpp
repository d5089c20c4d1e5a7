#include "Framework/internal/ChainRun.h"

#include <fmt/format.h>

#include "Framework/internal/Observer.h"

namespace penstock::detail {
namespace {

constexpr unsigned batchesBetweenSettling = 16;

// With `sync`, one chain runs at a time: a fault spoils every stream, and would be blamed on whichever module waits.
std::mutex syncMutex;

}  // namespace

ChainRun::ChainRun(Slot& slot, DeviceContext& context)
    : slot_(&slot),
      plan_(&slot.plan),
      context_(&context),
      arena_(context, *plan_->process->memoryDebug == "separate"),
      queue_(context.device().makeQueue()),
      replays_(*plan_->process->graphs && !*plan_->process->sync && *plan_->process->memoryDebug == "off"),
      products_(plan_->products.size()),
      states_(plan_->chains.size()) {
  resize(false);
}

void ChainRun::resize(bool forSingleEvents) {
  maxEvents_ = forSingleEvents ? 1 : slot_->batch;
  header_ = Header(*plan_, maxEvents_);
  rooms_.clear();
  for (const Offer& room : plan_->rooms) {
    rooms_.emplace_back(forSingleEvents ? 1 : std::uint64_t{*static_cast<const Room*>(room.port)->start} * maxEvents_);
  }
  uploadRooms_.assign(plan_->products.size(), RoomSize());
  arena_.startAfresh();
}

void ChainRun::endBatch() {
  if (++batchesSinceSettling_ == batchesBetweenSettling) {
    batchesSinceSettling_ = 0;
    for (RoomSize& room : rooms_) room.settle();
    for (RoomSize& room : uploadRooms_) room.settle();
    arena_.settle();
  }
  if (context_->pool().hasWaiters()) arena_.release();
}

void ChainRun::enqueue(std::uint32_t chain) noexcept {
  std::unique_lock alone(syncMutex, std::defer_lock);
  if (*plan_->process->sync) alone.lock();
  try {
    const Observed observed(Phase::Chain, *slot_);
    enqueueOrThrow(chain);
  } catch (...) {
    interruption_ = std::current_exception();
    states_[chain].layout.clear();
  }
}

void ChainRun::enqueueOrThrow(std::uint32_t chain) {
  ChainState& state = states_[chain];
  lastNode_ = plan_->chains[chain].nodes.front();
  slot_->dropWarningsOf(plan_->chains[chain].nodes);
  queue_->activate();
  arena_.rewind(chain == 0 ? Sizes{} : states_[chain - 1].end);
  queueUpload(plan_->chains[chain]);
  if (*plan_->process->sync) queue_->wait();

  if (chain > 0 && !states_[chain - 1].replayable) state.replayable = false;
  if (!replays_ || !state.replayable) return queueModules(chain);
  // A layout is recorded when it comes a second time, so that none is recorded while the rooms are still growing.
  describeLayout();
  if (layout_ != state.layout) {
    state.layout = layout_;
    state.recorded = false;
    return queueModules(chain);
  }
  if (!state.recorded && !record(chain)) return queueModules(chain);
  const Stopwatch stopwatch(counters_.transferTime);
  const Observed observed(Phase::Replay, *slot_);
  queue_->replay(chain);
  arena_.noteReplay(state.needed);
  ++counters_.replayed;
}

// All that decides the addresses and the launches of a chain.
void ChainRun::describeLayout() {
  const Lease& lease = arena_.lease().value();
  layout_ = {reinterpret_cast<std::uintptr_t>(lease.device.data()), lease.device.size(),
             reinterpret_cast<std::uintptr_t>(lease.pinned.data()), maxEvents_};
  for (const RoomSize& room : rooms_) layout_.push_back(room.rows());
  for (const RoomSize& room : uploadRooms_) layout_.push_back(room.rows());
}

bool ChainRun::record(std::uint32_t chain) {
  ChainState& state = states_[chain];
  const Sizes start = arena_.mark();
  try {
    const Observed observed(Phase::Record, *slot_);
    queue_->record(chain, [&] { queueModules(chain); });
  } catch (const Error&) {
    state.replayable = false;  // if recording was not the cause, the direct run meets the error again
  }
  state.recorded = state.replayable;
  if (!state.recorded) arena_.rewind(start);
  return state.recorded;
}

void ChainRun::queueModules(std::uint32_t chain) {
  ChainState& state = states_[chain];
  dependsOnEvents_ = false;
  for (const std::uint32_t node : plan_->chains[chain].nodes) acquire(node);
  queueDownload(plan_->chains[chain], state);
  if (*plan_->process->sync) queue_->wait();
  state.replayable = state.replayable && !dependsOnEvents_;
  state.end = arena_.mark();
  state.needed = arena_.neededSinceRewind();
}

void ChainRun::acquire(std::uint32_t index) {
  const Node& node = plan_->nodes[index];
  const auto isCreatedHere = [](const Port* port) {
    return port->kind == PortKind::Output || port->kind == PortKind::PinnedResult;
  };
  const auto context = [&] { return fmt::format("{}, {}", slot_->describeEvents(), node.describe()); };
  lastNode_ = index;
  const Stopwatch stopwatch(slot_->nodeTimes[index]);
  const Observed observed(Phase::Acquire, *slot_, index);
  try {
    for (const Port* port : node.component->declaredPorts()) {
      if (isCreatedHere(port)) products_[port->id] = {};
    }
    Batch batch(*this, index);
    node.type->acquire(*node.component, batch);
    arena_.dropScratch();
    for (const Port* port : node.component->declaredPorts()) {
      if (isCreatedHere(port) && products_[port->id].offsets == nullptr) {
        throw Error(fmt::format("it did not create its output '{}'", port->name));
      }
    }
    if (*plan_->process->sync) queue_->wait();
  } catch (const DeviceFault&) {
    if (!*plan_->process->sync) throw;
    rethrowIn(context() + ", on the device");
  } catch (const ArenaExhausted&) {
    throw;
  } catch (const RowLimit&) {
    throw;
  } catch (...) {
    rethrowIn(context() + ", acquire");
  }
}

std::byte* ChainRun::poisoned(MemoryKind kind, std::byte* memory, std::size_t bytes) {
  if (slot_->poisons && kind == MemoryKind::Device) queue_->fill(memory, poisonByte, bytes);
  if (slot_->poisons && kind == MemoryKind::Pinned) std::memset(memory, poisonByte, bytes);
  return memory;
}

ChainRun::Verdict ChainRun::examine(std::uint32_t chain) {
  hitRowLimit_ = false;
  try {
    if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
  } catch (const ArenaExhausted&) {
    queue_->throwIfFaulted();
    return arena_.outgrow() ? Verdict::NeedsLease : Verdict::TooLarge;
  } catch (const RowLimit&) {
    hitRowLimit_ = true;
    return Verdict::TooLarge;
  }
  queue_->throwIfFaulted();
  const Verdict verdict = judgeHeader(states_[chain].result);
  if (verdict == Verdict::Redo) ++counters_.redone;
  if (verdict != Verdict::Done) return verdict;
  for (const Download& download : states_[chain].downloads) publish(download);
  return verdict;
}

ChainRun::Verdict ChainRun::judgeHeader(const Header& header) {
  bool allFit = true;
  for (std::size_t room = 0; room < rooms_.size(); ++room) {
    if (header.claims()[room] > RoomSize::mostRows) {
      lastNode_ = plan_->rooms[room].node;
      hitRowLimit_ = true;
      return Verdict::TooLarge;
    }
    allFit = rooms_[room].fit(header.claims()[room]) && allFit;
  }
  if (!allFit) return Verdict::Redo;
  if (*header.eventCount() != slot_->size()) {
    throw Error(
        fmt::format("{}: a kernel wrote over the slot's header; run compute-sanitizer with --set "
                    "process.memory_debug=separate to find it",
                    slot_->describeEvents()));
  }
  for (std::uint32_t position = 0; position < slot_->size(); ++position) {
    if (header.statuses()[position] == 0) continue;
    const Offer& failure = plan_->failures.at(plan_->failures.size() - header.statuses()[position]);
    throw Error(fmt::format("event {}, {}, on the device: {}", slot_->numbers[position],
                            plan_->nodes[failure.node].describe(), failure.port->help));
  }
  return Verdict::Done;
}

std::string ChainRun::describeTooLarge() const {
  const std::string context =
      fmt::format("{}, {}, acquire", slot_->describeEvents(), plan_->nodes[lastNode_].describe());
  if (hitRowLimit_)
    return fmt::format("{}: it needs more than the {} rows that a device collection can have", context,
                       RoomSize::mostRows);
  const std::size_t budget = context_->pool().budget();
  const std::size_t needed = total(arena_.needed());
  if (needed + columnAlignment <= budget) {
    return fmt::format("{}: {} cannot allocate {}; is another program using it? Try --backend cpu", context,
                       context_->device().name(), formatBytes(total(arena_.wanted())));
  }
  return fmt::format(
      "{}: this event alone needs at least {} of device and pinned memory, and the budget leaves {}; "
      "raise --memory (process.memory) or use --backend cpu",
      context, formatBytes(needed), formatBytes(budget));
}

}  // namespace penstock::detail
