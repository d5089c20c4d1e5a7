#include "Framework/Slot/Observed.h"

#include <algorithm>

namespace penstock::detail {
namespace {

bool readsDeviceResults(const Plan& plan, const Node& node) {
  return node.onDevice ||
         std::ranges::any_of(node.needs, [&](std::uint32_t need) { return plan.nodes[need].onDevice; });
}

}  // namespace

void Observed::open(Phase phase, const Slot& slot, std::uint32_t node, std::uint32_t position) {
  Span span{phase, false, {}, currentCause(), 0};
  span.cause.slot = slot.number;
  span.cause.firstEvent = position == wholeBatch ? slot.numbers.front() : slot.numbers[position];
  span.cause.lastEvent = position == wholeBatch ? slot.numbers.back() : slot.numbers[position];
  span.cause.isRecording |= phase == Phase::Record;
  if (node == noNode) {
    span.name = phaseName(phase);
  } else {
    span.cause.module = slot.plan.nodes[node].label;
    span.name = span.cause.module + ' ' + phaseName(phase);
    span.readsDeviceResults = phase != Phase::Acquire && readsDeviceResults(slot.plan, slot.plan.nodes[node]);
  }
  openSpan(std::move(span));
}

// The span ends before the slot is handed over, since the job may be over soon after that.
void observeCallback(const Slot& slot) {
  if (observers.empty()) return;
  assignThreadRole(ThreadRole::Callback);
  const Observed observed(Phase::Callback, slot);
}

}  // namespace penstock::detail
