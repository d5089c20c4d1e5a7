#pragma once

#include <string>
#include <vector>

namespace penstock::bench {

// Cells are plain text in every form: neither Markdown nor a spreadsheet obeys what is in them.
struct Table {
  using Row = std::vector<std::string>;

  Row header;
  std::vector<Row> rows{};

  std::string toText() const;
  std::string toCsv() const;
  std::string toMarkdown() const;
};

// One line of each.
std::string csvLine(const Table::Row& row);
std::string markdownLine(const Table::Row& row);

}  // namespace penstock::bench
