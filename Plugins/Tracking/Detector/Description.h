#pragma once

// A detector as its files give it.

#include <filesystem>

#include "Plugins/Tracking/Detector/Properties.h"

namespace penstock::tracking {

struct DescribedModule {
  LayerName layer;
  std::uint32_t id;
  ModuleFrame frame;
  float halfWidths[2];
  float halfLength;
  float thickness;
  float pitches[2];  // zero if they are not known
};

// A cylinder or a disk with no modules, such as the beam pipe.
struct PassiveLayer {
  LayerName name;
  bool isBarrel;
  float position;
  float least;
  float most;
};

struct Description {
  std::string unitName = "mm";  // of its files, and of the hits' files
  double unit = 0.1;            // the same, in cm
  std::vector<DescribedModule> modules;
  std::vector<PassiveLayer> passiveLayers;
  Properties stated;
  std::vector<std::filesystem::path> files;

  // In order, each once.
  std::vector<LayerName> layerNames() const;
};

// Of "um", "mm", "cm" or "m", in cm.
inline double lengthOf(std::string_view unit) {
  return unit == "um" ? 1e-4 : unit == "mm" ? 0.1 : unit == "cm" ? 1 : 100;
}

// A name that ends in .toml is a detector file, and any other a table of modules, in mm unless it says otherwise.
Description readDescription(const std::filesystem::path& path);

// A table in the columns of TrackML's detectors.csv, or of ACTS's.
void addModulesOfTable(const std::filesystem::path& path, Description& description);
// The layers of the sections [barrels.*] and [disks.*].
void addDrawnLayers(const SettingsFile& file, Description& description);

}  // namespace penstock::tracking
