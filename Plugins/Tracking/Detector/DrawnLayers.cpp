// Covers the cylinders and disks of a detector file with modules that overlap a little.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "Framework/Error.h"
#include "Framework/SettingsFile.h"
#include "Plugins/Tracking/Detector/Description.h"

namespace penstock::tracking {
namespace {

constexpr Range positiveLength{1e-6, 1e6};

struct DrawnKeys : Component {
  Parameter<std::uint32_t> volume{this, "volume", required, "Its volume_id; its layers count from 1"};
  Parameter<std::vector<double>> moduleSize{
      this, "module_size", {}, "Around the beam and along the layer; none for mere material", positiveLength};
  Parameter<std::vector<double>> pitch{this, "pitch", {}, "In the same two directions", positiveLength};
  Parameter<double> overlap{this, "overlap", 0.05, "The share of a module that its neighbour covers", Range{-0.5, 0.5}};
  Parameter<float> radiationLengths{this, "radiation_lengths", required, "Of each layer, along its normal",
                                    Range{0, 1}};

  void check() const override {
    if (pitch->size() != moduleSize->size() || (!pitch->empty() && pitch->size() != 2)) {
      throw UsageError("module_size and pitch need two numbers each; leave both out for mere material");
    }
  }
};

struct BarrelKeys : DrawnKeys {
  Parameter<std::vector<double>> radii{this, "radii", required, "One for each layer", positiveLength};
  Parameter<double> halfLength{this, "half_length", required, "Along z", positiveLength};
};

struct DiskKeys : DrawnKeys {
  Parameter<std::vector<double>> z{this, "z", required, "One for each layer", Range{-1e6, 1e6}};
  Parameter<std::vector<double>> radii{this, "radii", required, "The inner and the outer one", positiveLength};

  void check() const override {
    DrawnKeys::check();
    if (radii->size() != 2 || (*radii)[0] >= (*radii)[1]) throw UsageError("radii needs the inner one, then the outer");
  }
};

class Draughtsman {
 public:
  Draughtsman(const SettingsFile& file, const std::string& section, const DrawnKeys& keys, Description& description)
      : file_(file), section_(section), keys_(keys), description_(description) {
    const auto isOfVolume = [&](LayerName name) { return name.volume == *keys.volume; };
    if (std::ranges::any_of(description.layerNames(), isOfVolume)) {
      file.fail(section, fmt::format("volume {} is already in use; give this one another number", *keys.volume));
    }
  }

  // The lengths are the file's.
  void addLayer(bool isBarrel, double position, double least, double most) {
    const LayerName name{*keys_.volume, ++layers_};
    description_.stated.layers[name].radiationLengths = *keys_.radiationLengths;
    if (keys_.moduleSize->empty()) {
      description_.passiveLayers.push_back({name, isBarrel, cm(position), cm(least), cm(most)});
      return;
    }
    const double width = (*keys_.moduleSize)[0];
    const double length = std::min((*keys_.moduleSize)[1], most - least);
    const double rings = 1 + std::ceil((most - least - length) / (length * (1 - *keys_.overlap)));
    std::uint32_t id = 0;
    for (std::uint32_t ring = 0; ring < rings; ++ring) {
      const double along = least + length / 2 + ring * (most - least - length) / std::max(rings - 1, 1.0);
      const double widest = isBarrel ? position : along + length / 2;
      const double pairs = std::max(3.0, std::ceil(std::numbers::pi * widest / (width * (1 - *keys_.overlap))));
      if (static_cast<double>(description_.modules.size()) + 2 * pairs > mostModules) {
        file_.fail(section_, fmt::format("a detector may have at most {} modules; make them larger", mostModules));
      }
      for (std::uint32_t sector = 0; sector < 2 * pairs; ++sector) {
        // Neighbours lie at different depths, so that they can overlap.
        const double depth = position + width / 50 * (static_cast<double>(ring % 2 * 2 + sector % 2) - 1.5);
        const double halfWidth = widest * std::tan(std::numbers::pi / (2 * pairs)) / (1 - *keys_.overlap);
        const float taper = isBarrel ? 1 : static_cast<float>((along - length / 2) / widest);
        description_.modules.push_back({name,
                                        ++id,
                                        frameAt(isBarrel, std::numbers::pi * sector / pairs, depth, along),
                                        {taper * cm(halfWidth), cm(halfWidth)},
                                        cm(length / 2),
                                        0,
                                        {cm((*keys_.pitch)[0]), cm((*keys_.pitch)[1])}});
      }
    }
  }

 private:
  float cm(double length) const { return static_cast<float>(length * description_.unit); }

  ModuleFrame frameAt(bool isBarrel, double phi, double depth, double along) const {
    const Vector outwards{static_cast<float>(std::cos(phi)), static_cast<float>(std::sin(phi)), 0};
    const Vector alongBeam{0, 0, 1};
    return {outwards * cm(isBarrel ? depth : along) + alongBeam * cm(isBarrel ? along : depth),
            alongBeam.cross(outwards), isBarrel ? alongBeam : outwards};
  }

  const SettingsFile& file_;
  const std::string& section_;
  const DrawnKeys& keys_;
  Description& description_;
  std::uint32_t layers_ = 0;
};

}  // namespace

void addDrawnLayers(const SettingsFile& file, Description& description) {
  for (const std::string& section : file.sectionsOf("barrels")) {
    BarrelKeys keys;
    file.read(section, keys);
    Draughtsman draughtsman(file, section, keys, description);
    for (const double radius : *keys.radii) draughtsman.addLayer(true, radius, -*keys.halfLength, *keys.halfLength);
  }
  for (const std::string& section : file.sectionsOf("disks")) {
    DiskKeys keys;
    file.read(section, keys);
    Draughtsman draughtsman(file, section, keys, description);
    for (const double z : *keys.z) draughtsman.addLayer(false, z, (*keys.radii)[0], (*keys.radii)[1]);
  }
}

}  // namespace penstock::tracking
