#include "Framework/Config/Binding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "Framework/Error.h"
#include "Framework/Text.h"

namespace penstock {
namespace detail {
namespace {

std::optional<double> numberIn(const Value& value) {
  if (const auto* integer = value.as<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* real = value.as<double>()) return *real;
  return std::nullopt;
}

bool isWithin(double number, Range range) { return number >= range.least && number <= range.most; }

// A float's default of 0.1F lies above a bound of 0.1, unless that is rounded too.
bool isWithinAsFloat(double number, Range range) {
  constexpr double largest = std::numeric_limits<float>::max();
  const auto rounded = [&](double value) { return static_cast<float>(std::clamp(value, -largest, largest)); };
  return isWithin(rounded(number), {rounded(range.least), rounded(range.most)});
}

std::string describeRange(Range range) {
  const bool hasLeast = range.least > Range{}.least;
  const bool hasMost = range.most < Range{}.most;
  if (hasLeast && hasMost) return fmt::format(" from {} to {}", range.least, range.most);
  if (hasLeast) return fmt::format(" of {} or more", range.least);
  return hasMost ? fmt::format(" of {} or less", range.most) : "";
}

// Checks a setting, and gives its value the exact form that the parameter holds.
class Converter {
 public:
  Converter(const ParameterSpec& spec, const Setting& setting) : spec_(&spec), setting_(&setting) {}

  Value convert(const Value& value, int listDepth) const {
    if (listDepth == 0) return convertScalar(value);
    const auto* list = value.as<Value::List>();
    if (list == nullptr && (listDepth > 1 || spec_->listDepth > 1)) refuse(value);
    if (list == nullptr) return Value::List{convertScalar(value)};
    Value::List converted;
    for (const Value& element : *list) converted.push_back(convert(element, listDepth - 1));
    return converted;
  }

 private:
  [[noreturn]] void refuse(const Value& value, const std::string& advice = "") const {
    throw UsageError(fmt::format("must be {}, not {}{}", describeType(*spec_), toToml(value), advice));
  }

  Value convertScalar(const Value& value) const {
    if (spec_->scalar == ScalarType::Text || spec_->scalar == ScalarType::Path) return convertText(value);
    std::string advice;
    if (const auto* text = value.as<std::string>()) {
      if (parseNumber<double>(*text)) advice = "; write a number as TOML does, such as 0.5 or 2";
      if (!setting_->typed) advice = "; leave the quotes out";
    }
    if (spec_->scalar == ScalarType::Boolean) {
      if (value.as<bool>() == nullptr) refuse(value, advice);
      return value;
    }
    const std::optional<double> number = numberIn(value);
    const bool isFloat = spec_->scalar == ScalarType::Float && number && isWithin(*number, spec_->typeRange);
    if (!number || !(isFloat ? isWithinAsFloat(*number, spec_->range) : isWithin(*number, spec_->range)))
      refuse(value, advice);
    if (!isWithin(*number, spec_->typeRange)) refuse(value, "; it holds values" + describeRange(spec_->typeRange));
    if (spec_->scalar != ScalarType::Integer) return *number;
    if (value.as<std::int64_t>() != nullptr) return value;
    constexpr double largestExact = 0x1p53;
    if (*number != std::trunc(*number) || std::abs(*number) > largestExact) refuse(value);
    return static_cast<std::int64_t>(*number);
  }

  Value convertText(const Value& value) const {
    const auto* quoted = value.as<std::string>();
    if (quoted == nullptr && !(setting_->typed && &value == &setting_->value)) {
      refuse(value, value.as<Value::List>() == nullptr ? "; put it in quotes" : "");
    }
    const std::string& text = quoted != nullptr ? *quoted : *setting_->typed;
    const std::vector<std::string>& choices = spec_->choices.words;
    if (!choices.empty() && std::ranges::count(choices, text) == 0) refuse(text);
    if (spec_->scalar == ScalarType::Text || text.empty()) return text;
    return setting_->origin.pathOf(text).string();
  }

