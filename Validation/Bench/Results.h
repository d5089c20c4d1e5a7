#pragma once

// The files that measurements leave.

#include "Framework/OutputFile.h"

namespace penstock::bench {

std::string readWholeFile(const std::filesystem::path& path);

// For a file that replaces an earlier one of its kind, which is known by how it starts.
OutputRules reportStarting(std::string start);
// Makes its folder too. No other measurement can claim it until this one ends.
OutputFile claimResult(const std::filesystem::path& path, std::string start);
// It replaces a file that starts with the same word.
void writeResult(const std::filesystem::path& path, std::string_view text);

}  // namespace penstock::bench
