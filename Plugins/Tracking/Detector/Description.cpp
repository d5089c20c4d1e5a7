#include "Plugins/Tracking/Detector/Description.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "Framework/Error.h"
#include "Framework/SettingsFile.h"

namespace penstock::tracking {
namespace {

struct HeadKeys : Component {
  Parameter<std::string> unit{this, "unit", required, "Of all lengths in the detector's files and in the hits' files",
                              Choices{"mm", "cm", "m"}};
  Parameter<std::filesystem::path> modules{this, "modules", {}, "A CSV table of modules"};
};

void requireUsable(const Description& description, const std::filesystem::path& path) {
  if (description.modules.empty()) {
    throw Error(fmt::format("{} describes no module; it needs a table of modules, or [barrels.LABEL] or [disks.LABEL]",
                            path.string()));
  }
  if (const std::size_t layers = description.layerNames().size(); layers > mostLayers) {
    throw Error(fmt::format("{} has {} layers, and the limit is {}", path.string(), layers, mostLayers));
  }
}

}  // namespace

std::vector<LayerName> Description::layerNames() const {
  std::set<LayerName> names;
  for (const DescribedModule& each : modules) names.insert(each.layer);
  for (const PassiveLayer& each : passiveLayers) names.insert(each.name);
  return {names.begin(), names.end()};
}

Description readDescription(const std::filesystem::path& path) {
  Description description;
  if (path.extension() != ".toml") {
    addModulesOfTable(path, description);
    requireUsable(description, path);
    return description;
  }
  const SettingsFile file(path, "detector", {"detector", "field", "beam", "material"}, {"barrels", "disks", "layers"});
  HeadKeys keys;
  file.read("detector", keys);
  description.unitName = *keys.unit;
  description.unit = lengthOf(*keys.unit);
  description.files = file.files();
  if (!keys.modules->empty()) addModulesOfTable(*keys.modules, description);
  addDrawnLayers(file, description);
  requireUsable(description, path);

  Properties stated = readProperties(file, description.unit, description.layerNames());
  stated.fillFrom(description.stated);
  description.stated = std::move(stated);
  if (const auto* grid = description.stated.field ? std::get_if<FieldGrid>(&*description.stated.field) : nullptr) {
    description.files.push_back(grid->path());
  }
  return description;
}

}  // namespace penstock::tracking
