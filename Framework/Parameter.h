#pragma once

#include <concepts>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "Framework/Component.h"
#include "Framework/Value.h"

namespace penstock {

// Both ends are allowed. For a list it applies to each element.
struct Range {
  double least = -std::numeric_limits<double>::max();
  double most = std::numeric_limits<double>::max();
};

struct Choices {
  Choices() = default;
  explicit Choices(std::initializer_list<std::string> allowed) : words(allowed) {}
  std::vector<std::string> words;
};

// In place of a default.
enum class Required : std::uint8_t { NoDefault };
inline constexpr Required required = Required::NoDefault;

namespace detail {

enum class ScalarType : std::uint8_t { Boolean, Integer, Float, Double, Text, Path };

struct ParameterSpec {
  std::string name;
  std::string help;
  ScalarType scalar = ScalarType::Text;
  int listDepth = 0;
  Range range;      // as declared
  Range typeRange;  // what the C++ type can hold
  Choices choices;
  std::optional<Value> fallback;
};

class ParameterBase {
 public:
  ParameterBase(Component* owner, ParameterSpec spec) : spec_(std::move(spec)) { owner->parameters_.push_back(this); }
  ParameterBase(const ParameterBase&) = delete;
  ParameterBase& operator=(const ParameterBase&) = delete;
  virtual ~ParameterBase() = default;

  const ParameterSpec& spec() const { return spec_; }
  // The value has been checked against the spec.
  virtual void assign(const Value& value) = 0;

 private:
  ParameterSpec spec_;
};

template <class T>
struct Conversion {
  static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, std::filesystem::path>,
                "a parameter is a bool, a number, a std::string, a std::filesystem::path or a std::vector of those");
  using Integer = std::conditional_t<std::is_same_v<T, bool>, bool, std::int64_t>;
  using Number = std::conditional_t<std::is_integral_v<T>, Integer, double>;
  using Held = std::conditional_t<std::is_arithmetic_v<T>, Number, std::string>;

  static Value toValue(const T& value) { return Value(static_cast<Held>(value)); }
  static T fromValue(const Value& value) { return static_cast<T>(*value.as<Held>()); }
  static void describe(ParameterSpec& spec) {
    if constexpr (std::is_same_v<T, bool>) {
      spec.scalar = ScalarType::Boolean;
    } else if constexpr (std::is_arithmetic_v<T>) {
      constexpr ScalarType real = std::is_same_v<T, float> ? ScalarType::Float : ScalarType::Double;
      spec.scalar = std::is_integral_v<T> ? ScalarType::Integer : real;
      spec.typeRange = {static_cast<double>(std::numeric_limits<T>::lowest()),
                        static_cast<double>(std::numeric_limits<T>::max())};
    } else {
      spec.scalar = std::is_same_v<T, std::string> ? ScalarType::Text : ScalarType::Path;
    }
  }
};

template <class T>
struct Conversion<std::vector<T>> {
  static Value toValue(const std::vector<T>& values) {
    Value::List list;
    for (const T& value : values) list.push_back(Conversion<T>::toValue(value));
    return {std::move(list)};
  }
  static std::vector<T> fromValue(const Value& list) {
    std::vector<T> values;
    for (const Value& value : *list.as<Value::List>()) values.push_back(Conversion<T>::fromValue(value));
    return values;
  }
  static void describe(ParameterSpec& spec) {
    ++spec.listDepth;
    Conversion<T>::describe(spec);
  }
};

}  // namespace detail

// A key of the job file, declared once:
//   Parameter<float> minPt{this, "min_pt", 0.5F, "Least transverse momentum, GeV", Range{0, 100}};
// Read it as `*minPt`. A relative path is taken from the folder of the file that sets it.
template <class T>
class Parameter : public detail::ParameterBase {
 public:
  Parameter(Component* owner, const char* name, T fallback, const char* help, Range range = {})
      : ParameterBase(owner, makeSpec(name, help, Conversion::toValue(fallback), range, {})),
        value_(std::move(fallback)) {}
  Parameter(Component* owner, const char* name, T fallback, const char* help, Choices choices)
      : ParameterBase(owner, makeSpec(name, help, Conversion::toValue(fallback), {}, std::move(choices))),
        value_(std::move(fallback)) {}
  template <std::same_as<Required> Tag>  // a template, so that {} stays an empty default
  Parameter(Component* owner, const char* name, Tag /*noDefault*/, const char* help, Range range = {})
      : ParameterBase(owner, makeSpec(name, help, std::nullopt, range, {})) {}
  template <std::same_as<Required> Tag>
  Parameter(Component* owner, const char* name, Tag /*noDefault*/, const char* help, Choices choices)
      : ParameterBase(owner, makeSpec(name, help, std::nullopt, {}, std::move(choices))) {}

  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

 private:
  using Conversion = detail::Conversion<T>;

  static detail::ParameterSpec makeSpec(const char* name, const char* help, std::optional<Value> fallback, Range range,
                                        Choices choices) {
    detail::ParameterSpec spec;
    spec.name = name;
    spec.help = help;
    spec.range = range;
    spec.choices = std::move(choices);
    spec.fallback = std::move(fallback);
    Conversion::describe(spec);
    return spec;
  }
  void assign(const Value& value) override { value_ = Conversion::fromValue(value); }

  T value_{};
};

}  // namespace penstock
