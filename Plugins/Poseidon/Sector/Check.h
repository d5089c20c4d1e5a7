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

// Whether the files are a seal of these inputs, by their times and some samples. If all layers have been deleted, only
// the replica is sampled.
bool looksSealed(const SectorInputs& sector);

// Throws UsageError if the replica's path holds anything but an encoding of these inputs, by its first and last node.
// It may be the data, which Filecoin's own tools expect there, or the replica of data that was left out by mistake.
void refuseForeignReplica(const SectorInputs& sector);

}  // namespace penstock::poseidon
