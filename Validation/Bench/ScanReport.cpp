#include "Validation/Bench/ScanReport.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "Framework/Text.h"
#include "Validation/Bench/Fingerprint.h"
#include "Validation/Bench/Statistics.h"
#include "Validation/Bench/Table.h"

namespace penstock::bench {
namespace {

constexpr int csvFormatVersion = 1;
constexpr double scanConfidence = 0.95;

template <class Run, class Figure>
std::vector<double> each(const std::vector<Run>& runs, Figure figure) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(), [&](const Run& run) { return std::invoke(figure, run); });
  return values;
}

// The repeats of one setting.
struct Figures {
  explicit Figures(const std::vector<Summary>& runs)
      : rates(each(runs, &Summary::eventsPerSecond)),
        cores(mean(each(runs, [](const Summary& run) { return run.cpuSeconds / run.seconds; }))),
        typical(runs.front()) {
    for (const auto percentile :
         {&Summary::Latency::median, &Summary::Latency::percentile90, &Summary::Latency::percentile99}) {
      typical.latency.*percentile = median(each(runs, [&](const Summary& run) { return run.latency.*percentile; }));
    }
    for (const Summary& run : runs) {
      for (const auto peak : {&Summary::peakHostBytes, &Summary::peakDeviceBytes, &Summary::peakPinnedBytes}) {
        typical.*peak = std::max(typical.*peak, run.*peak);
      }
    }
  }

  std::vector<double> rates;
  double cores;
  Summary typical;  // the median of each latency, and the largest of each peak
};

std::vector<Figures> figuresOf(const ScanResult& result) {
  std::vector<Figures> figures;
  for (const ScanResult::Point& point : result.points) {
    if (!point.runs.empty()) figures.emplace_back(point.runs);
  }
  return figures;
}

std::vector<double> ratesOf(const ScanResult::Peer& peer) { return each(peer.runs, &ClosingLine::eventsPerSecond); }

const ScanResult::Peer* bestPeer(const ScanResult& result) {
  if (result.peers.empty()) return nullptr;
  return &*std::ranges::max_element(result.peers, {}, [](const auto& peer) { return mean(ratesOf(peer)); });
}

std::string spreadText(const std::vector<double>& rates) {
  const std::optional<double> deviation = standardDeviation(rates);
  return deviation ? fmt::format("{:.1f}%", 100 * *deviation / mean(rates)) : "n/a";
}

std::string ratioText(const Figures& figures, const ScanResult::Peer* peer) {
  return peer == nullptr ? ""
                         : fmt::format("{:.3f}", pairedRatio(figures.rates, ratesOf(*peer), scanConfidence).estimate);
}

std::string settingsTable(const std::vector<Figures>& all, const ScanResult::Peer* peer) {
  Table table{{"threads", "streams", "batch", "events/s", "spread", "median", "p50, ms", "p90, ms", "p99, ms", "cores",
               "host", "device", "pinned", peer == nullptr ? "" : "x peer"}};
  const auto milliseconds = [](double seconds) { return fmt::format("{:.3f}", 1e3 * seconds); };
  for (const Figures& figures : all) {
    const Summary& run = figures.typical;
    table.rows.push_back({std::to_string(run.threads), std::to_string(run.streams), std::to_string(run.batch),
                          fmt::format("{:.1f}", mean(figures.rates)), spreadText(figures.rates),
                          fmt::format("{:.1f}", median(figures.rates)), milliseconds(run.latency.median),
                          milliseconds(run.latency.percentile90), milliseconds(run.latency.percentile99),
                          fmt::format("{:.2f}", figures.cores), formatBytes(run.peakHostBytes),
                          formatBytes(run.peakDeviceBytes), formatBytes(run.peakPinnedBytes),
                          ratioText(figures, peer)});
  }
  return table.toText();
}

std::string peersText(const ScanResult& result, const Figures& best) {
  std::string text;
  for (const ScanResult::Peer& peer : result.peers) {
    const std::vector<double> rates = ratesOf(peer);
    text += fmt::format("Peer {}: {:.1f} events/s, spread {}, median {:.1f}: {}\n", &peer - result.peers.data() + 1,
                        mean(rates), spreadText(rates), median(rates), peer.command);
  }
  const Ratio ratio = pairedRatio(best.rates, ratesOf(*bestPeer(result)), scanConfidence);
  text += fmt::format("Ratio of the best setting to peer {}: {:.3f}", bestPeer(result) - result.peers.data() + 1,
                      ratio.estimate);
  if (ratio.interval) {
    text += fmt::format(" ({:g}% interval {:.3f} to {:.3f})", 100 * scanConfidence, ratio.interval->least,
                        ratio.interval->most);
  }
  return text + '\n';
}

std::string number(double value) { return fmt::format("{:.7g}", value); }

Table::Row csvStart(const std::string& program, const std::vector<double>& rates) {
  const std::optional<double> deviation = standardDeviation(rates);
  return {std::to_string(csvFormatVersion),
          hostName(),
          program,
          number(mean(rates)),
          deviation ? number(*deviation) : "",
          number(median(rates)),
          fmt::format("{:.7g}", fmt::join(rates, " "))};
}

