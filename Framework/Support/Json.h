#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace penstock {

// Its keys stay in the order in which they were set.
using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8, as in a path from an old disk, become U+FFFD.
inline std::string jsonText(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace penstock
