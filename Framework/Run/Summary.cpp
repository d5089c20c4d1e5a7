#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Framework/Job.h"
#include "Framework/Support/Json.h"
#include "Framework/Text.h"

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

std::string skippedList(const std::vector<SkippedEvent>& skipped) {
  constexpr std::size_t mostListed = 20;
  if (skipped.empty()) return "";
  std::string text = fmt::format("Skipped: {}\n", counted(skipped.size(), "event"));
  for (const SkippedEvent& event : std::span(skipped).first(std::min(skipped.size(), mostListed))) {
    text += fmt::format("  event {}, {}: {}\n", event.number, event.module, event.cause);
  }
  if (skipped.size() > mostListed) {
    text += fmt::format("  and {} more; --summary FILE.json lists them all\n", skipped.size() - mostListed);
  }
  return text;
}

}  // namespace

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
  text += skippedList(skipped);
  for (const Module& entry : modules) {
    for (const auto& [name, value] : entry.results) text += fmt::format("{}: {}: {}\n", entry.label, name, value);
  }
  return text;
}

std::string Summary::toJson() const {
  Json moduleList = Json::array();
  for (const Module& entry : modules) {
    Json results = Json::object();
    for (const auto& [name, value] : entry.results) results[name] = value;
    moduleList.push_back({{"label", entry.label},
                          {"type", entry.type},
                          {"backend", entry.backend},
                          {"host_seconds", entry.hostSeconds},
                          {"results", std::move(results)}});
  }
  Json warningList = Json::array();
  for (const Warning& warning : warnings) {
    warningList.push_back({{"module", warning.module},
                           {"message", warning.message},
                           {"count", warning.count},
                           {"first_event", warning.firstEvent}});
  }
  Json skippedEvents = Json::array();
  for (const SkippedEvent& event : skipped) {
    skippedEvents.push_back({{"number", event.number},
                             {"run", event.id.run},
                             {"event", event.id.event},
                             {"module", event.module},
                             {"cause", event.cause}});
  }
  const Json root{{"format", formatVersion},
                  {"events", events},
                  {"resumed_events", resumedEvents},
                  {"seconds", seconds},
                  {"events_per_second", eventsPerSecond()},
                  {"cpu_seconds", cpuSeconds},
                  {"latency_seconds",
                   {{"p50", latency.median},
                    {"p90", latency.percentile90},
                    {"p99", latency.percentile99},
                    {"max", latency.longest}}},
                  {"ranks", ranks},
                  {"threads", threads},
                  {"streams", streams},
                  {"batch", batch},
                  {"devices", devices},
                  {"modules", std::move(moduleList)},
                  {"transfer_seconds", transferSeconds},
                  {"redone_chains", redoneChains},
                  {"replayed_chains", replayedChains},
                  {"driver_allocations", driverAllocations},
                  {"peak_bytes", {{"host", peakHostBytes}, {"device", peakDeviceBytes}, {"pinned", peakPinnedBytes}}},
                  {"warnings", std::move(warningList)},
                  {"skipped", std::move(skippedEvents)}};
  return jsonText(root) + '\n';
}

}  // namespace penstock
