#include <fmt/format.h>

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <map>
#include <sstream>

#include "Framework/Error.h"
#include "Framework/Text.h"
#include "Validation/Bench/Results.h"
#include "Validation/Bench/Statistics.h"
#include "Validation/Experiment/Kernels.h"

namespace penstock::experiment {
namespace {

using Row = bench::Table::Row;
using MetricName = std::array<std::string, 3>;  // kernel, metric, unit
using Metrics = std::map<MetricName, std::array<std::vector<double>, 2>>;

Row cellsOf(std::string line) {
  std::erase(line, '\r');
  const boost::tokenizer cells(line, boost::escaped_list_separator<char>("", ",", "\""));
  return {cells.begin(), cells.end()};
}

// Commas must group the whole part in threes: anything else is another country's number, and is not guessed at.
std::optional<double> groupedNumber(std::string text) {
  const std::size_t whole = std::min(text.find('.'), text.size());
  for (std::size_t place = 0; text.find(',') != std::string::npos && place < text.size(); ++place) {
    const bool isBetweenGroups = place > 0 && place < whole && (whole - place) % 4 == 0 && text[place - 1] != '-';
    if ((text[place] == ',') != isBetweenGroups) return std::nullopt;
  }
  std::erase(text, ',');
  return parseNumber<double>(text);
}

// Without the parameters, which an edit to the kernel may change.
std::string stableName(std::string name) {
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  constexpr std::string_view unnamed = "unnamed>::";  // what ncu leaves of an unnamed namespace
  if (name.starts_with(unnamed)) name.erase(0, unnamed.size());
  if (!name.ends_with(')')) return name;
  std::size_t end = name.size() - 1;
  for (int depth = 1; depth > 0 && end > 0;) {
    const char letter = name[--end];
    depth += static_cast<int>(letter == ')') - static_cast<int>(letter == '(');
  }
  return name.substr(0, end);
}

void addFile(const std::filesystem::path& path, std::size_t arm, Metrics& metrics) {
  std::istringstream lines(bench::readWholeFile(path));
  Row header;
  bool hasValues = false;
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (!line.starts_with('"')) continue;  // the profiler's own messages
    const Row cells = cellsOf(line);
    if (cells.front() == "ID") {
      header = cells;
      continue;
    }
    const auto cell = [&](const char* name) -> const std::string& {
      const auto column = static_cast<std::size_t>(std::ranges::find(header, name) - header.begin());
      if (column < std::min(header.size(), cells.size())) return cells[column];
      throw Error(fmt::format("{}:{}: there is no '{}'; ncu must print --page details", path.string(), number, name));
    };
    const std::string& text = cell("Metric Value");
    if (text.find_first_of("0123456789") != (text.starts_with('-') ? 1 : 0)) continue;  // advice, a word or n/a
    const std::optional<double> value = groupedNumber(text);
    if (!value) {
      throw Error(fmt::format("{}:{}: '{}' is not a number such as 1,234.5; put LC_ALL=C in the arm's environment",
                              path.string(), number, text));
    }
    metrics[{stableName(cell("Kernel Name")), cell("Metric Name"), cell("Metric Unit")}][arm].push_back(*value);
    hasValues = true;
  }
  if (!hasValues)
    throw Error(path.string() + ": ncu measured no kernel; check `kernels`, `skip` and `events` in [ncu]");
}

}  // namespace

bench::Table metricTable(const std::array<std::filesystem::path, 2>& files) {
  Metrics metrics;
  for (std::size_t arm = 0; arm < files.size(); ++arm) addFile(files[arm], arm, metrics);
  bench::Table table{{"kernel", "metric", "unit", "baseline", "modified", "change"}};
  for (const auto& [name, arms] : metrics) {
    Row& row = table.rows.emplace_back(name.begin(), name.end());
    for (const std::vector<double>& values : arms)
      row.push_back(values.empty() ? "" : fmt::format("{:.9g}", bench::mean(values)));
    const bool hasRatio = !arms[0].empty() && !arms[1].empty() && bench::mean(arms[0]) != 0;
    row.push_back(hasRatio ? percentChange(bench::mean(arms[1]) / bench::mean(arms[0])) : "");
  }
  return table;
}

}  // namespace penstock::experiment
