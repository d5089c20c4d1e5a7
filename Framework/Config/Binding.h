#pragma once

// Gives a component's parameters the values of its section.

#include <string>
#include <vector>

#include "Framework/Config/Sections.h"
#include "Framework/Error.h"
#include "Framework/Parameter.h"

namespace penstock::detail {

using Origin = JobFile::Origin;
using Section = JobFile::Section;
using Setting = JobFile::Setting;

// A module or an output may have these two tables, whose keys are kept as "paths.NAME" and "inputs.LABEL".
inline constexpr std::string_view namedPaths = "paths.";
inline constexpr std::string_view renamedInputs = "inputs.";

// From a component's check, for a key that was given: it is reported where that key was set.
struct KeyFault : UsageError {
  KeyFault(const ParameterBase& parameter, const std::string& message)
      : UsageError(message), key(parameter.spec().name) {}
  std::string key;
};

// The section's value for a parameter, in the form that the parameter holds. Nothing if it is absent or at fault.
std::optional<Value> valueOf(const Section& section, const ParameterSpec& spec, FaultList& faults);

// The value of a key that is no declared parameter, checked like one. Nothing if it is absent or at fault.
std::optional<std::string> textOf(const Section& section, const std::string& key, FaultList& faults);
std::optional<std::vector<std::string>> textsOf(const Section& section, const std::string& key, FaultList& faults);

// Such as "a whole number from 1 to 8".
std::string describeType(const ParameterSpec& spec);

}  // namespace penstock::detail
