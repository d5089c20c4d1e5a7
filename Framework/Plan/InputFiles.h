#pragma once

#include <filesystem>
#include <set>

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// The plain files that a job reads, as far as its components have been prepared.
std::set<std::filesystem::path> inputFilesOf(const Plan& plan);

// A version is loaded only when its events come, which may be days into the job.
void requireFilesOfVersions(const Node& node);

void refuseOutputsOverInputs(const Plan& plan);

enum class ReportKind : std::uint8_t { Json, Html };

// A report that a flag asks for replaces an earlier one, but neither data nor what the job itself reads or writes.
void refuseToSpoil(const JobFile& job, const char* flag, const std::filesystem::path& report, ReportKind kind);

}  // namespace penstock::detail
