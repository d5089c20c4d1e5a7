#pragma once

#include <filesystem>
#include <set>

#include "Framework/internal/Plan.h"

namespace penstock::detail {

// The plain files that a job reads, as far as its components have been prepared.
std::set<std::filesystem::path> inputFilesOf(const Plan& plan);

// A version is loaded only when its events come, which may be days into the job.
void requireFilesOfVersions(const Node& node);

void refuseOutputsOverInputs(const Plan& plan);

}  // namespace penstock::detail
