#pragma once

#include "Framework/JobFile.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// The whole pipeline, for one sector's files. Throws UsageError for paths that would destroy a file.
JobFile sealingJob(const SectorPaths& paths, const std::string& name, bool direct, bool overwrite);

}  // namespace penstock::poseidon
