#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "Plugins/Tracking/Detector/Detector.h"

namespace penstock::tracking {

// A module of the detector's files, and its row in the table of modules or Detector::leftOut.
struct NamedModule {
  ModuleName name;
  std::uint32_t row;
};

// One record: the unit of length of the detector's files.
struct FileUnit {
  double inCm;
};

std::vector<NamedModule> namedModulesOf(const Detector& detector);

// The modules in their designed places, moved as a CSV table says if there is one. It may name modules that are left
// out.
std::vector<ModulePlacement> placementsOf(std::span<const DetectorModule> modules, std::span<const NamedModule> named,
                                          const std::filesystem::path& table, FileUnit unit);

}  // namespace penstock::tracking
