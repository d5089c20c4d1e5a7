#include "Framework/Scheduler/Statistics.h"

#include <fmt/format.h>

namespace penstock::detail {

Statistics::Statistics(const JobState& job, const ScheduledSlots& slots,
                       const std::vector<std::unique_ptr<DeviceContext>>& devices)
    : job_(job), plan_(job.plan), slots_(slots), devices_(devices) {}

void Statistics::restart() {
  const std::scoped_lock lock(mutex_);
  counts_ = std::vector<Counts>(slots_.size());
  for (Counts& counts : counts_) counts.filters.resize(plan_.filters.size());
  menus_.clear();
  for (const std::uint32_t node : plan_.order) {
    const bool isMenu = dynamic_cast<const expression::Menu*>(plan_.nodes[node].component.get()) != nullptr;
    if (isMenu) menus_.emplace_back(plan_, node, slots_.size());
  }
  earlierAllocations_ = 0;
  for (const auto& device : devices_) earlierAllocations_ += device->statistics().driverAllocations;
  for (const auto& slot : slots_) {
    std::ranges::fill(slot->nodeTimes, Clock::duration{});
    std::ranges::fill(slot->chainTimes, Clock::duration{});
    if (slot->chains) slot->chains->counters() = {};
  }
}

void Statistics::countEvents(ScheduledSlot& slot) {
  if (slot.handledFault) warn(*slot.handledFault);
  if (slot.skipped) {
    listSkipped(*slot.skipped);
  } else {
    for (const PendingWarning& warning : slot.warnings) warn(warning);
    for (MenuTally& menu : menus_) menu.count(slot);
  }
  Counts& counts = counts_[slot.number];
  const std::scoped_lock lock(counts.mutex);
  counts.events += slot.size();
  for (std::size_t filter = 0; !slot.skipped && filter < plan_.filters.size(); ++filter) {
    for (std::uint32_t position = 0; position < slot.size(); ++position) {
      const std::optional<bool> accepted = slot.decision(plan_.filters[filter], position);
      counts.filters[filter].seen += accepted ? 1 : 0;
      counts.filters[filter].accepted += accepted.value_or(false) ? 1 : 0;
    }
  }
}

void Statistics::countBatch(const ScheduledSlot& slot) {
  const std::scoped_lock lock(counts_[slot.number].mutex);
  counts_[slot.number].latencies.add(Clock::now() - slot.dealtAt);
}

void Statistics::listSkipped(const SkippedEvent& event) {
  const Source& source = plan_.sourceComponent();
  const std::uint64_t key = source.groupsFailAlone() ? source.groupEnd(event.number) : event.number;
  const std::scoped_lock lock(mutex_);
  ++skippedEvents_;
  SkippedEvent& first = listed_.try_emplace(key, event).first->second;
  if (event.number < first.number) first = event;
  if (listed_.size() > Summary::mostSkippedListed) listed_.erase(std::prev(listed_.end()));
}

void Statistics::warn(const PendingWarning& warning) {
  constexpr std::size_t mostKinds = 100;
  const std::scoped_lock lock(mutex_);
  std::pair key(warning.node, warning.message);
  if (warnings_.size() >= mostKinds && !warnings_.contains(key)) key.second = "(other warnings)";
  const Node& node = plan_.nodes[warning.node];
  Summary::Warning& entry =
      warnings_.try_emplace(key, Summary::Warning{node.label, key.second, 0, warning.event}).first->second;
  entry.firstEvent = std::min(entry.firstEvent, warning.event);
  entry.count += warning.times;
  if (entry.count > warning.times) return;
  job_.log(fmt::format("warning: event {}, {}: {}{}{}", warning.event, node.describe(), key.second,
                       warning.cause.empty() ? "" : ": ", warning.cause));
}

void Statistics::addCountsTo(Summary& summary) const {
  const std::scoped_lock lock(mutex_);
  for (const std::uint32_t filter : plan_.filters) {
    const Offer& decision = plan_.products[filter];
    summary.filters.push_back({plan_.nodes[decision.node].label, decision.port->name});
  }
  LatencyHistogram latencies;
  for (const Counts& counts : counts_) {
    const std::scoped_lock ofSlot(counts.mutex);
    summary.events += counts.events;
    latencies.merge(counts.latencies);
    for (std::size_t filter = 0; filter < plan_.filters.size(); ++filter) {
      summary.filters[filter].seen += counts.filters[filter].seen;
      summary.filters[filter].accepted += counts.filters[filter].accepted;
    }
  }
  summary.describeFilters();
  for (const MenuTally& menu : menus_) summary.menus.push_back(menu.result());
  for (const auto& device : devices_) {
    const MemoryPool::Statistics statistics = device->statistics();
    summary.devices.push_back(device->device().name());
    summary.peakDeviceBytes += statistics.peak.device;
    summary.peakPinnedBytes += statistics.peak.pinned;
    summary.driverAllocations += statistics.driverAllocations;
  }
  summary.driverAllocations -= earlierAllocations_;
  summary.latency = {latencies.quantileSeconds(0.5), latencies.quantileSeconds(0.9), latencies.quantileSeconds(0.99),
                     latencies.quantileSeconds(1)};
  for (const auto& entry : warnings_) summary.warnings.push_back(entry.second);
  summary.skippedEvents = skippedEvents_;
}

void Statistics::addTo(Summary& summary) const {
  using Seconds = std::chrono::duration<double>;
  addCountsTo(summary);
  for (const auto& slot : slots_) {
    for (std::size_t index = 0; index < plan_.order.size(); ++index) {
      summary.modules[index].hostSeconds += Seconds(slot->nodeTimes[plan_.order[index]]).count();
    }
    if (!slot->chains) continue;
    summary.transferSeconds += Seconds(slot->chains->counters().transferTime).count();
    summary.redoneChains += slot->chains->counters().redone;
    summary.replayedChains += slot->chains->counters().replayed;
  }
  for (const auto& entry : listed_) summary.skipped.push_back(entry.second);
}

}  // namespace penstock::detail
