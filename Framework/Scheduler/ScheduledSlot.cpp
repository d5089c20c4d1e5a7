#include "Framework/Scheduler/ScheduledSlot.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace penstock::detail {
namespace {

std::string labelsIn(const Plan& plan, const Chain& chain) {
  std::vector<std::string> labels;
  labels.reserve(chain.nodes.size());
  for (const std::uint32_t node : chain.nodes) labels.push_back(plan.nodes[node].label);
  return fmt::format("{}", fmt::join(labels, ", "));
}

std::string eventsOf(const Activity& activity) { return describeEvents(activity.first, activity.last); }

}  // namespace

std::string describeDeviceFault(const ScheduledSlots& slots, const std::string& cause) {
  std::string message = fmt::format("the device faulted: {}\n  In flight were:", cause);
  for (const auto& slot : slots) {
    const Plan& plan = slot->plan;
    for (std::size_t chain = 0; chain < plan.chains.size(); ++chain) {
      if (!slot->chainActivities[chain].isBusy()) continue;
      message +=
          fmt::format("\n    {}: {}", eventsOf(slot->chainActivities[chain]), labelsIn(plan, plan.chains[chain]));
    }
  }
  return message + "\n  Run again with --sync to name the module.";
}

std::optional<std::string> findOverrun(const ScheduledSlots& slots) {
  const Plan& plan = slots.front()->plan;
  const double limit = *plan.process->moduleSeconds;
  if (limit == 0) return std::nullopt;
  // The earliest, since others may only be waiting for it.
  auto earliest = Clock::now() - std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(limit));
  std::optional<std::string> message;
  const auto overran = [&](const Activity& activity) {
    const Clock::time_point since = activity.since;
    return std::exchange(earliest, std::min(since, earliest)) > since;
  };
  const std::string cause = fmt::format("it has run for more than the {} s of process.module_seconds", limit);
  for (const auto& slot : slots) {
    for (const std::uint32_t node : plan.order) {
      const Activity& activity = slot->activities[node];
      if (overran(activity))
        message = fmt::format("{}, {}: {}", eventsOf(activity), plan.nodes[node].describe(), cause);
    }
    // With `sync`, a module's own time includes its kernels.
    for (std::size_t chain = 0; chain < plan.chains.size() && !*plan.process->sync; ++chain) {
      if (!overran(slot->chainActivities[chain])) continue;
      message = fmt::format("{}, the device work of {}: {}; --sync --batch 1 names one module and one event",
                            eventsOf(slot->chainActivities[chain]), labelsIn(plan, plan.chains[chain]), cause);
    }
  }
  return message;
}

}  // namespace penstock::detail
