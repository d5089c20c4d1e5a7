#pragma once

// Text made from the declarations.

#include <string>

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// Every type, with its line of help.
std::string listTypes();
// Its keys and outputs; "process" gives those of [process]. Throws UsageError for an unknown name.
std::string describeComponentType(const std::string& name);
// In Graphviz's DOT language.
std::string drawGraph(const Plan& plan);

}  // namespace penstock::detail
