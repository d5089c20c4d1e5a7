#include "Framework/WorkQueue.h"

#include <algorithm>

#include "Framework/Scheduler/RunningJob.h"

namespace penstock {

DeviceChoice chosenDevices(const Setup& setup, const Component& component) {
  const detail::Plan& plan = detail::planOf(setup.job());
  const bool isModule = dynamic_cast<const Module*>(&component) != nullptr;
  const bool onDevice = std::ranges::any_of(plan.nodes, [&](const detail::Node& node) {
    return node.onDevice && (!isModule || node.component.get() == &component);
  });
  return {onDevice ? plan.deviceBackend : "cpu", *plan.process->devices, parseBytes(*plan.process->memory)};
}

}  // namespace penstock
