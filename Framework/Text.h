#pragma once

// Reading what people type, and writing what they read.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// Nothing unless the whole text, apart from spaces around it, is a finite number that T holds: "-3", "+.5", "1e6".
// T is std::int64_t, std::uint64_t or double.
template <class T>
std::optional<T> parseNumber(std::string_view text);

// "512MiB", "1.5 GB", "4G" or "100B". A bare number could be meant in any unit, and is refused.
std::optional<std::uint64_t> parseBytes(std::string_view text);
// Such as "1.5 GiB".
std::string formatBytes(std::uint64_t bytes);

// "1 event", "2 events".
std::string counted(std::uint64_t count, std::string_view noun);

// "did you mean 'x'?" if a name is close; otherwise the names to choose from.
std::string suggestion(std::string_view given, const std::vector<std::string>& names);

// In quotes if it needs them, and after an apostrophe if a spreadsheet would run it as a formula.
std::string csvCell(std::string_view text);

}  // namespace penstock