  const ParameterSpec* spec_;
  const Setting* setting_;
};

void checkDefault(const Section& section, const ParameterSpec& spec, FaultList& faults) {
  const Setting unset{};
  try {
    Converter(spec, unset).convert(spec.fallback.value(), spec.listDepth);
  } catch (const UsageError& error) {
    faults.add(section.origin, fmt::format("the plugin's default for {}.{} {}", section.name, spec.name, error.what()));
  }
}

template <class T>
std::optional<T> undeclared(const Section& section, const std::string& key, FaultList& faults) {
  ParameterSpec spec;
  spec.name = key;
  Conversion<T>::describe(spec);
  const std::optional<Value> value = valueOf(section, spec, faults);
  return value ? std::optional(Conversion<T>::fromValue(*value)) : std::nullopt;
}

}  // namespace

std::optional<Value> valueOf(const Section& section, const ParameterSpec& spec, FaultList& faults) {
  const Setting* setting = section.find(spec.name);
  if (setting == nullptr) {
    if (spec.fallback) checkDefault(section, spec, faults);
    return std::nullopt;
  }
  try {
    return Converter(spec, *setting).convert(setting->value, spec.listDepth);
  } catch (const UsageError& error) {
    faults.add(setting->origin, fmt::format("{}.{} {}", section.name, spec.name, error.what()));
    return std::nullopt;
  }
}

std::optional<std::string> textOf(const Section& section, const std::string& key, FaultList& faults) {
  return undeclared<std::string>(section, key, faults);
}

std::optional<std::vector<std::string>> textsOf(const Section& section, const std::string& key, FaultList& faults) {
  return undeclared<std::vector<std::string>>(section, key, faults);
}

std::string describeType(const ParameterSpec& spec) {
  std::string text;
  for (int depth = 0; depth < spec.listDepth; ++depth) text += "a list, each ";
  if (!spec.choices.words.empty()) return text + fmt::format("one of {}", fmt::join(spec.choices.words, ", "));
  switch (spec.scalar) {
    case ScalarType::Boolean:
      return text + "true or false";
    case ScalarType::Integer:
      return text + "a whole number" + describeRange(spec.range);
    case ScalarType::Text:
      return text + "text";
    case ScalarType::Path:
      return text + "a path";
    default:
      return text + "a number" + describeRange(spec.range);
  }
}

}  // namespace detail

void FaultList::add(const JobFile::Origin& origin, const std::string& message) {
  std::string line = fmt::format("{}: {}", origin.place, message);
  if (std::ranges::count(messages_, line) == 0) {
    messages_.push_back(std::move(line));
  } else {
    ++repeats_;
  }
  constexpr std::size_t mostFaults = 100;
  constexpr std::size_t mostRepeats = 2000;  // each version of some conditions repeats the faults that they share
  if (messages_.size() >= mostFaults || repeats_ >= mostRepeats) {
    messages_.emplace_back("stopped looking for more");
    throwIfAny();
  }
}

void FaultList::throwIfAny() const {
  if (messages_.size() == 1) throw UsageError(messages_.front());
  if (!messages_.empty())
    throw UsageError(fmt::format("there are several faults:\n  {}", fmt::join(messages_, "\n  ")));
}

void bindParameters(Component& component, const JobFile::Section& section, std::vector<std::string> otherKeys,
                    FaultList& faults) {
  const std::size_t earlierFaults = faults.count();
  std::vector<std::string> keys = std::move(otherKeys);
  for (detail::ParameterBase* parameter : component.declaredParameters()) {
    const detail::ParameterSpec& spec = parameter->spec();
    keys.push_back(spec.name);
    if (const std::optional<Value> value = valueOf(section, spec, faults)) {
      parameter->assign(*value);
    } else if (!spec.fallback && section.find(spec.name) == nullptr) {
      faults.add(section.origin, fmt::format("[{}] needs '{}' ({})", section.name, spec.name, spec.help));
    }
  }
  const bool allBound = faults.count() == earlierFaults;
  for (const JobFile::Setting& setting : section.settings) {
    if (std::ranges::count(keys, setting.key) > 0) continue;
    const bool isOfFile = setting.key == "include" || setting.key == "format";
    faults.add(setting.origin,
               fmt::format("[{}] has no key '{}'; {}", section.name, setting.key,
                           isOfFile ? "put it before the file's first section" : suggestion(setting.key, keys)));
  }
  try {
    if (allBound) component.check();
  } catch (const detail::KeyFault& fault) {
    faults.add(section.find(fault.key)->origin, fault.what());
  } catch (const Error& error) {
    faults.add(section.origin, fmt::format("[{}]: {}", section.name, error.what()));
  }
}

}  // namespace penstock
