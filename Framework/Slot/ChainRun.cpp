#include "Framework/Slot/ChainRun.h"

#include <fmt/format.h>

#include "Framework/Slot/Download.h"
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
      space_(slot, context),
      replays_(*plan_->process->graphs && !*plan_->process->sync && *plan_->process->memoryDebug == "off"),
      recordings_(plan_->chains.size()) {
  resize(false);
}

void ChainRun::resize(bool forSingleEvents) {
  space_.maxEvents = forSingleEvents ? 1 : slot_->batch;
  space_.header = Header(*plan_, space_.maxEvents);
  space_.rooms.clear();
  for (const Offer& room : plan_->rooms) {
    space_.rooms.emplace_back(
        forSingleEvents ? 1 : std::uint64_t{*static_cast<const Room*>(room.port)->start} * space_.maxEvents);
  }
  upload_.reset(*plan_);
  if (forSingleEvents) space_.arena.endStart();
  space_.arena.startAfresh();
}

void ChainRun::endBatch() {
  space_.arena.endStart();
  if (++batchesSinceSettling_ == batchesBetweenSettling) {
    batchesSinceSettling_ = 0;
    for (RoomSize& room : space_.rooms) room.settle();
    upload_.settle();
    space_.arena.settle();
  }
  if (space_.context.pool().isShort() || space_.context.pool().isOverBudget()) space_.arena.release();
}

bool ChainRun::selectEvents(std::uint32_t index) {
  space_.chainIndex = index;
  lastNode_ = space_.chain().nodes.front();
  std::vector<std::uint32_t>& positions = space_.places().positions;
  positions.clear();
  for (std::uint32_t position = 0; position < slot_->size(); ++position) {
    if (!slot_->firstToReject(space_.chain().filters, position)) positions.push_back(position);
  }
  return !positions.empty();
}

bool ChainRun::enqueue() noexcept {
  std::unique_lock alone(syncMutex, std::defer_lock);
  if (*plan_->process->sync) alone.lock();
  try {
    const Observed observed(Phase::Chain, *slot_);
    enqueueOrThrow();
    space_.arena.teachOthers();
  } catch (...) {
    interruption_ = std::current_exception();
    recording().layout.clear();
  }
  queuedAt_ = Clock::now();
  return !interruption_;
}

void ChainRun::enqueueOrThrow() {
  Recording& own = recording();
  slot_->dropWarningsOf(space_.chain().nodes);
  space_.queue->activate();
  Sizes start;
  for (std::uint32_t earlier = 0; earlier < space_.chainIndex; ++earlier) {
    if (space_.placesByChain[earlier].positions.empty()) continue;
    start = recordings_[earlier].end;
    own.replayable = own.replayable && recordings_[earlier].replayable;
  }
  space_.arena.rewind(start);
  {
    const Observed observed(Phase::Upload, *slot_);
    const Stopwatch stopwatch(counters_.transferTime);
    upload_.queue(space_);
  }
  if (*plan_->process->sync) space_.queue->wait();

  if (!replays_ || !own.replayable) return queueModules();
  // A layout is recorded when it comes a second time, so that none is recorded while the rooms are still growing.
  describeLayout();
  if (layout_ != own.layout) {
    own.layout = layout_;
    own.recorded = false;
    return queueModules();
  }
  if (!own.recorded && !record()) return queueModules();
  // A smaller lease may by now have the addresses of the one that the chain was recorded in.
  space_.arena.reserve(own.needed);
  const Stopwatch stopwatch(counters_.transferTime);
  const Observed observed(Phase::Replay, *slot_);
  space_.queue->replay(space_.chainIndex);
  ++counters_.replayed;
}

// All that decides the addresses and the launches of a chain.
void ChainRun::describeLayout() {
  const Lease& lease = space_.arena.lease().value();
  const auto word = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
  layout_ = {word(lease.device.data()),  lease.device.size(),        word(lease.pinned.data()), space_.maxEvents,
             word(space_.header.base()), space_.arena.mark().device, space_.arena.mark().pinned};
  for (const RoomSize& room : space_.rooms) layout_.push_back(room.rows());
  const auto add = [&](const DeviceProduct& input) {
    layout_.insert(layout_.end(), {word(input.columns), word(input.offsets), input.room});
  };
  for (const std::uint32_t product : space_.chain().uploads) add(space_.places().products[product]);
  for (const Chain::Carried& carried : space_.chain().carried)
    add(space_.placesByChain[carried.chain].products[carried.product]);
}