struct Dimension {
  const char* name;
  unsigned Summary::*value;
};

// Those that vary, the one with most values first.
std::vector<Dimension> dimensionsOf(const std::vector<Figures>& all) {
  std::vector<Dimension> dimensions{
      {"threads", &Summary::threads}, {"batch", &Summary::batch}, {"streams", &Summary::streams}};
  const auto valueCount = [&](const Dimension& dimension) {
    std::set<unsigned> values;
    for (const Figures& figures : all) values.insert(figures.typical.*dimension.value);
    return values.size();
  };
  std::ranges::stable_sort(dimensions, std::greater{}, valueCount);
  while (dimensions.size() > 1 && valueCount(dimensions.back()) == 1) dimensions.pop_back();
  // Where streams only follow the threads, each point would be a series of its own.
  if (valueCount(dimensions.front()) == all.size()) dimensions.resize(1);
  return dimensions;
}

}  // namespace

std::string scanText(const ScanResult& result) {
  const std::vector<Figures> all = figuresOf(result);
  const Figures& best = *std::ranges::max_element(all, {}, [](const Figures& figures) { return mean(figures.rates); });
  const Summary& run = best.typical;
  std::string text = fmt::format("On {}, {}; runs of each setting: {}\n", hostName(),
                                 run.devices.empty() ? "CPU only" : fmt::format("{}", fmt::join(run.devices, " + ")),
                                 best.rates.size());
  if (result.resumedRuns > 0) text += fmt::format("Runs kept from an interrupted scan: {}\n", result.resumedRuns);
  text += settingsTable(all, bestPeer(result));
  text += fmt::format("Best: --threads {} --streams {} --batch {}, at {:.1f} events/s\n", run.threads, run.streams,
                      run.batch, mean(best.rates));
  return result.peers.empty() ? text : text + peersText(result, best);
}

std::string scanCsv(const ScanResult& result) {
  Table table{{"format", "host", "program", "events_per_second", "standard_deviation", "median", "runs",
               "cpu_percent_per_thread", "threads", "streams", "batch", "latency_p50_seconds", "latency_p90_seconds",
               "latency_p99_seconds", "peak_host_bytes", "peak_device_bytes", "peak_pinned_bytes", "devices",
               "ratio_to_peer"}};
  for (const Figures& figures : figuresOf(result)) {
    const Summary& run = figures.typical;
    Table::Row& row = table.rows.emplace_back(csvStart("penstock", figures.rates));
    row.insert(row.end(),
               {number(100 * figures.cores / run.threads), std::to_string(run.threads), std::to_string(run.streams),
                std::to_string(run.batch), number(run.latency.median), number(run.latency.percentile90),
                number(run.latency.percentile99), std::to_string(run.peakHostBytes),
                std::to_string(run.peakDeviceBytes), std::to_string(run.peakPinnedBytes),
                fmt::format("{}", fmt::join(run.devices, " + ")), ratioText(figures, bestPeer(result))});
  }
  for (const ScanResult::Peer& peer : result.peers) {
    Table::Row& row = table.rows.emplace_back(csvStart(peer.command, ratesOf(peer)));
    if (std::ranges::all_of(peer.runs, [](const ClosingLine& run) { return run.cpuPercentPerThread.has_value(); })) {
      row.push_back(
          number(mean(each(peer.runs, [](const ClosingLine& run) { return run.cpuPercentPerThread.value_or(0); }))));
    }
    row.resize(table.header.size());
  }
  return table.toCsv();
}

Plot scanPlot(const ScanResult& result, const std::string& title) {
  std::vector<Figures> all = figuresOf(result);
  const std::vector<Dimension> dimensions = dimensionsOf(all);
  const auto positionOf = [&](const Figures& figures) {
    return static_cast<double>(figures.typical.*dimensions.front().value);
  };
  std::ranges::stable_sort(all, {}, positionOf);
  const double first = positionOf(all.front());
  const double last = positionOf(all.back());
  constexpr double widestLinearSpan = 16;
  Plot plot{.title = title,
            .x = {dimensions.front().name, last > widestLinearSpan * first},
            .y = {"events/s", false, 0},
            .width = 560,
            .height = 320};
  for (const Figures& figures : all) {
    std::vector<std::string> parts;
    for (const Dimension& dimension : std::span(dimensions).subspan(1)) {
      parts.push_back(fmt::format("{} {}", dimension.name, figures.typical.*dimension.value));
    }
    const std::string name = parts.empty() ? "penstock" : fmt::format("{}", fmt::join(parts, ", "));
    auto series = std::ranges::find(plot.series, name, &Plot::Series::name);
    if (series == plot.series.end()) series = plot.series.insert(series, {name, Plot::Style::JoinedPoints, {}});
    const double deviation = standardDeviation(figures.rates).value_or(0);
    series->points.push_back({positionOf(figures), mean(figures.rates), deviation, deviation});
  }
  if (const ScanResult::Peer* peer = bestPeer(result)) {
    const double rate = mean(ratesOf(*peer));
    plot.series.push_back(
        {"best peer", first == last ? Plot::Style::Points : Plot::Style::Line, {{first, rate}, {last, rate}}});
  }
  return plot;
}

}  // namespace penstock::bench
