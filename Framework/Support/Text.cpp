#include "Framework/Support/Text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/core/demangle.hpp>
#include <charconv>
#include <cmath>
#include <numeric>

namespace penstock {
namespace {

std::size_t editDistance(const std::string& left, const std::string& right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t index = 1; index < row.size(); ++index) {
      const std::size_t replaced = diagonal + (letter == right[index - 1] ? 0 : 1);
      diagonal = row[index];
      row[index] = std::min({replaced, row[index] + 1, row[index - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view given, const std::vector<std::string>& names) {
  if (names.empty()) return "there is none to choose from";
  constexpr std::size_t longestCompared = 100;
  const std::string lowered = boost::to_lower_copy(std::string(given.substr(0, longestCompared)));
  const auto distance = [&](const std::string& name) { return editDistance(lowered, boost::to_lower_copy(name)); };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, lowered.size() / 3)) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return fmt::format("choose from: {}", fmt::join(names, ", "));
}

std::string formatBytes(std::uint64_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

template <class T>
std::optional<T> parseNumber(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  if (status == std::errc{} && end == text.end() && std::isfinite(number)) return number;
  // A whole number may be 1e6, but not 1.000, which is a thousand to many people.
  if (std::is_floating_point_v<T> || text.find_first_of("eE") == std::string_view::npos) return std::nullopt;
  const std::optional<double> real = parseNumber<double>(text);
  constexpr double firstInexact = 0x1p53;
  const bool fits =
      real && *real == std::trunc(*real) && std::abs(*real) < firstInexact && (std::is_signed_v<T> || *real >= 0);
  return fits ? std::optional(static_cast<T>(*real)) : std::nullopt;
}
template std::optional<double> parseNumber(std::string_view);
template std::optional<std::int64_t> parseNumber(std::string_view);
template std::optional<std::uint64_t> parseNumber(std::string_view);

std::optional<std::uint64_t> parseBytes(std::string_view text) {
  const std::size_t unitStart = text.find_last_of("0123456789.") + 1;
  double amount = parseNumber<double>(text.substr(0, unitStart)).value_or(0);
  std::string unit = boost::to_lower_copy(std::string(text.substr(unitStart)));
  std::erase(unit, ' ');
  if (unit.empty()) return std::nullopt;
  if (unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string suffix = unit.substr(1);
    if (power == std::string_view::npos || !(suffix.empty() || suffix == "ib" || suffix == "b")) return std::nullopt;
    amount *= std::pow(suffix == "b" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
  }
  constexpr double largest = 0x1p60;
  return amount >= 1 && amount <= largest ? std::optional(static_cast<std::uint64_t>(amount)) : std::nullopt;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string csvCell(std::string_view text) {
  const bool isFormula = text.find_first_of("=+-@\t\r") == 0 &&
                         !parseNumber<double>(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  std::string cell = (isFormula ? "'" : "") + std::string(text);
  // Some spreadsheets also end a cell at a semicolon or a tab.
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
}

namespace detail {
std::optional<std::uint64_t> parseWholeNumber(std::string_view text) {
  const std::optional<std::int64_t> number = parseNumber<std::int64_t>(text);
  return number >= 0 ? number : std::nullopt;
}

std::string typeName(const ProductType& type) {
  if (type.schema != nullptr) return std::string(type.schema->name);
  if (type.identity == nullptr) return "rows";
  const std::string name = boost::core::demangle(type.identity->name());
  const std::size_t scope = name.rfind("::", name.find('<'));
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

}  // namespace detail

std::string toToml(const Value& value) {
  if (const auto* flag = value.as<bool>()) return *flag ? "true" : "false";
  if (const auto* integer = value.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* real = value.as<double>()) {
    const std::string digits = fmt::format("{}", *real);
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  if (const auto* text = value.as<std::string>()) {
    std::string quoted = "\"";
    for (const char letter : *text) {
      if (letter == '"' || letter == '\\') quoted += '\\';
      const bool isControl = std::iscntrl(static_cast<unsigned char>(letter)) != 0;
      quoted += isControl ? fmt::format("\\u{:04X}", static_cast<int>(letter)) : std::string(1, letter);
    }
    return quoted + '"';
  }
  std::vector<std::string> elements;
  for (const Value& element : *value.as<Value::List>()) elements.push_back(toToml(element));
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

}  // namespace penstock
