#include "Framework/Run/MonitorPage.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <numeric>

#include "Framework/Monitored.h"
#include "Framework/Run/SummaryPage.h"

namespace penstock::detail {
namespace {

double rateBetween(const RateHistory::Counts& before, const RateHistory::Counts& after, std::size_t value) {
  const double seconds = after.seconds - before.seconds;
  return seconds > 0 ? static_cast<double>(after.values[value] - before.values[value]) / seconds : 0;
}

// Of the counts from `first` on, which have these names. It shows those with the most events, as far as colours last.
Plot plotOfRates(const std::string& title, const RateHistory& history, std::size_t first,
                 const std::vector<std::string>& names) {
  constexpr std::size_t mostSeries = 7;
  const std::deque<RateHistory::Counts>& counts = history.all();
  std::vector<std::size_t> shown(names.size());
  std::iota(shown.begin(), shown.end(), first);
  std::ranges::stable_sort(shown, std::greater{}, [&](std::size_t value) { return counts.back().values[value]; });
  shown.resize(std::min(shown.size(), mostSeries));
  std::ranges::sort(shown);
  Plot plot{title + (shown.size() < names.size() ? ", the busiest" : ""), {"time, s"}, {"events/s", false, 0}};
  for (const std::size_t value : shown) {
    Plot::Series& series = plot.series.emplace_back(Plot::Series{names[value - first], Plot::Style::Steps, {}});
    for (std::size_t index = 1; index < counts.size(); ++index) {
      series.points.push_back({counts[index - 1].seconds, rateBetween(counts[index - 1], counts[index], value)});
    }
    series.points.push_back({counts.back().seconds, series.points.back().y});
  }
  return plot;
}

void addRates(Report& page, const Summary& summary, const RateHistory& history) {
  if (history.all().size() < 2) return;
  page.heading("Rates");
  page.plot(plotOfRates("All events", history, 0, {""}));
  std::vector<std::string> names;
  for (const Summary::Filter& filter : summary.filters) names.push_back(filter.module);
  if (!names.empty()) page.plot(plotOfRates("Filters", history, 1, names));
  std::size_t first = 1;
  for (const Summary::Menu& menu : summary.menus) {
    first += names.size();
    names.clear();
    for (const Summary::Path& path : menu.paths) names.push_back(path.name);
    page.plot(plotOfRates("Paths of " + menu.module, history, first, names));
  }
}

void addOutputs(Report& page, const JobState& job) {
  const Plan& plan = job.plan;
  bool hasHeading = false;
  for (const std::uint32_t sink : plan.sinks) {
    const auto* output = dynamic_cast<const Monitored*>(&job.sinkAt(sink));
    for (Plot& plot : output != nullptr ? output->plots() : std::vector<Plot>{}) {
      if (!std::exchange(hasHeading, true)) page.heading("Histograms");
      if (plot.title.empty()) plot.title = plan.nodes[sink].label;
      page.plot(plot);
    }
  }
}

void addTotals(Report& page, const Reading& reading) {
  const Summary& summary = reading.summary;
  const Summary::Latency& latency = summary.latency;
  std::string peaks = "host " + formatBytes(summary.peakHostBytes);
  if (!summary.devices.empty()) {
    peaks += fmt::format(", device {}, pinned {}", formatBytes(summary.peakDeviceBytes),
                         formatBytes(summary.peakPinnedBytes));
  }
  page.table(
      {"events", "skipped", "seconds", "events/s now", "on average", "latency, ms: median, 90%, 99%, longest",
       "host memory", "peaks"},
      {{std::to_string(summary.events), std::to_string(summary.skippedEvents), fmt::format("{:.1f}", summary.seconds),
        fmt::format("{:.1f}", reading.recentEventsPerSecond), fmt::format("{:.1f}", summary.eventsPerSecond()),
        fmt::format("{:.3f}, {:.3f}, {:.3f}, {:.3f}", 1e3 * latency.median, 1e3 * latency.percentile90,
                    1e3 * latency.percentile99, 1e3 * latency.longest),
        formatBytes(reading.residentBytes), peaks}});
  std::vector<std::vector<std::string>> warnings;
  for (const Summary::Warning& warning : summary.warnings) {
    warnings.push_back(
        {warning.message, warning.module, std::to_string(warning.count), std::to_string(warning.firstEvent)});
  }
  if (!warnings.empty()) page.table({"warning", "module", "times", "first in event"}, warnings);
}

}  // namespace

void RateHistory::add(const Summary& summary) {
  constexpr std::size_t mostKept = 300;
  if (counts_.size() == mostKept) counts_.pop_front();
  std::vector<std::uint64_t>& values = counts_.emplace_back(Counts{summary.seconds, {summary.events}}).values;
  for (const Summary::Filter& filter : summary.filters) values.push_back(filter.accepted);
  for (const Summary::Menu& menu : summary.menus) {
    for (const Summary::Path& path : menu.paths) values.push_back(path.accepted);
  }
}

double RateHistory::latestEventsPerSecond() const {
  return counts_.size() < 2 ? 0 : rateBetween(counts_[counts_.size() - 2], counts_.back(), 0);
}

std::string monitorPageOf(const Reading& reading, const RateHistory& history, const JobState& job,
                          bool haveOutputsPrepared) {
  constexpr unsigned reloadSeconds = 2;
  const Summary& summary = reading.summary;
  const bool isWhole = reading.state == Reading::State::Finished || reading.state == Reading::State::Unfinished;
  Report page(fmt::format("{}: {}", monitorTitle, Reading::stateNames[static_cast<std::size_t>(reading.state)]));
  if (reading.state == Reading::State::Running) page.reloadEvery(reloadSeconds);
  page.paragraph(fmt::format("{}{:%Y-%m-%d %H:%M:%S} UTC",
                             job.plan.jobFiles.empty() ? "" : job.plan.jobFiles.front().string() + ", at ",
                             fmt::gmtime(std::chrono::system_clock::to_time_t(reading.time))));
  if (!summary.undone.empty()) page.paragraph("Not all of its work is done: " + summary.undone);
  if (summary.ranks > 1 && !isWhole) page.paragraph(fmt::format("This is rank 0 of {} alone.", summary.ranks));
  addTotals(page, reading);
  addRates(page, summary, history);
  if (haveOutputsPrepared) addOutputs(page, job);
  addDecisions(page, summary);
  if (!isWhole) return page.toHtml();
  page.heading("Summary");
  page.code(textWithoutMenus(summary));
  return page.toHtml();
}

}  // namespace penstock::detail
