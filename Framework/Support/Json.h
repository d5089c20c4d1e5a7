#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace penstock {

// Its keys stay in the order in which they were set.
using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8, as in a path from an old disk, become U+FFFD.
inline std::string jsonText(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

// Leaves out what is nested deeper than any of our files has it, since copying that would overflow the stack.
inline Json parseShallowJson(std::string_view text) {
  constexpr int mostNested = 16;
  return Json::parse(text,
                     [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth <= mostNested; });
}

}  // namespace penstock
