#pragma once

#include "Plugins/Poseidon/Sector/Proof.h"

namespace penstock::poseidon {

std::string proofToJson(const SectorProof& proof);
// Throws Error, naming the file, unless it has the form of a proof.
SectorProof readProofFile(const std::filesystem::path& path);

}  // namespace penstock::poseidon
