#pragma once

// The types that a job can name: those of the framework and of the plugins that have been loaded.

#include <string>

namespace penstock {

struct Schema;

bool hasType(const std::string& name);
// The column list of a collection that some type reads or makes, such as "Hits". Throws UsageError if none does.
const Schema& findCollection(const std::string& name);
// Each with its line of help.
std::string describeTypes();
// Its keys and outputs; "process" and "tolerances" give those of that section. Throws UsageError for an unknown name.
std::string describeComponentType(const std::string& name);

}  // namespace penstock
