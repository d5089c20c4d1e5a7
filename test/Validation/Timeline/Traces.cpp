#include "test/Validation/Timeline/Traces.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "Framework/Job.h"
#include "Framework/Timeline/Trace.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using nlohmann::json;

std::string textOf(const json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

std::int64_t nanosecondsOf(const json& event, const char* key) {
  return event.contains(key) ? std::llround(1000 * event.at(key).get<double>()) : 0;
}

}  // namespace

JobFile jobWith(const std::string& keys, const std::string& process) {
  loadPlugins();
  return JobFile::parse("format = 1\n[process]\nquiet = true\nkeep = ['planted']\n" + process +
                            "\n[source]\ntype = 'ExampleSource'\n[modules.planted]\n" + keys,
                        "test.toml");
}

ParsedTrace::ParsedTrace(const std::string& text) {
  const json root = json::parse(text);
  format = root.at("format").get<std::int64_t>();
  for (const json& omission : root.at("omissions")) omissions.push_back(textOf(omission));
  const json& events = root.at("traceEvents");
  std::map<std::int64_t, std::string> rows;
  for (const json& event : events) {
    if (event.at("name") == "thread_name")
      rows[event.at("tid").get<std::int64_t>()] = textOf(event.at("args").at("name"));
  }
  for (const json& event : events) {
    if (event.at("ph") == "M") continue;
    const bool isSlice = event.at("ph") == "X";
    const std::int64_t start = nanosecondsOf(event, "ts");
    TraceEvent parsed{textOf(event.at("ph")).front(),
                      textOf(event.at("name")),
                      textOf(event.at("cat")),
                      rows.at(event.at("tid").get<std::int64_t>()),
                      start,
                      start + nanosecondsOf(event, "dur"),
                      isSlice ? 0 : event.at("id").get<std::int64_t>(),
                      {}};
    if (isSlice) {
      for (const auto& entry : event.at("args").items()) parsed.arguments[entry.key()] = textOf(entry.value());
    }
    (isSlice ? slices : flowPoints).push_back(parsed);
  }
  std::ranges::sort(slices, {}, [](const TraceEvent& slice) { return std::pair(slice.start, -slice.end); });
}

std::vector<TraceEvent> ParsedTrace::named(const std::string& name) const {
  std::vector<TraceEvent> found;
  std::ranges::copy_if(slices, std::back_inserter(found), [&](const TraceEvent& slice) { return slice.name == name; });
  return found;
}

std::vector<std::vector<TraceEvent>> ParsedTrace::flows() const {
  std::vector<std::vector<TraceEvent>> all;
  for (const TraceEvent& point : flowPoints) {
    if (point.type == 's') all.emplace_back();
    const auto innermost = std::find_if(slices.rbegin(), slices.rend(), [&](const TraceEvent& slice) {
      return slice.row == point.row && slice.start <= point.start && point.start <= slice.end;
    });
    if (innermost != slices.rend()) all.at(static_cast<std::size_t>(point.flow - 1)).push_back(*innermost);
  }
  return all;
}

bool ParsedTrace::slicesNest() const {
  std::map<std::string, std::vector<std::int64_t>> openEnds;
  for (const TraceEvent& slice : slices) {
    std::vector<std::int64_t>& ends = openEnds[slice.row];
    while (!ends.empty() && ends.back() <= slice.start) ends.pop_back();
    if (!ends.empty() && ends.back() < slice.end) return false;
    ends.push_back(slice.end);
  }
  return true;
}

ParsedTrace traceOf(const JobFile& job, std::uint64_t mostRecords) {
  const TempDirectory directory;
  detail::Trace trace(directory.path() / "trace.json", mostRecords);
  runJob(job);
  trace.commit();
  return ParsedTrace(readFile(directory.path() / "trace.json"));
}

}  // namespace penstock::test
