#pragma once

// The flags that the plugin's commands share. Faults are UsageErrors.

#include "Framework/Command.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// --sector-size and --layers.
CommandLine& declareShape(CommandLine& line);
Shape shapeFrom(const CommandLine& line);

// Those, --cache, and whichever of --data and --replica are given.
SectorPaths pathsFrom(const CommandLine& line);

}  // namespace penstock::poseidon
