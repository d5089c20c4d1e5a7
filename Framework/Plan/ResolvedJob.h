#pragma once

// A job with its defaults and absolute paths written out.

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

struct NamedPath {
  std::string key;
  std::filesystem::path path;
};

struct ResolvedSection {
  std::string name;
  std::vector<std::pair<std::string, Value>> keys;
  std::vector<NamedPath> paths;  // that its parameters name
};

// The node's own, then one for each of its versions.
std::vector<ResolvedSection> sectionsOf(const Node& node);

// As a job file.
std::string resolvedJob(const Plan& plan);

}  // namespace penstock::detail
