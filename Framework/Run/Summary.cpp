#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Run/MenuFigures.h"
#include "Framework/Summary.h"
#include "Framework/Support/Text.h"

namespace penstock {
namespace {

std::string moduleTable(const Summary& summary) {
  const std::string transfers = "(copies, graphs)";
  std::size_t width = transfers.size();
  for (const Summary::Module& entry : summary.modules) width = std::max(width, entry.label.size());
  std::string text =
      fmt::format("  {:{}}  {:8}  {:>12}  {:>12}\n", "module", width, "back end", "host time, s", "us/event");
  const auto addRow = [&](const std::string& label, const std::string& backend, double seconds) {
    const double perEvent = summary.events == 0 ? 0 : 1e6 * seconds / static_cast<double>(summary.events);
    text += fmt::format("  {:{}}  {:8}  {:12.3f}  {:12.2f}\n", label, width, backend, seconds, perEvent);
  };
  for (const Summary::Module& entry : summary.modules) addRow(entry.label, entry.backend, entry.hostSeconds);
  if (!summary.devices.empty()) addRow(transfers, "", summary.transferSeconds);
  return text;
}

std::string skippedList(const Summary& summary) {
  constexpr std::size_t mostShown = 20;
  const std::vector<SkippedEvent>& skipped = summary.skipped;
  std::string text;
  if (summary.skippedEarlier > 0) {
    text += fmt::format("The input lacks {} that an earlier job skipped\n", counted(summary.skippedEarlier, "event"));
  }
  if (summary.skippedEvents > 0) text += fmt::format("Skipped: {}\n", counted(summary.skippedEvents, "event"));
  for (const SkippedEvent& event : std::span(skipped).first(std::min(skipped.size(), mostShown))) {
    text += fmt::format("  event {}, {}: {}\n", event.number, event.module, event.cause);
  }
  if (skipped.size() > mostShown) {
    text += fmt::format("  and {} more; --summary FILE.json lists {}\n", summary.skippedEvents - mostShown,
                        skipped.size() == summary.skippedEvents ? "them all" : fmt::format("{}", skipped.size()));
  }
  return text;
}

std::string menuTable(const Summary::Menu& menu, double seconds) {
  const std::vector<std::vector<std::string>> rows = detail::tableOfPaths(menu, seconds);
  std::vector<std::size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    std::ranges::transform(row, widths, widths.begin(),
                           [](const std::string& cell, std::size_t width) { return std::max(cell.size(), width); });
  }
  std::string text = detail::describeMenu(menu, seconds) + '\n';
  for (const std::vector<std::string>& row : rows) {
    text += fmt::format("  {:{}}", row.front(), widths.front());
    for (std::size_t column = 1; column + 1 < row.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    text += fmt::format("  {}\n", row.back());
  }
  return text;
}

bool isSameMenu(const Summary::Menu& left, const Summary::Menu& right) {
  return left.module == right.module &&
         std::ranges::equal(left.paths, right.paths, {}, &Summary::Path::name, &Summary::Path::name);
}

void addMenu(Summary::Menu& sum, const Summary::Menu& added) {
  sum.events += added.events;
  sum.seen += added.seen;
  sum.accepted += added.accepted;
  for (std::size_t index = 0; index < sum.paths.size(); ++index) {
    Summary::Path& path = sum.paths[index];
    const Summary::Path& other = added.paths[index];
    path.accepted += other.accepted;
    path.unique += other.unique;
    path.seconds += other.seconds;
    path.secondsVariance += other.secondsVariance;
    std::ranges::transform(path.overlaps, other.overlaps, path.overlaps.begin(), std::plus{});
  }
}

// Adds each to its like, or else to the end.
template <class T, class IsLike, class Add>
void addEach(std::vector<T>& all, const std::vector<T>& added, const IsLike& isLike, const Add& add) {
  for (const T& item : added) {
    const auto like = std::ranges::find_if(all, [&](const T& other) { return isLike(other, item); });
    like == all.end() ? all.push_back(item) : add(*like, item);
  }
}

// Counts add up. Other results cannot, so those that differ are listed.
void addModule(Summary::Module& sum, const Summary::Module& added) {
  sum.hostSeconds += added.hostSeconds;
  for (const auto& [name, count] : added.counts) {
    sum.counts[name] = {sum.counts[name].value + count.value, count.unit};
  }
  if (!added.results.empty()) sum.measurements.clear();
  addEach(
      sum.results, added.results, [](const auto& left, const auto& right) { return left.first == right.first; },
      [&](auto& result, const auto& other) {
        if (sum.counts.contains(result.first)) {
          result.second = sum.counts.at(result.first).toText();
        } else if (result.second != other.second) {
          result.second += "; " + other.second;
        }
      });
}

}  // namespace

void Summary::add(const Summary& other) {
  for (const auto count : {&Summary::events, &Summary::resumedEvents, &Summary::redoneChains, &Summary::replayedChains,
                           &Summary::driverAllocations, &Summary::skippedEvents, &Summary::skippedEarlier}) {
    this->*count += other.*count;
  }
  cpuSeconds += other.cpuSeconds;
  transferSeconds += other.transferSeconds;
  for (const auto peak : {&Summary::peakHostBytes, &Summary::peakDeviceBytes, &Summary::peakPinnedBytes}) {
    this->*peak = std::max(this->*peak, other.*peak);
  }
  for (const auto time : {&Latency::median, &Latency::percentile90, &Latency::percentile99, &Latency::longest}) {
    latency.*time = std::max(latency.*time, other.latency.*time);
  }
  devices.insert(devices.end(), other.devices.begin(), other.devices.end());
  skipped.insert(skipped.end(), other.skipped.begin(), other.skipped.end());
  std::ranges::stable_sort(skipped, {}, &SkippedEvent::number);
  skipped.resize(std::min(skipped.size(), mostSkippedListed));
  if (undone.empty()) undone = other.undone;
  for (std::size_t index = 0; index < std::min(modules.size(), other.modules.size()); ++index)
    addModule(modules[index], other.modules[index]);
  addEach(
      warnings, other.warnings,
      [](const Warning& left, const Warning& right) {
        return left.module == right.module && left.message == right.message;
      },
      [](Warning& sum, const Warning& added) {
        sum.count += added.count;
        sum.firstEvent = std::min(sum.firstEvent, added.firstEvent);
      });
  addEach(
      filters, other.filters,
      [](const Filter& left, const Filter& right) {
        return left.module == right.module && left.output == right.output;
      },
      [](Filter& sum, const Filter& added) {
        sum.seen += added.seen;
        sum.accepted += added.accepted;
      });
  addEach(menus, other.menus, isSameMenu, addMenu);
  describeFilters();
}

void Summary::describeFilters() {
  for (const Filter& filter : filters) {
    const auto module = std::ranges::find(modules, filter.module, &Module::label);
    if (module == modules.end()) continue;
    std::erase_if(module->results, [&](const auto& result) { return result.first == filter.output; });
    module->results.emplace_back(filter.output, fmt::format("accepted {} of {} events", filter.accepted, filter.seen));
  }
}

std::string Summary::toText() const {
  std::string text =
      fmt::format("{} in {:.3f} s, {:.1f} events/s ({}{}, {}, batch {})\n", counted(events, "event"), seconds,
                  eventsPerSecond(), ranks > 1 ? fmt::format("{} ranks, each with ", ranks) : "",
                  counted(threads, "thread"), counted(streams, "stream"), batch);
  if (resumedEvents > 0) text += fmt::format("Resumed: earlier runs had stored {}\n", counted(resumedEvents, "event"));
  text += moduleTable(*this);
  text +=
      fmt::format("Latency of a batch, ms: median {:.3f}, 90% {:.3f}, 99% {:.3f}, longest {:.3f}\n",
                  1e3 * latency.median, 1e3 * latency.percentile90, 1e3 * latency.percentile99, 1e3 * latency.longest);
  text += fmt::format("Memory peaks: host {}", formatBytes(peakHostBytes));
  if (memoryLimitBytes > 0) text += " of " + formatBytes(memoryLimitBytes);
  if (!devices.empty()) {
    text +=
        fmt::format(", device {}, pinned {}\n{}: {} replayed as graphs, {} redone with more room, {}",
                    formatBytes(peakDeviceBytes), formatBytes(peakPinnedBytes), fmt::join(devices, " + "),
                    counted(replayedChains, "chain"), redoneChains, counted(driverAllocations, "driver allocation"));
  }
  text += warnings.empty() ? "\nWarnings: none\n" : "\nWarnings:\n";
  for (const Warning& warning : warnings) {
    text += fmt::format("  {}: {} ({}, first in event {})\n", warning.module, warning.message,
                        counted(warning.count, "time"), warning.firstEvent);
  }
  text += skippedList(*this);
  for (const Module& entry : modules) {
    for (const auto& [name, value] : entry.results) text += fmt::format("{}: {}: {}\n", entry.label, name, value);
  }
  for (const Menu& menu : menus) text += menuTable(menu, seconds);
  return text + traceNote;
}

}  // namespace penstock
