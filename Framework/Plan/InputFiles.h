#pragma once

#include <filesystem>
#include <vector>

#include "Framework/Files/OutputPolicy.h"
#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// What the node's parameters name, unless it is a sink, then what it lists itself.
std::vector<std::filesystem::path> inputFilesOf(const Node& node);

// A version is loaded only when its events come, which may be days into the job.
void requireFilesOfVersions(const Node& node);

// For a sink that writes without OutputFile.h: what its parameters name must not be an input, unless it lists that.
void refusePathsOverInputs(const Node& sink, const OutputPolicy& policy);

}  // namespace penstock::detail
