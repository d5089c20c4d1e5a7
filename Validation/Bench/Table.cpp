#include "Validation/Bench/Table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Text.h"

namespace penstock::bench {
namespace {

std::string markdownCell(std::string_view cell) {
  std::string text;
  for (const char letter : cell) {
    if (std::string_view("\\`*_[]<>|&~$").find(letter) != std::string_view::npos) text += '\\';
    text += letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  return text;
}

std::string joinCells(Table::Row row, std::string (*escape)(std::string_view), const char* separator) {
  std::ranges::transform(row, row.begin(), escape);
  return fmt::format("{}", fmt::join(row, separator));
}

}  // namespace

std::string csvLine(const Table::Row& row) { return joinCells(row, csvCell, ",") + '\n'; }
std::string markdownLine(const Table::Row& row) { return "| " + joinCells(row, markdownCell, " | ") + " |\n"; }

// Columns of figures are set to the right, and others to the left.
std::string Table::toText() const {
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < header.size(); ++column) {
    std::size_t width = header[column].size();
    bool hasFigures = false;
    for (const Row& row : rows) {
      width = std::max(width, row[column].size());
      hasFigures |= row[column].find_first_of("+-0123456789") == 0;
    }
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string& cell = (line == 0 ? header : rows[line - 1])[column];
      lines[line] += hasFigures ? fmt::format("  {:>{}}", cell, width) : fmt::format("  {:{}}", cell, width);
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return fmt::format("{}\n", fmt::join(lines, "\n"));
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
