#include "Plugins/Tracking/Tables/CsvTable.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <utility>

#include "Framework/Error.h"
#include "Plugins/Tracking/Tables/CsvRows.h"

namespace penstock::tracking {
namespace {

constexpr std::size_t mostRowsAboveHeader = 100;

// "Hit ID" and "hit_id" are one name.
std::string plainName(std::string name) {
  name.erase(0, name.find_first_not_of("# \t"));
  name.erase(name.find_last_not_of(" \t") + 1);
  for (char& letter : name) {
    letter = letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return name;
}

std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 40));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' '; }, '?');
  return shown;
}

template <class Number>
bool parseAll(std::string_view text, Number& number) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  return status == std::errc() && end == text.data() + text.size();
}

}  // namespace

void CsvTable::Row::fail(std::string_view fault) const {
  throw Error(fmt::format("{}, row {}: {}", table_.path_.string(), number_, fault));
}

double CsvTable::Row::real(Column column) const {
  double value = 0;
  bool isNumber = parseAll(fields_[column], value);
  if (!isNumber && table_.separator_ != ',') {
    std::string withPoint = fields_[column];
    std::ranges::replace(withPoint, ',', '.');
    isNumber = parseAll(withPoint, value);
  }
  if (isNumber && std::abs(value) < 1e30) return value;
  fail(fmt::format("{} is '{}', but needs a finite number, with no unit or thousands separator", table_.names_[column],
                   printable(fields_[column])));
}

std::uint64_t CsvTable::Row::whole(Column column, std::uint64_t most) const {
  // A program that keeps integers as floats writes 7.0, and has lost digits once they pass 2^53. "7.000" may be 7000.
  std::string_view text = fields_[column];
  const bool wasFloat = text.ends_with(".0") || text.ends_with(".00") || text.ends_with(",0") || text.ends_with(",00");
  if (wasFloat) text = text.substr(0, text.find_last_of(".,"));
  std::uint64_t value = 0;
  if (parseAll(text, value) && value <= most && !(wasFloat && value >> 53 != 0)) return value;
  fail(fmt::format("{} is '{}', but needs a whole number from 0 to {}, in plain digits", table_.names_[column],
                   printable(fields_[column]), most));
}

CsvTable::CsvTable(std::filesystem::path path, const std::vector<std::string_view>& usualNames)
    : path_(std::move(path)) {
  std::ptrdiff_t mostFound = 0;
  for (const char separator : {',', ';', '\t'}) {
    splitCsvRows(path_, separator, [&](std::span<const std::string> fields, std::size_t number) {
      std::vector<std::string> names;
      std::ranges::transform(fields, std::back_inserter(names), plainName);
      const auto found = std::ranges::count_if(usualNames, [&](auto name) { return std::ranges::count(names, name); });
      if (found > mostFound) {
        mostFound = found;
        separator_ = separator;
        headerRow_ = number;
        names_ = std::move(names);
      }
      return number <= mostRowsAboveHeader;
    });
  }
  if (mostFound == 0) {
    throw Error(
        fmt::format("{} has no header with the columns {}; it must be UTF-8 text, with commas, semicolons or "
                    "tabs between the columns",
                    path_.string(), fmt::join(usualNames, ", ")));
  }
}

std::optional<CsvTable::Column> CsvTable::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  if (std::ranges::count(names_, name) > 1) {
    throw Error(fmt::format("{} has two columns '{}'; remove one", path_.string(), name));
  }
  return found - names_.begin();
}

CsvTable::Column CsvTable::column(std::string_view name) const {
  if (const auto found = find(name)) return *found;
  std::vector<std::string> shown;
  std::ranges::transform(names_, std::back_inserter(shown), printable);
  throw Error(fmt::format("{} has no column '{}'; its columns are {}", path_.string(), name, fmt::join(shown, ", ")));
}

void CsvTable::forEachRow(const std::function<void(const Row&)>& use) const {
  const auto isEmpty = [](const std::string& field) { return field.find_first_not_of(" \t") == std::string::npos; };
  const auto named =
      static_cast<std::size_t>(std::find_if_not(names_.rbegin(), names_.rend(), isEmpty).base() - names_.begin());
  const std::optional<std::size_t> overlong =
      splitCsvRows(path_, separator_, [&](std::span<const std::string> fields, std::size_t number) {
        if (number <= headerRow_ || std::ranges::all_of(fields, isEmpty)) return true;
        // A whole row that starts with # may be a spreadsheet's #N/A, and is no comment.
        if (fields[0].starts_with('#') && fields.size() < named) return true;
        const Row row(*this, fields.data(), number);
        if (fields.size() < named || !std::ranges::all_of(fields.subspan(named), isEmpty)) {
          row.fail(fmt::format("it has {} values, but the header names {}", fields.size(), named));
        }
        use(row);
        return true;
      });
  if (overlong) {
    Row(*this, nullptr, *overlong)
        .fail(fmt::format("it is longer than {} bytes; look for an unclosed quote", longestCsvRow));
  }
}

}  // namespace penstock::tracking
