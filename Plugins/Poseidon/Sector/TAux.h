#pragma once

#include <string>

#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// The bytes of t_aux, from which rust-fil-proofs learns the names and sizes of the cache's layers and trees.
std::string tAuxOf(const SectorPaths& paths);

}  // namespace penstock::poseidon
