#pragma once

// What there is to know of a detector besides its shape. A detector file states some of it, and a tuning file has the
// rest in the same sections.

#include <array>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "Plugins/Tracking/Detector/Field.h"

namespace penstock {
class SettingsFile;
}

namespace penstock::tracking {

inline constexpr float siliconEnergyLoss = 0.036F;  // GeV in one radiation length

struct LayerName {
  std::uint32_t volume;
  std::uint32_t layer;

  auto operator<=>(const LayerName&) const = default;
  // As in the label of its section: "8-2".
  std::string text() const;
};

inline LayerName nameOf(const DetectorLayer& layer) { return {layer.volume, layer.id}; }

struct LayerProperties {
  std::optional<float> radiationLengths;
  std::optional<float> efficiency;
  std::optional<std::array<float, 3>> errors;  // of the layer's usual module; the others' follow their pitch
};

struct Properties {
  std::optional<Field> field;
  std::optional<Beam> beam;
  std::optional<float> energyLoss;
  std::map<LayerName, LayerProperties> layers;

  // Takes from `other` all that is not yet known.
  void fillFrom(const Properties& other);
  // The sections of a file in cm.
  std::string toToml() const;
};

// Reads [field], [beam], [material] and [layers.*]. `unit` is the file's length in cm.
Properties readProperties(const SettingsFile& file, double unit, const std::vector<LayerName>& layers);

}  // namespace penstock::tracking
