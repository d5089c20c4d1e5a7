#include "Framework/Run/Metrics.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "Framework/Support/Json.h"

namespace penstock::detail {
namespace {

constexpr std::string_view metricsHeading = "# Penstock metrics, format 1\n";

class MetricsText {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  explicit MetricsText(const std::filesystem::path& file) : ownLabel_(label("file", file.filename().string())) {}

  // The samples that follow are its.
  MetricsText& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP penstock_{0} {1}\n# TYPE penstock_{0} {2}\n", name, help, type);
    return *this;
  }

  template <class Number>
  MetricsText& sample(Number value, Labels labels = {}) {
    text_ += fmt::format("penstock_{}{{{}", name_, ownLabel_);
    for (const auto& [key, text] : labels) text_ += ',' + label(key, text);
    text_ += fmt::format("}} {}\n", value);
    return *this;
  }

  const std::string& text() const { return text_; }

 private:
  static std::string label(std::string_view key, std::string_view text) {
    std::string value = Json::parse(jsonText(text));  // which makes it UTF-8
    boost::replace_all(value, "\\", "\\\\");
    boost::replace_all(value, "\"", "\\\"");
    boost::replace_all(value, "\n", "\\n");
    return fmt::format("{}=\"{}\"", key, value);
  }

  std::string ownLabel_;
  std::string_view name_;
  std::string text_{metricsHeading};
};

void addJob(MetricsText& metrics, const Reading& reading) {
  const Summary& summary = reading.summary;
  metrics.family("state", "gauge", "1 for the state that the job is in.");
  for (std::size_t state = 0; state < Reading::stateNames.size(); ++state) {
    metrics.sample(state == static_cast<std::size_t>(reading.state) ? 1 : 0, {{"state", Reading::stateNames[state]}});
  }
  metrics.family("updated_timestamp_seconds", "gauge", "When this was written.")
      .sample(std::chrono::duration<double>(reading.time.time_since_epoch()).count());
  metrics.family("elapsed_seconds", "gauge", "Since the warm-up ended.").sample(summary.seconds);
  metrics.family("events_total", "counter", "Events done, with the skipped and rejected ones.").sample(summary.events);
  metrics.family("events_per_second", "gauge", "Since this was last written.").sample(reading.recentEventsPerSecond);
  metrics.family("batch_latency_seconds", "summary", "As in the job's summary, over all batches so far.")
      .sample(summary.latency.median, {{"quantile", "0.5"}})
      .sample(summary.latency.percentile90, {{"quantile", "0.9"}})
      .sample(summary.latency.percentile99, {{"quantile", "0.99"}})
      .sample(summary.latency.longest, {{"quantile", "1"}});
  metrics.family("resident_memory_bytes", "gauge", "Host memory in use.").sample(reading.residentBytes);
  metrics.family("peak_memory_bytes", "gauge", "The most memory so far.")
      .sample(summary.peakHostBytes, {{"kind", "host"}})
      .sample(summary.peakDeviceBytes, {{"kind", "device"}})
      .sample(summary.peakPinnedBytes, {{"kind", "pinned"}});
}

void addErrors(MetricsText& metrics, const Summary& summary) {
  metrics.family("skipped_events_total", "counter", "Events that failed and were left out.")
      .sample(summary.skippedEvents);
  std::map<std::string, std::uint64_t> warnings;
  for (const Summary::Module& module : summary.modules) warnings[module.label] = 0;
  for (const Summary::Warning& warning : summary.warnings) warnings[warning.module] += warning.count;
  metrics.family("warnings_total", "counter", "Warnings, with the events that were skipped or redone.");
  for (const auto& [module, count] : warnings) metrics.sample(count, {{"module", module}});
}

void addFiltersAndPaths(MetricsText& metrics, const Summary& summary) {
  const auto ofFilters = [&](std::string_view name, std::string_view help, auto count) {
    metrics.family(name, "counter", help);
    for (const Summary::Filter& filter : summary.filters) {
      metrics.sample(filter.*count, {{"module", filter.module}, {"output", filter.output}});
    }
  };
  ofFilters("filter_seen_total", "Events that reached the filter.", &Summary::Filter::seen);
  ofFilters("filter_accepted_total", "Events that the filter accepted.", &Summary::Filter::accepted);
  metrics.family("menu_accepted_total", "counter", "Events that any path of the menu accepted.");
  for (const Summary::Menu& menu : summary.menus) metrics.sample(menu.accepted, {{"menu", menu.module}});
  const auto ofPaths = [&](std::string_view name, std::string_view help, auto count) {
    metrics.family(name, "counter", help);
    for (const Summary::Menu& menu : summary.menus) {
      for (const Summary::Path& path : menu.paths)
        metrics.sample(path.*count, {{"menu", menu.module}, {"path", path.name}});
    }
  };
  ofPaths("path_accepted_total", "Events that the path accepted.", &Summary::Path::accepted);
  ofPaths("path_unique_total", "Events that no other path of its menu accepted.", &Summary::Path::unique);
  ofPaths("path_cost_seconds_total", "The time of the modules that the path needs.", &Summary::Path::seconds);
}

}  // namespace

std::string metricsOf(const Reading& reading, const std::filesystem::path& file) {
  MetricsText metrics(file);
  addJob(metrics, reading);
  addErrors(metrics, reading.summary);
  addFiltersAndPaths(metrics, reading.summary);
  return metrics.text();
}

bool holdsMetrics(const std::filesystem::path& file) {
  std::string head(metricsHeading.size(), '\0');
  std::ifstream(file).read(head.data(), static_cast<std::streamsize>(head.size()));
  return head == metricsHeading;
}

}  // namespace penstock::detail
