#include "Framework/Plan/Versions.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace penstock::detail {
namespace {

constexpr std::uint64_t unbounded = ~std::uint64_t{0};

std::optional<EventId> parseIntervalEnd(std::string_view text, std::uint64_t eventIfAbsent) {
  const std::size_t colon = text.find(':');
  const auto run = parseWholeNumber(text.substr(0, colon));
  const auto event = colon == std::string_view::npos ? eventIfAbsent : parseWholeNumber(text.substr(colon + 1));
  return run && event ? std::optional(EventId{*run, *event}) : std::nullopt;
}

std::optional<Interval> validityOf(const Section& section, FaultList& faults) {
  const Setting* setting = section.find("valid");
  if (setting == nullptr) {
    faults.add(section.origin,
               fmt::format("[{}] is a version, and needs 'valid', such as valid = \"1:0-1:99\"", section.name));
    return std::nullopt;
  }
  const auto* run = setting->value.as<std::int64_t>();
  const std::optional<std::string> text = run != nullptr ? std::to_string(*run) : textOf(section, "valid", faults);
  try {
    if (text) return parseInterval(*text);
  } catch (const UsageError& error) {
    faults.add(setting->origin, error.what());
  }
  return std::nullopt;
}

}  // namespace

bool isVersionSection(const Section& section) {
  return section.name.starts_with("conditions.") && std::ranges::count(section.name, '.') == 2;
}

std::vector<NamedVersion> readVersions(const JobFile& job, const Section& main, FaultList& faults) {
  std::vector<NamedVersion> versions;
  std::vector<Interval> intervals;
  for (const Section& section : job.sections) {
    if (!isVersionSection(section) || !section.name.starts_with(main.name + ".")) continue;
    const std::optional<Interval> interval = validityOf(section, faults);
    Section merged{section.name, section.origin, main.settings};
    for (const Setting& setting : section.settings) {
      if (setting.key == "type") {
        faults.add(setting.origin, fmt::format("a version has the type of [{}]; leave 'type' out", main.name));
      } else if (setting.key != "valid") {
        merged.set(setting);
      }
    }
    versions.push_back(
        {std::move(merged), interval ? section.find("valid")->value : Value(), interval.value_or(Interval{})});
    if (interval) intervals.push_back(*interval);
  }
  const auto overlap = intervals.size() == versions.size() ? findOverlap(intervals) : std::nullopt;
  if (overlap) {
    const Section& second = versions[overlap->second].section;
    faults.add(second.origin, fmt::format("[{}] and [{}] are valid for the same events; both ends of 'valid' count",
                                          versions[overlap->first].section.name, second.name));
  }
  return versions;
}

Interval parseInterval(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::string_view end = dash == std::string_view::npos ? text : text.substr(dash + 1);
  const bool isOpen = end.find_first_not_of(' ') == std::string_view::npos;
  const auto first = parseIntervalEnd(text.substr(0, dash), 0);
  const auto last = isOpen ? EventId{unbounded, unbounded} : parseIntervalEnd(end, unbounded);
  if (first && last && *first <= *last) return {*first, *last};
  throw UsageError(
      fmt::format("valid is '{}'; write a run such as \"7\", runs such as \"7-9\", or RUN:EVENT at either end, as in "
                  "\"1:0-1:99\" or \"1:100-\", with the earlier end first",
                  text));
}

std::optional<std::pair<std::size_t, std::size_t>> findOverlap(std::span<const Interval> intervals) {
  std::vector<std::size_t> order(intervals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return intervals[index].first; });
  for (std::size_t at = 1; at < order.size(); ++at) {
    if (intervals[order[at]].first <= intervals[order[at - 1]].last) return std::pair(order[at - 1], order[at]);
  }
  return std::nullopt;
}

}  // namespace penstock::detail
