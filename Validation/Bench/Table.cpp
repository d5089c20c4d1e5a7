#include "Validation/Bench/Table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Text.h"

namespace penstock::bench {
namespace {

std::string markdownCell(const std::string& cell) {
  std::string text;
  for (const char letter : cell) {
    if (std::string_view("\\`*_[]<>|&~$").find(letter) != std::string_view::npos) text += '\\';
    text += letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  return text;
}

}  // namespace

std::string csvLine(const Table::Row& row) {
  Table::Row cells(row.size());
  std::ranges::transform(row, cells.begin(), csvCell);
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string markdownLine(const Table::Row& row) {
  Table::Row cells(row.size());
  std::ranges::transform(row, cells.begin(), markdownCell);
  return fmt::format("| {} |\n", fmt::join(cells, " | "));
}

// The first column names the row, and the others hold figures.
std::string Table::toText() const {
  std::vector<Row> lines{header};
  lines.insert(lines.end(), rows.begin(), rows.end());
  std::vector<std::size_t> widths(header.size());
  for (const Row& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      widths[column] = std::max(widths[column], line[column].size());
    }
  }
  std::string text;
  for (const Row& line : lines) {
    text += fmt::format("  {:<{}}", line.front(), widths.front());
    for (std::size_t column = 1; column < line.size(); ++column) {
      text += fmt::format("  {:>{}}", line[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string Table::toCsv() const {
  std::string text = csvLine(header);
  for (const Row& row : rows) text += csvLine(row);
  return text;
}

std::string Table::toMarkdown() const {
  std::string text = markdownLine(header) + markdownLine(Row(header.size(), "---"));
  for (const Row& row : rows) text += markdownLine(row);
  return text;
}

}  // namespace penstock::bench
