#include "Framework/Scheduler/ErrorPolicy.h"

#include <algorithm>

#include "Framework/Fold.h"

namespace penstock::detail {

// A policy applies only to an event that has failed alone, so the others of its batch cannot be harmed.
void ErrorPolicy::handle(ScheduledSlot& slot, const EventFault& fault) {
  const auto goesOn = [](const Node& node) { return node.runs && node.onError != OnError::Stop; };
  const OnError policy = plan_.nodes[fault.node].onError;
  if (slot.reruns.mode() == Reruns::Mode::Whole && std::ranges::any_of(plan_.nodes, goesOn)) {
    if (slot.reruns.report(Reruns::Outcome::Isolate)) {
      slot.passingFault = {fault.node, slot.numbers.front(), "a batch failed, but not when it was run again",
                           fault.cause};
    }
    return;
  }
  slot.passingFault.reset();
  if (policy == OnError::Skip) {
    skip(slot, fault);
  } else if (policy == OnError::Cpu && !slot.isRedoneOnCpu) {
    slot.handledFault = {fault.node, slot.numbers.front(), "an event was redone on the CPU", fault.cause};
    slot.reruns.report(Reruns::Outcome::OnCpu);
  } else {
    fail(fault.what());
  }
}

void ErrorPolicy::skip(ScheduledSlot& slot, const EventFault& fault) {
  const std::uint64_t number = slot.numbers.front();
  slot.skipped = {number, {}, plan_.nodes[fault.node].label, fault.cause};
  slot.handledFault = {fault.node, number, "an event was skipped", fault.cause};
  slot.reruns.report(Reruns::Outcome::Skipped);
  if (!plan_.sourceComponent().groupsFailAlone()) return;
  const std::scoped_lock lock(mutex_);
  SkippedEvent& first =
      firstSkipped_.try_emplace(plan_.sourceComponent().groupEnd(number), *slot.skipped).first->second;
  if (number < first.number) first = *slot.skipped;
}

void ErrorPolicy::refuseEventsOfFailedGroups(const ScheduledSlot& slot) const {
  const Source& source = plan_.sourceComponent();
  if (plan_.nodes[plan_.source].onError != OnError::Skip || !source.groupsFailAlone()) return;
  const std::scoped_lock lock(mutex_);
  for (const std::uint64_t number : slot.numbers) {
    const auto failed = firstSkipped_.find(source.groupEnd(number));
    if (failed == firstSkipped_.end() || failed->second.number >= number) continue;
    throw EventFault(plan_.source, describeEvents(number, number), failed->second.cause);
  }
  const auto* fold =
      plan_.sinks.size() == 1 ? dynamic_cast<const UntypedFold*>(&plan_.sinkAt(plan_.sinks[0])) : nullptr;
  if (fold != nullptr && slot.numbers.front() < fold->firstWanted) {
    throw EventFault(plan_.source, slot.describeEvents(), "the output has given up its group");
  }
}

void ErrorPolicy::fail(const std::string& message, bool yieldsToAnother) {
  const std::scoped_lock lock(mutex_);
  if (!hasFailed_ || (failureYields_ && !yieldsToAnother)) {
    failure_ = message;
    failureYields_ = yieldsToAnother;
  }
  hasFailed_ = true;
}

void ErrorPolicy::throwIfFailed() const {
  const std::scoped_lock lock(mutex_);
  if (hasFailed_) throw Error(failure_);
}

}  // namespace penstock::detail
