#include "Framework/internal/EventSelection.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "Framework/Error.h"

namespace penstock::detail {
namespace {

std::optional<std::uint64_t> parseNumber(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  std::int64_t number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  if (status != std::errc{} || end != text.end() || number < 0) return std::nullopt;
  return number;
}

}  // namespace

EventSelection::EventSelection(std::uint64_t count) : runs_{{0, 0}}, size_(count) {}

EventSelection EventSelection::parse(std::string_view list) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t dash = item.find('-');
    const auto first = parseNumber(item.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parseNumber(item.substr(dash + 1));
    if (!first || !last || *last < *first) {
      throw UsageError(fmt::format("'{}' is not an event number or a rising range; write a list such as 3,7-9", item));
    }
    ranges.emplace_back(*first, *last);
  }
  std::ranges::sort(ranges);
  EventSelection selection(0);
  selection.runs_.clear();
  std::uint64_t firstUnselected = 0;
  for (const auto& [first, last] : ranges) {
    if (last < firstUnselected) continue;
    const std::uint64_t begin = std::max(first, firstUnselected);
    selection.runs_.push_back({selection.size_, begin});
    firstUnselected = last + 1;
    selection.size_ += firstUnselected - begin;
  }
  return selection;
}

std::uint64_t EventSelection::operator[](std::uint64_t position) const {
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, position, {}, &Run::position));
  return run.firstNumber + (position - run.position);
}

}  // namespace penstock::detail
