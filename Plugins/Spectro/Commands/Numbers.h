#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "Framework/Command.h"

namespace penstock::spectro {

// Exactly `count` numbers, with commas between them, in the forms that Python reads, such as ".8" and "5760.".
inline std::vector<double> numbersOf(const CommandLine& line, const std::string& option, std::size_t count) {
  const std::string text = line.text(option).value();
  std::vector<double> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    std::string_view word = std::string_view(text).substr(start, end - start);
    word = word.substr(0, word.find_last_not_of(' ') + 1);
    word.remove_prefix(std::min(word.find_first_not_of(" +"), word.size()));
    double number = NAN;
    const bool isWhole =
        std::from_chars(word.data(), word.data() + word.size(), number).ptr == word.data() + word.size();
    numbers.push_back(isWhole ? number : NAN);
    start = end + 1;
  }
  if (numbers.size() == count && std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }))
    return numbers;
  throw UsageError(fmt::format("--{} takes {}, not '{}'", option,
                               count == 1 ? "a number" : fmt::format("{} numbers with commas between them", count),
                               text));
}

}  // namespace penstock::spectro
