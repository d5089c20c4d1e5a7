#include "Framework/Slot/ChainRun.h"

#include <fmt/format.h>

#include "Framework/Slot/Observed.h"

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
      states_(plan_->chains.size()) {
  for (ChainState& each : states_) each.products.resize(plan_->products.size());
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
  if (forSingleEvents) arena_.endStart();
  arena_.startAfresh();
}

void ChainRun::endBatch() {
  arena_.endStart();
  if (++batchesSinceSettling_ == batchesBetweenSettling) {
    batchesSinceSettling_ = 0;
    for (RoomSize& room : rooms_) room.settle();
    for (RoomSize& room : uploadRooms_) room.settle();
    arena_.settle();
  }
  if (context_->pool().hasWaiters() || context_->pool().isOverBudget()) arena_.release();
}

bool ChainRun::selectEvents(std::uint32_t index) {
  chain_ = index;
  lastNode_ = chain().nodes.front();
  std::vector<std::uint32_t>& positions = state().positions;
  positions.clear();
  for (std::uint32_t position = 0; position < slot_->size(); ++position) {
    if (!slot_->firstToReject(chain().filters, position)) positions.push_back(position);
  }
  return !positions.empty();
}

void ChainRun::enqueue() noexcept {
  std::unique_lock alone(syncMutex, std::defer_lock);
  if (*plan_->process->sync) alone.lock();
  try {
    const Observed observed(Phase::Chain, *slot_);
    enqueueOrThrow();
  } catch (...) {
    interruption_ = std::current_exception();
    state().layout.clear();
  }
}

void ChainRun::enqueueOrThrow() {
  ChainState& own = state();
  slot_->dropWarningsOf(chain().nodes);
  queue_->activate();
  Sizes start;
  for (const ChainState& earlier : std::span(states_).first(chain_)) {
    if (earlier.positions.empty()) continue;
    start = earlier.end;
    own.replayable = own.replayable && earlier.replayable;
  }
  arena_.rewind(start);
  queueUpload();
  if (*plan_->process->sync) queue_->wait();

  if (!replays_ || !own.replayable) return queueModules();
  // A layout is recorded when it comes a second time, so that none is recorded while the rooms are still growing.
  describeLayout();
  if (layout_ != own.layout) {
    own.layout = layout_;
    own.recorded = false;
    return queueModules();
  }
  if (!own.recorded && !record()) return queueModules();
  const Stopwatch stopwatch(counters_.transferTime);
  const Observed observed(Phase::Replay, *slot_);
  queue_->replay(chain_);
  arena_.noteReplay(own.needed);
  ++counters_.replayed;
}

// All that decides the addresses and the launches of a chain.
void ChainRun::describeLayout() {
  const Lease& lease = arena_.lease().value();
  const auto word = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
  layout_ = {word(lease.device.data()), lease.device.size(),  word(lease.pinned.data()), maxEvents_,
             word(header_.base()),      arena_.mark().device, arena_.mark().pinned};
  for (const RoomSize& room : rooms_) layout_.push_back(room.rows());
  const auto add = [&](const DeviceProduct& input) {
    layout_.insert(layout_.end(), {word(input.columns), word(input.offsets), input.room});
  };
  for (const std::uint32_t product : chain().uploads) add(state().products[product]);
  for (const Chain::Carried& carried : chain().carried) add(states_[carried.chain].products[carried.product]);
}

bool ChainRun::record() {
  ChainState& own = state();
  const Sizes start = arena_.mark();
  try {
    const Observed observed(Phase::Record, *slot_);
    queue_->record(chain_, [&] { queueModules(); });
  } catch (const Error&) {
    own.replayable = false;  // if recording was not the cause, the direct run meets the error again
  }
  own.recorded = own.replayable;
  if (!own.recorded) arena_.rewind(start);
  return own.recorded;
}

void ChainRun::queueModules() {
  ChainState& own = state();
  dependsOnEvents_ = false;
  carryProducts();
  for (const std::uint32_t node : chain().nodes) acquire(node);
  queueDownload();
  if (*plan_->process->sync) queue_->wait();
  own.replayable = own.replayable && !dependsOnEvents_;
  own.end = arena_.mark();
  own.needed = arena_.neededSinceRewind();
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
  const Watched watched(*slot_, index, slot_->numbers.front(), slot_->numbers.back());
  try {
    for (const Port* port : node.component->declaredPorts()) {
      if (isCreatedHere(port)) state().products[port->id] = {};
    }
    Batch batch(*this, index);
    node.type->acquire(*node.component, batch);
    arena_.dropScratch();
    for (const Port* port : node.component->declaredPorts()) {
      if (isCreatedHere(port) && state().products[port->id].offsets == nullptr) {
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
    rethrowAsFaultOf(index, context() + ", acquire");
  }
}

std::byte* ChainRun::poisoned(MemoryKind kind, std::byte* memory, std::size_t bytes) {
  if (slot_->poisons && kind == MemoryKind::Device) queue_->fill(memory, poisonByte, bytes);
  if (slot_->poisons && kind == MemoryKind::Pinned) std::memset(memory, poisonByte, bytes);
  return memory;
}

ChainRun::Verdict ChainRun::examine() {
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
  const Verdict verdict = judgeHeader(state().result);
  if (verdict == Verdict::Redo) ++counters_.redone;
  if (verdict != Verdict::Done) return verdict;
  for (const Download& download : state().downloads) publish(download);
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
  if (*header.eventCount() != eventCount()) {
    throw Error(
        fmt::format("{}: a kernel wrote over the slot's header; run compute-sanitizer with --set "
                    "process.memory_debug=separate to find it",
                    slot_->describeEvents()));
  }
  for (std::uint32_t event = 0; event < eventCount(); ++event) {
    if (header.statuses()[event] == 0) continue;
    const Offer& failure = plan_->failures.at(plan_->failures.size() - header.statuses()[event]);
    throw EventFault(failure.node,
                     fmt::format("event {}, {}, on the device", slot_->numbers[state().positions[event]],
                                 plan_->nodes[failure.node].describe()),
                     failure.port->help);
  }
  return Verdict::Done;
}

EventFault ChainRun::tooLarge() const {
  const std::size_t budget = context_->pool().budget();
  const std::size_t needed = total(arena_.needed());
  std::string cause;
  if (hitRowLimit_) {
    cause = fmt::format("it needs more than the {} rows that a device collection can have", RoomSize::mostRows);
  } else if (needed + columnAlignment <= budget) {
    cause = fmt::format("{} cannot allocate {}; is another program using it? Try --backend cpu",
                        context_->device().name(), formatBytes(total(arena_.wanted())));
  } else {
    cause = fmt::format(
        "this event alone needs at least {} of device and pinned memory, and {}; "
        "raise --memory (process.memory), or use --backend cpu or on_error = \"cpu\"",
        formatBytes(needed), context_->describeBudget());
  }
  return {lastNode_, fmt::format("{}, {}, acquire", slot_->describeEvents(), plan_->nodes[lastNode_].describe()),
          cause};
}

}  // namespace penstock::detail
