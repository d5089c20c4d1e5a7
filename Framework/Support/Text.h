#pragma once

// Wording that messages share.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "Framework/Ports.h"
#include "Framework/Text.h"

namespace penstock::detail {

// Of 0 or more, and below 2^63.
std::optional<std::uint64_t> parseWholeNumber(std::string_view text);

std::string typeName(const ProductType& type);

}  // namespace penstock::detail
