#pragma once

// Reads other TOML files by the rules of a job file: format, includes, limits and messages.

#include <string>
#include <vector>

#include "Framework/JobFile.h"

namespace penstock::detail {

struct FileLayout {
  std::string noun;                   // "job", as in "the job file"
  std::vector<std::string> sections;  // written as [name]
  std::vector<std::string> groups;    // written as [name.LABEL]
};

JobFile readSections(const std::filesystem::path& path, const FileLayout& layout);

}  // namespace penstock::detail
