#pragma once

#include "Framework/JobFile.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// The whole pipeline, for one sector's files.
JobFile sealingJob(const SectorPaths& paths, const std::string& name, bool direct, bool overwrite);

}  // namespace penstock::poseidon
