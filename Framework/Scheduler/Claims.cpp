// How the scheduler's slots come by their events.

#include <boost/container/small_vector.hpp>

#include "Framework/Scheduler/Scheduler.h"
#include "Framework/Support/Signals.h"

namespace penstock::detail {
namespace {

std::uint64_t numberAt(const EventSelection& selection, std::uint64_t position) {
  return selection[position < selection.size() ? position : position % selection.size()];
}

}  // namespace

bool Scheduler::takeNextBatch(ScheduledSlot& lane) {
  if (conditions_.changes()) return takeNextBatchWithVersions(lane);
  if (claimEvents(lane) == Claim::Made) return true;
  retire(lane);
  return false;
}

// A slot that lets go of its versions may make room for those that wait, so it claims for them too.
bool Scheduler::takeNextBatchWithVersions(ScheduledSlot& lane) {
  boost::container::small_vector<std::pair<ScheduledSlot*, Claim>, 4> served;
  {
    const std::scoped_lock lock(claimMutex_);
    lane.slot.versions.clear();
    waitingForVersions_.push_front(&lane);
    while (!waitingForVersions_.empty()) {
      Claim claim = Claim::NoEventsLeft;
      try {
        claim = claimEvents(*waitingForVersions_.front());
      } catch (const std::exception& error) {  // from the source, asked for an event's identifier
        fail(error.what());
      }
      if (claim == Claim::MustWait) break;
      served.emplace_back(waitingForVersions_.front(), claim);
      waitingForVersions_.pop_front();
    }
    if (served.empty() && lane.device) lane.device->arena().release();
  }
  const bool goesOn = !served.empty() && served.front().second == Claim::Made;
  // Its own lane comes last, which keeps the job alive meanwhile.
  for (; served.size() > (goesOn ? 1 : 0); served.pop_back()) {
    ScheduledSlot& next = *served.back().first;
    if (served.back().second == Claim::NoEventsLeft) {
      retire(next);
    } else {
      beginBatch(next);
      dispatch(next, Plan::sourceStep);
    }
  }
  return goesOn;
}

Scheduler::Claim Scheduler::claimEvents(ScheduledSlot& lane) {
  if (stopping_ || interruptingSignal() != 0) return Claim::NoEventsLeft;
  const bool changes = conditions_.changes();
  lane.position = nextPosition_.fetch_add(changes ? 0 : concurrency_.batch, std::memory_order_relaxed);
  lane.end = std::min(lane.position + concurrency_.batch, pass_.events);
  if (lane.position >= lane.end) return Claim::NoEventsLeft;
  if (changes) {
    HeldVersions& held = lane.slot.versions;
    if (!conditions_.tryHold(numberAt(pass_.selection, lane.position), held)) return Claim::MustWait;
    std::uint64_t change = lane.position + 1;
    while (change < lane.end && conditions_.holdFor(held, numberAt(pass_.selection, change))) ++change;
    nextPosition_ = lane.end = change;
  }
  lane.eventByEvent = false;
  lane.claimedAt = Clock::now();
  return Claim::Made;
}

void Scheduler::beginBatch(ScheduledSlot& lane) const {
  lane.slot.numbers.clear();
  const std::uint64_t end = lane.eventByEvent ? lane.position + 1 : lane.end;
  for (std::uint64_t position = lane.position; position < end; ++position) {
    lane.slot.numbers.push_back(numberAt(pass_.selection, position));
  }
  for (std::size_t step = 0; step < plan_.steps.size(); ++step) {
    lane.pending[step].store(plan_.steps[step].prerequisites, std::memory_order_relaxed);
  }
  lane.outcome.store(Outcome::Fine, std::memory_order_relaxed);
}

void Scheduler::retire(ScheduledSlot& lane) {
  if (lane.device) lane.device->arena().release();
  const std::scoped_lock lock(stateMutex_);
  if (--busyLanes_ == 0) passIsOver_.notify_all();
}

}  // namespace penstock::detail
