// The summary's file. One list of keys serves both directions; a key that an older release did not write keeps its
// default.

#include "Framework/Error.h"
#include "Framework/Run/MenuFigures.h"
#include "Framework/Summary.h"
#include "Framework/Support/Json.h"

namespace penstock {
namespace {

struct ToJson {
  template <class T>
  void operator()(const char* pointer, const T& value) {
    json[Json::json_pointer(pointer)] = value;
  }
  Json& json;
};

struct FromJson {
  template <class T>
  void operator()(const char* pointer, T& value) {
    if (json.contains(Json::json_pointer(pointer))) json.at(Json::json_pointer(pointer)).get_to(value);
  }
  const Json& json;
};

template <class T, class Type>
concept Is = std::is_same_v<std::remove_const_t<T>, Type>;

void listKeys(Is<Results::Count> auto& count, auto key) {
  key("/value", count.value);
  key("/unit", count.unit);
}

void listKeys(Is<Measurement> auto& measurement, auto key) {
  key("/value", measurement.value);
  key("/error", measurement.error);
}

void listKeys(Is<Summary::Module> auto& module, auto key) {
  key("/label", module.label);
  key("/type", module.type);
  key("/backend", module.backend);
  key("/host_seconds", module.hostSeconds);
  key("/results", module.results);
  key("/counts", module.counts);
  key("/measurements", module.measurements);
}

void listKeys(Is<Summary::Filter> auto& filter, auto key) {
  key("/module", filter.module);
  key("/output", filter.output);
  key("/seen", filter.seen);
  key("/accepted", filter.accepted);
}

void listKeys(Is<Summary::Path> auto& path, auto key) {
  key("/name", path.name);
  key("/accepted", path.accepted);
  key("/unique", path.unique);
  key("/seconds", path.seconds);
  key("/seconds_variance", path.secondsVariance);
  key("/overlaps", path.overlaps);
}

void listKeys(Is<Summary::Menu> auto& menu, auto key) {
  key("/module", menu.module);
  key("/events", menu.events);
  key("/seen", menu.seen);
  key("/accepted", menu.accepted);
  key("/paths", menu.paths);
}

void listKeys(Is<Summary::Warning> auto& warning, auto key) {
  key("/module", warning.module);
  key("/message", warning.message);
  key("/count", warning.count);
  key("/first_event", warning.firstEvent);
}

void listKeys(Is<SkippedEvent> auto& event, auto key) {
  key("/number", event.number);
  key("/run", event.id.run);
  key("/event", event.id.event);
  key("/module", event.module);
  key("/cause", event.cause);
}

void listKeys(Is<Summary> auto& summary, auto key) {
  key("/events", summary.events);
  key("/resumed_events", summary.resumedEvents);
  key("/seconds", summary.seconds);
  key("/cpu_seconds", summary.cpuSeconds);
  key("/latency_seconds/p50", summary.latency.median);
  key("/latency_seconds/p90", summary.latency.percentile90);
  key("/latency_seconds/p99", summary.latency.percentile99);
  key("/latency_seconds/max", summary.latency.longest);
  key("/ranks", summary.ranks);
  key("/cores", summary.cores);
  key("/memory_limit_bytes", summary.memoryLimitBytes);
  key("/threads", summary.threads);
  key("/streams", summary.streams);
  key("/batch", summary.batch);
  key("/devices", summary.devices);
  key("/modules", summary.modules);
  key("/filters", summary.filters);
  key("/menus", summary.menus);
  key("/transfer_seconds", summary.transferSeconds);
  key("/redone_chains", summary.redoneChains);
  key("/replayed_chains", summary.replayedChains);
  key("/driver_allocations", summary.driverAllocations);
  key("/peak_bytes/host", summary.peakHostBytes);
  key("/peak_bytes/device", summary.peakDeviceBytes);
  key("/peak_bytes/pinned", summary.peakPinnedBytes);
  key("/warnings", summary.warnings);
  key("/skipped_events", summary.skippedEvents);
  key("/skipped", summary.skipped);
  key("/input_lacks", summary.skippedEarlier);
  key("/undone", summary.undone);
  key("/shard", summary.provenance.shard);
  key("/shards", summary.provenance.shards);
  key("/identity", summary.provenance.identity);
}

template <class T>
concept HasKeys = requires(T& value, FromJson key) {
  listKeys(value, key);
};
using ResultTexts = decltype(Summary::Module::results);

}  // namespace
}  // namespace penstock

template <penstock::HasKeys T>
struct nlohmann::adl_serializer<T> {
  static void to_json(penstock::Json& json, const T& value) { penstock::listKeys(value, penstock::ToJson{json}); }
  static void from_json(const penstock::Json& json, T& value) { penstock::listKeys(value, penstock::FromJson{json}); }
};

template <>
struct nlohmann::adl_serializer<penstock::ResultTexts> {
  static void to_json(penstock::Json& json, const penstock::ResultTexts& results) {
    json = penstock::Json::object();
    for (const auto& [name, text] : results) json[name] = text;
  }
  static void from_json(const penstock::Json& json, penstock::ResultTexts& results) {
    for (const auto& result : json.items()) results.emplace_back(result.key(), result.value());
  }
};

namespace penstock {
namespace {

// These follow from the counts, so they are not read back.
void addFigures(Json& json, const Summary::Menu& menu, double seconds) {
  json["rate"] = detail::shareOf(menu.accepted, menu.events);
  json["per_second"] = detail::perSecond(menu.accepted, seconds);
  for (std::size_t index = 0; index < menu.paths.size(); ++index) {
    const Summary::Path& path = menu.paths[index];
    Json& entry = json["paths"][index];
    entry["rate"] = detail::shareOf(path.accepted, menu.events);
    entry["per_second"] = detail::perSecond(path.accepted, seconds);
    entry["unique_share"] = detail::shareOf(path.unique, path.accepted);
    entry["cost_seconds"] = detail::costOf(menu, path);
    Json& errors = entry["overlap_errors"] = Json::array();
    for (const std::uint64_t both : path.overlaps) {
      const double inEvents = detail::shareOf(both, menu.events).error * static_cast<double>(menu.events);
      errors.push_back(std::round(100 * inEvents) / 100);
    }
  }
}

bool hasAllOverlaps(const Summary::Menu& menu) {
  std::size_t earlier = 0;
  return std::ranges::all_of(menu.paths, [&](const Summary::Path& path) { return path.overlaps.size() == earlier++; });
}

}  // namespace

std::string Summary::toJson() const {
  Json root{{"format", formatVersion}, {"events_per_second", eventsPerSecond()}};
  listKeys(*this, ToJson{root});
  for (std::size_t menu = 0; menu < menus.size(); ++menu) addFigures(root["menus"][menu], menus[menu], seconds);
  return jsonText(root) + '\n';
}

Summary Summary::fromJson(std::string_view text) {
  try {
    const Json root = parseShallowJson(text);
    if (root.at("format") != formatVersion || !root.contains("events_per_second") || !root.contains("modules")) {
      throw Error("this is no summary, or one from a newer Penstock");
    }
    auto summary = root.get<Summary>();
    summary.skippedEvents = std::max<std::uint64_t>(summary.skippedEvents, summary.skipped.size());
    if (summary.provenance.shard >= summary.provenance.shards || !std::ranges::all_of(summary.menus, hasAllOverlaps)) {
      throw Error("this summary is damaged");
    }
    return summary;
  } catch (const Json::exception& error) {
    throw Error(std::string("this is no summary: ") + error.what());
  }
}

}  // namespace penstock
