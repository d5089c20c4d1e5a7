#pragma once

// Wording that messages share.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "Framework/Ports.h"

namespace penstock::detail {

// "did you mean 'x'?" if a name is close; otherwise the names to choose from.
std::string suggestion(std::string_view given, const std::vector<std::string>& names);

// Digits, with any spaces around them, for a number below 2^63.
std::optional<std::uint64_t> parseWholeNumber(std::string_view text);

std::string formatBytes(std::uint64_t bytes);
// "512MiB", "1.5 GB", "4G" or "100B". A bare number could be meant in any unit, and is refused.
std::optional<std::uint64_t> parseBytes(std::string_view text);

std::string typeName(const ProductType& type);

// A line on standard error, which never lands in the middle of the progress bar.
void printMessage(std::string_view message);
// Replaces the progress bar; empty text removes it.
void printProgress(std::string_view bar);

}  // namespace penstock::detail
