#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace penstock {

// What a key of a job file can hold.
struct Value : std::variant<bool, std::int64_t, double, std::string, std::vector<Value>> {
  using List = std::vector<Value>;
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(static_cast<const variant*>(this));
  }
};

// As it would be typed in a job file.
std::string toToml(const Value& value);

}  // namespace penstock
