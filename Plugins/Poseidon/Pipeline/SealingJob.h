#pragma once

#include "Framework/JobFile.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// The whole pipeline, for one sector's files. Unless `statesData`, the job says nothing of the data.
JobFile sealingJob(const SectorPaths& paths, const std::string& name, bool statesData);

}  // namespace penstock::poseidon
