#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "DataFormats/Detector.h"

namespace penstock::tracking {

// The modules in their designed places, moved as a CSV table says if there is one. `unit` is its length in cm.
std::vector<ModulePlacement> placementsOf(std::span<const DetectorLayer> layers,
                                          std::span<const DetectorModule> modules, const std::filesystem::path& table,
                                          double unit);

}  // namespace penstock::tracking
