#pragma once

// The flags that the plugin's commands share. Faults are UsageErrors.

#include "Framework/Command.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// Refuses an empty value, which is more likely an unset shell variable than a wish.
std::optional<std::string> optionalText(const CommandLine& line, const std::string& name);
std::string neededText(const CommandLine& line, const std::string& name);
std::optional<std::uint64_t> countWithin(const CommandLine& line, const std::string& name, std::int64_t least,
                                         std::int64_t most = INT64_MAX);

// --sector-size and --layers.
CommandLine& declareShape(CommandLine& line);
Shape shapeFrom(const CommandLine& line);

// Those, --cache, and whichever of --data and --replica are given.
SectorPaths pathsFrom(const CommandLine& line);

}  // namespace penstock::poseidon
