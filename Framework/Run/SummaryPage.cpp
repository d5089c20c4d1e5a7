#include "Framework/Run/SummaryPage.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Run/MenuFigures.h"

namespace penstock {
namespace detail {
namespace {

void addFilters(Report& page, const Summary& summary) {
  if (summary.filters.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const Summary::Filter& filter : summary.filters) {
    rows.push_back({filter.module + '.' + filter.output, std::to_string(filter.seen), std::to_string(filter.accepted),
                    withError(shareOf(filter.accepted, filter.seen), 100),
                    withError(perSecond(filter.accepted, summary.seconds))});
  }
  page.heading("Filters");
  page.table({"filter", "seen", "accepted", "of those seen, %", "rate, 1/s"}, rows);
}

Picture pictureOfOverlaps(const Summary::Menu& menu) {
  constexpr unsigned pixels = 400;
  const auto paths = static_cast<unsigned>(menu.paths.size());
  Picture picture{"Rows and columns are the paths in order. Black: the column accepts all of the row's events",
                  Picture::Palette::Grey,
                  paths,
                  {},
                  std::clamp(pixels / paths, 1U, 40U)};
  for (std::size_t row = paths; row-- > 0;) {
    for (std::size_t column = 0; column < paths; ++column) {
      picture.levels.push_back(1 - shareOf(overlapOf(menu, row, column), menu.paths[row].accepted).value);
    }
  }
  return picture;
}

void addOverlaps(Report& page, const Summary::Menu& menu) {
  constexpr std::size_t mostPairs = 200;
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t first = 0; first < menu.paths.size(); ++first) {
    for (std::size_t second = first + 1; second < menu.paths.size(); ++second) {
      if (overlapOf(menu, first, second) > 0) pairs.emplace_back(first, second);
    }
  }
  page.heading(fmt::format("Overlaps in {}", menu.module));
  if (pairs.empty()) return page.paragraph("No event passes two paths.");
  page.picture(pictureOfOverlaps(menu));
  std::ranges::stable_sort(pairs, std::greater{}, [&](auto pair) { return overlapOf(menu, pair.first, pair.second); });
  if (pairs.size() > mostPairs) {
    page.paragraph(fmt::format("The {} largest of {}. The summary's JSON has them all.", mostPairs, pairs.size()));
    pairs.resize(mostPairs);
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& [first, second] : pairs) {
    const std::uint64_t both = overlapOf(menu, first, second);
    const auto percentOf = [&](std::uint64_t total) { return withError(shareOf(both, total), 100); };
    rows.push_back({menu.paths[first].name, menu.paths[second].name, std::to_string(both), percentOf(menu.events),
                    percentOf(menu.paths[first].accepted), percentOf(menu.paths[second].accepted)});
  }
  page.table({"first path", "second path", "both accept", "of all events, %", "of the first, %", "of the second, %"},
             rows);
}

}  // namespace

void addDecisions(Report& page, const Summary& summary) {
  addFilters(page, summary);
  for (const Summary::Menu& menu : summary.menus) {
    page.heading(fmt::format("Paths of {}", menu.module));
    page.paragraph(describeMenu(menu, summary.seconds) +
                   ". Unique events and overlaps are shares of the path's own events. Its cost is the time of all "
                   "modules that it needs, which other paths may share. Errors are one standard deviation.");
    const std::vector<std::vector<std::string>> rows = tableOfPaths(menu, summary.seconds);
    page.table(rows.front(), {rows.begin() + 1, rows.end()});
  }
  for (const Summary::Menu& menu : summary.menus) addOverlaps(page, menu);
}

std::string textWithoutMenus(Summary summary) {
  summary.menus.clear();
  return summary.toText();
}

}  // namespace detail

std::string Summary::toHtml() const {
  Report page(pageTitle);
  if (!undone.empty()) page.paragraph("Not all of its work is done: " + undone);
  page.code(detail::textWithoutMenus(*this));
  detail::addDecisions(page, *this);
  return page.toHtml();
}

}  // namespace penstock