bool ChainRun::record() {
  Recording& own = recording();
  const Sizes start = space_.arena.mark();
  try {
    const Observed observed(Phase::Record, *slot_);
    space_.queue->record(space_.chainIndex, [&] { queueModules(); });
  } catch (const Error&) {
    own.replayable = false;  // if recording was not the cause, the direct run meets the error again
  }
  own.recorded = own.replayable;
  if (!own.recorded) space_.arena.rewind(start);
  return own.recorded;
}

void ChainRun::queueModules() {
  Recording& own = recording();
  space_.dependsOnEvents = false;
  carryProducts(space_);
  for (const std::uint32_t node : space_.chain().nodes) acquire(node);
  {
    const Observed observed(Phase::Download, *slot_);
    const Stopwatch stopwatch(counters_.transferTime);
    queueDownload(space_);
  }
  if (*plan_->process->sync) space_.queue->wait();
  own.replayable = own.replayable && !space_.dependsOnEvents;
  own.end = space_.arena.mark();
  own.needed = space_.arena.neededSinceRewind();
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
      if (isCreatedHere(port)) space_.places().products[port->id] = {};
    }
    Batch batch(space_, index);
    node.type->acquire(*node.component, batch);
    space_.arena.dropScratch();
    for (const Port* port : node.component->declaredPorts()) {
      if (isCreatedHere(port) && space_.places().products[port->id].offsets == nullptr) {
        throw Error(fmt::format("it did not create its output '{}'", port->name));
      }
    }
    if (*plan_->process->sync) space_.queue->wait();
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

ChainRun::Verdict ChainRun::examine() {
  slot_->chainTimes[space_.chainIndex] += Clock::now() - queuedAt_;
  hitRowLimit_ = false;
  try {
    if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
  } catch (const ArenaExhausted&) {
    space_.queue->throwIfFaulted();
    return space_.arena.outgrow() ? Verdict::NeedsLease : Verdict::TooLarge;
  } catch (const RowLimit&) {
    hitRowLimit_ = true;
    return Verdict::TooLarge;
  }
  space_.queue->throwIfFaulted();
  const Verdict verdict = judgeHeader(space_.places().result);
  if (verdict == Verdict::Redo) ++counters_.redone;
  if (verdict != Verdict::Done) return verdict;
  publishDownloads(space_);
  return verdict;
}

ChainRun::Verdict ChainRun::judgeHeader(const Header& header) {
  bool allFit = true;
  for (std::size_t room = 0; room < space_.rooms.size(); ++room) {
    if (header.claims()[room] > RoomSize::mostRows) {
      lastNode_ = plan_->rooms[room].node;
      hitRowLimit_ = true;
      return Verdict::TooLarge;
    }
    allFit = space_.rooms[room].fit(header.claims()[room]) && allFit;
  }
  if (!allFit) return Verdict::Redo;
  if (*header.eventCount() != space_.eventCount()) {
    throw Error(
        fmt::format("{}: a kernel wrote over the slot's header; run compute-sanitizer with --set "
                    "process.memory_debug=separate to find it",
                    slot_->describeEvents()));
  }
  for (std::uint32_t event = 0; event < space_.eventCount(); ++event) {
    if (header.statuses()[event] == 0) continue;
    const Offer& failure = plan_->failures.at(plan_->failures.size() - header.statuses()[event]);
    throw EventFault(failure.node,
                     fmt::format("event {}, {}, on the device", slot_->numbers[space_.places().positions[event]],
                                 plan_->nodes[failure.node].describe()),
                     failure.port->help);
  }
  return Verdict::Done;
}

EventFault ChainRun::tooLarge() const {
  const std::size_t budget = space_.context.pool().budget();
  const std::size_t needed = total(space_.arena.needed());
  std::string cause;
  if (hitRowLimit_) {
    cause = fmt::format("it needs more than the {} rows that a device collection can have", RoomSize::mostRows);
  } else if (needed + columnAlignment <= budget) {
    cause = fmt::format(
        "{} cannot allocate {}; is another program using it, or has the host or its cgroup too little to pin? Try "
        "--backend cpu",
        space_.context.device().name(), formatBytes(total(space_.arena.wanted())));
  } else {
    cause = fmt::format(
        "this event alone needs at least {} of device and pinned memory, and {}; "
        "raise --memory (process.memory), or use --backend cpu or on_error = \"cpu\"",
        formatBytes(needed), space_.context.describeBudget());
  }
  return {lastNode_, fmt::format("{}, {}, acquire", slot_->describeEvents(), plan_->nodes[lastNode_].describe()),
          cause};
}

}  // namespace penstock::detail
