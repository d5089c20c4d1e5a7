#pragma once

#include <filesystem>

#include "Plugins/Pixel/Conditions/DetectorConditions.h"

namespace penstock::pixel::simulation {

// Writes the five conditions files of a Patatrack data folder: the inverse of readConditions for a detector whose
// modules are all connected, and whose gain codes lie in the order of the modules.
void writeConditions(const DetectorConditions& conditions, const std::filesystem::path& directory);

}  // namespace penstock::pixel::simulation
