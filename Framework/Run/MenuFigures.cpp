#include "Framework/Run/MenuFigures.h"

#include <fmt/format.h>

#include "Framework/Text.h"

namespace penstock::detail {
namespace {

constexpr double inPercent = 100;

std::string largestOverlap(const Summary::Menu& menu, std::size_t path) {
  std::optional<std::size_t> partner;
  std::uint64_t most = 0;
  for (std::size_t other = 0; other < menu.paths.size(); ++other) {
    if (other == path || overlapOf(menu, path, other) <= most) continue;
    partner = other;
    most = overlapOf(menu, path, other);
  }
  if (!partner) return "none";
  return fmt::format("{} with {}", withError(shareOf(most, menu.paths[path].accepted), inPercent),
                     menu.paths[*partner].name);
}

}  // namespace

Measurement shareOf(std::uint64_t count, std::uint64_t total) {
  const auto all = static_cast<double>(total);
  const double share = total == 0 ? 0 : std::min(static_cast<double>(count) / all, 1.0);
  return {share, std::sqrt(all * share * (1 - share) + 0.25) / (all + 1)};
}

Measurement perSecond(std::uint64_t count, double seconds) {
  if (seconds <= 0) return {};
  return {static_cast<double>(count) / seconds, std::sqrt(static_cast<double>(count) + 0.25) / seconds};
}

Measurement costOf(const Summary::Menu& menu, const Summary::Path& path) {
  const auto events = static_cast<double>(std::max<std::uint64_t>(menu.events, 1));
  return {path.seconds / events, std::sqrt(path.secondsVariance) / events};
}

std::uint64_t overlapOf(const Summary::Menu& menu, std::size_t path, std::size_t other) {
  return path == other ? menu.paths[path].accepted : menu.paths[std::max(path, other)].overlaps[std::min(path, other)];
}

std::string withError(Measurement figure, double scale) {
  constexpr double mostDecimals = 9;
  const double error = figure.error * scale;
  const double decimals = error > 0 ? std::clamp(1 - std::floor(std::log10(error)), 0.0, mostDecimals) : 0;
  return fmt::format("{0:.{2}f} +- {1:.{2}f}", figure.value * scale, error, static_cast<int>(decimals));
}

std::string describeMenu(const Summary::Menu& menu, double seconds) {
  return fmt::format("Menu '{}': {} of {} pass a path, which is {}% or {} each second{}", menu.module, menu.accepted,
                     counted(menu.events, "event"), withError(shareOf(menu.accepted, menu.events), inPercent),
                     withError(perSecond(menu.accepted, seconds)),
                     menu.seen == menu.events ? "" : fmt::format("; {} reached it", menu.seen));
}

std::vector<std::vector<std::string>> tableOfPaths(const Summary::Menu& menu, double seconds) {
  std::vector<std::vector<std::string>> rows{
      {"path", "accepted", "rate, %", "rate, 1/s", "unique, %", "cost, us/event", "largest overlap, %"}};
  for (std::size_t index = 0; index < menu.paths.size(); ++index) {
    const Summary::Path& path = menu.paths[index];
    rows.push_back({path.name, std::to_string(path.accepted), withError(shareOf(path.accepted, menu.events), inPercent),
                    withError(perSecond(path.accepted, seconds)),
                    path.accepted == 0 ? "-" : withError(shareOf(path.unique, path.accepted), inPercent),
                    withError(costOf(menu, path), 1e6), largestOverlap(menu, index)});
  }
  return rows;
}

}  // namespace penstock::detail
