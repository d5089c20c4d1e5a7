#include "Plugins/Tracking/Performance/Sheet.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace penstock::tracking::performance {
namespace {

std::string cellOf(const Figure& figure) {
  if (!std::isfinite(figure.measured.value)) return "none";
  const double scale = figure.isShare ? 100 : 1;
  const int decimals = figure.decimals - (figure.isShare ? 2 : 0);
  return fmt::format("{:.{}f} ± {:.{}f}{}{}", scale * figure.measured.value, decimals, scale * figure.measured.error,
                     decimals, figure.isShare ? " %" : "", figure.basis.empty() ? "" : " (" + figure.basis + ")");
}

void overlayFigures(std::span<const Sheet> sheets, std::size_t section, Report& page, Results& results) {
  std::vector<std::string> header{"Quantity"};
  std::vector<std::vector<std::string>> rows;
  for (const Sheet& sheet : sheets) {
    header.push_back(sheet.finder);
    for (const Figure& figure : sheet.sections[section].figures) {
      const double value = figure.measured.value;
      results.add(&sheet == sheets.data() ? figure.key : sheet.finder + "." + figure.key, figure.measured,
                  std::isfinite(value) ? fmt::format("{:.{}f}", value, figure.decimals) : "none");
      auto row = std::ranges::find_if(rows, [&](const auto& cells) { return cells.front() == figure.meaning; });
      if (row == rows.end()) row = rows.emplace(row, sheets.size() + 1);
      row->front() = figure.meaning;
      (*row)[header.size() - 1] = cellOf(figure);
    }
  }
  if (!rows.empty()) page.table(header, rows);
}

void overlayPlots(std::span<const Sheet> sheets, std::size_t section, Report& page) {
  std::vector<Plot> plots;
  for (const Sheet& sheet : sheets) {
    for (Plot own : sheet.sections[section].plots) {
      own.series.front().name = sheets.size() > 1 ? sheet.finder : "";
      const auto shared = std::ranges::find(plots, own.title, &Plot::title);
      if (shared == plots.end()) {
        plots.push_back(std::move(own));
      } else {  // before any curve of reference, so that a finder keeps its colour
        shared->series.insert(shared->series.end() - std::ssize(own.series) + 1, own.series.front());
      }
    }
  }
  for (const Plot& plot : plots) page.plot(plot);
}

}  // namespace

void overlay(std::span<const Sheet> sheets, Report& page, Results& results) {
  for (std::size_t section = 0; section < sheets.front().sections.size(); ++section) {
    const auto isEmpty = [&](const Sheet& sheet) {
      return sheet.sections[section].figures.empty() && sheet.sections[section].plots.empty();
    };
    if (std::ranges::all_of(sheets, isEmpty)) continue;
    page.heading(sheets.front().sections[section].heading);
    page.paragraph(sheets.front().sections[section].explanation);
    overlayFigures(sheets, section, page, results);
    overlayPlots(sheets, section, page);
  }
}

}  // namespace penstock::tracking::performance
