#pragma once

// The checks throw Error at the first fault of a sealed sector.

#include "Plugins/Poseidon/Batch/BatchHasher.h"
#include "Plugins/Poseidon/Sector/Proof.h"

namespace penstock::poseidon {

// Hashes everything again, and names the file and the node that differ.
void checkEveryNode(const SectorInputs& sector, Scope scope, const BatchHasher& hasher);

// Verifies a proof from each of `samples` equal parts of the sector, at a random place, with the CPU reference.
// The first and the last node are always among them.
void checkSamples(const SectorInputs& sector, Scope scope, std::uint64_t samples);

// Whether the replica's file begins with the leaves of the cache's tree_r_last. Those files are put in place before the
// replica is, so for a sector that is sealed in place this tells the replica from the data, wherever a run was killed.
bool beginsAsTheCachesReplica(const SectorPaths& paths);

// Whether the replica's file holds just what the data and the last layer give. Throws Error if those cannot be read, or
// if tree_d is of other data.
bool holdsItsReplica(const SectorInputs& sector);

// Whether the files are a seal of these inputs: by the whole replica, the layers' times, and some proofs. Never in
// place, where only hashing all of the replica can vouch for it.
bool looksSealed(const SectorInputs& sector);

}  // namespace penstock::poseidon
