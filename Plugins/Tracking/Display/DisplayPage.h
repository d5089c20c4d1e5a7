#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace penstock::tracking::display {

inline constexpr const char* displayTitle = "Event display";

// By number, each as one line of JSON with no text of the user's in it.
using ShownEvents = std::map<std::uint64_t, std::string>;

// A whole page, which needs no other file.
std::string displayPage(const ShownEvents& events);
// Those that it was made from.
ShownEvents eventsOfPage(std::string_view page);

}  // namespace penstock::tracking::display
