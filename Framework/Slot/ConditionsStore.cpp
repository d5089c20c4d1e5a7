#include "Framework/Slot/ConditionsStore.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Plan/Versions.h"
#include "Framework/Support/EventFault.h"

namespace penstock::detail {
namespace {

std::vector<Interval> intervalsOf(const Node& node) {
  if (node.versions.empty()) return static_cast<const ConditionsSource&>(*node.component).intervals();
  std::vector<Interval> intervals;
  intervals.reserve(node.versions.size());
  for (const NamedVersion& version : node.versions) intervals.push_back(version.interval);
  return intervals;
}

void loadNamedVersion(const Node& node, const NamedVersion& version, Setup& setup) {
  try {
    node.makeTwin(version.section)->prepare(setup);
  } catch (const Error& error) {
    throw Error(fmt::format("[{}]: {}", version.section.name, error.what()));
  }
}

}  // namespace

ConditionsStore::ConditionsStore(const Plan& plan, const std::vector<HostTable>& constantTables, const JobInfo& job,
                                 std::size_t devices)
    : plan_(&plan), constantTables_(&constantTables), job_(&job), devices_(devices) {
  for (std::uint32_t table = 0; table < plan.tables.size(); ++table) {
    const std::uint32_t index = plan.tables[table].node;
    if (constantTables[table].storage || !plan.readsTable(table, false)) continue;
    if (std::ranges::count(series_, index, &Series::node) > 0) continue;
    const Node& node = plan.nodes[index];
    Series& series = series_.emplace_back(Series{index, intervalsOf(node), *plan.process->versions, {}, {}, {}});
    // With one version at a time, the next is loaded only when the outputs have had all events of the last.
    if (std::ranges::count(node.component->declaredPorts(), PortKind::Folded, &Port::kind) > 0) series.mostInUse = 1;
    if (const auto overlap = findOverlap(series.intervals)) {
      throw Error(fmt::format("{}: its intervals {} and {} overlap", node.describe(), overlap->first, overlap->second));
    }
    for (std::size_t at = 0; at < series.intervals.size(); ++at) series.byStart[series.intervals[at].first] = at;
    if (series.intervals.empty() && plan.sourceComponent().size() > 0) {
      throw Error(fmt::format("{}: it did not publish '{}'", node.describe(), plan.tables[table].port->name));
    }
  }
}

std::size_t ConditionsStore::Series::intervalOf(EventId id) const {
  const auto after = byStart.upper_bound(id);
  if (after == byStart.begin() || intervals[std::prev(after)->second].last < id) return Version::uncovered;
  return std::prev(after)->second;
}

bool ConditionsStore::tryHold(std::uint64_t event, HeldVersions& held) {
  const EventId id = plan_->sourceComponent().id(event);
  for (Series& series : series_) {
    const std::size_t interval = series.intervalOf(id);
    if (!series.latest || series.latest->interval != interval) {
      series.latest.reset();
      std::erase_if(series.inUse, [](const auto& entry) { return entry.second.expired(); });
      if (!series.inUse.contains(interval) && series.inUse.size() >= series.mostInUse) return false;
      series.latest = series.inUse[interval].lock();
    }
    if (series.latest) continue;
    series.latest = std::make_shared<Version>(series.node, interval, devices_);
    series.inUse[interval] = series.latest;
  }
  for (const Series& series : series_) held.push_back(series.latest);
  return true;
}

bool ConditionsStore::holdFor(const HeldVersions& held, std::uint64_t event) const {
  const EventId id = plan_->sourceComponent().id(event);
  return std::ranges::equal(series_, held, [&](const Series& series, const auto& version) {
    return series.intervalOf(id) == version->interval;
  });
}

bool ConditionsStore::areReady(const HeldVersions& held, std::size_t device) {
  return std::ranges::all_of(held, [&](const auto& version) { return version->isReady[device].load(); });
}

void ConditionsStore::makeReady(const HeldVersions& held, DeviceContext* context) const {
  const std::size_t device = context != nullptr ? context->index() : 0;
  for (const auto& version : held) {
    const std::scoped_lock lock(version->loading);
    if (version->isReady[device]) continue;
    try {
      const bool isCovered = version->interval != Version::uncovered;
      if (isCovered && version->tables.empty() && !version->failure) version->tables = load(*version);
    } catch (...) {
      version->failure = std::current_exception();
    }
    if (context != nullptr && !version->tables.empty()) version->copies[device] = context->copyTables(version->tables);
    version->isReady[device] = true;
  }
}

std::vector<HostTable> ConditionsStore::load(const Version& version) const {
  const Node& node = plan_->nodes[version.node];
  std::vector<HostTable> tables = *constantTables_;
  Setup setup(tables, *job_);
  if (node.versions.empty()) {
    static_cast<const ConditionsSource&>(*node.component).load(version.interval, setup);
  } else {
    loadNamedVersion(node, node.versions[version.interval], setup);
  }
  for (std::size_t id = 0; id < tables.size(); ++id) {
    if (plan_->tables[id].node == version.node && !tables[id].storage) {
      throw Error(fmt::format("it did not publish '{}'", plan_->tables[id].port->name));
    }
    if ((*constantTables_)[id].storage) tables[id] = {};
  }
  return tables;
}

void ConditionsStore::check(const HeldVersions& held, std::uint64_t event) const {
  for (const auto& version : held) {
    if (!version->tables.empty()) continue;
    const std::string context = fmt::format("event {}, {}", event, plan_->nodes[version->node].describe());
    try {
      if (version->failure) std::rethrow_exception(version->failure);
    } catch (...) {
      rethrowAsFaultOf(version->node, context);
    }
    const EventId id = plan_->sourceComponent().id(event);
    throw EventFault(version->node, context,
                     fmt::format("no version is valid for run {0}, event {1}; add one, or widen a 'valid' to cover "
                                 "{0}:{1}",
                                 id.run, id.event));
  }
}

}  // namespace penstock::detail
