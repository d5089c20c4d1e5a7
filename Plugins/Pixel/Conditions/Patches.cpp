#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "Framework/Error.h"
#include "Plugins/Pixel/Conditions/DetectorConditions.h"

namespace penstock::pixel {
namespace {

struct Extremes {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void include(double value) { least = std::min(least, value), most = std::max(most, value); }
};

// Where on the layer's surface those tracks are that meet a module.
struct Shadow {
  Extremes along;
  Extremes phi;
};

Shadow shadowOf(const ModuleGeometry& module, const LayerPatches& layer) {
  constexpr double beamReach = 15;  // in z
  constexpr double margin = 0.2;    // for a track's bend, and a beam off the axis
  const double middle = std::atan2(module.centre[1], module.centre[0]);
  Shadow shadow;
  for (const float u : {-module.halfWidth(), 0.0F, module.halfWidth()}) {
    for (const float v : {-module.halfLength(), module.halfLength()}) {
      const auto at = [&](int axis) {
        return module.centre[axis] + u * module.x.direction[axis] + v * module.y.direction[axis];
      };
      const double r = std::hypot(at(0), at(1));
      const double phi = middle + std::remainder(std::atan2(at(1), at(0)) - middle, 2 * std::numbers::pi);
      for (const double side : {-1, 1}) {
        const double start = side * beamReach;
        const double along = layer.isBarrel ? start + (at(2) - start) * layer.position / r
                                            : r * (layer.position - start) / (at(2) - start);
        shadow.along.include(along - margin);
        shadow.along.include(along + margin);
        shadow.phi.include(phi + side * margin / std::max(r, 1.0));
      }
    }
  }
  return shadow;
}

void listModule(std::uint16_t module, const Shadow& shadow, LayerPatches& layer) {
  const auto sectorAt = [](double phi) {
    return LayerPatches::sectorAt(static_cast<float>(std::cos(phi)), static_cast<float>(std::sin(phi)));
  };
  const std::uint32_t first = sectorAt(shadow.phi.least);
  const std::uint32_t further = (sectorAt(shadow.phi.most) - first) % LayerPatches::sectors;
  const std::uint32_t lastSlice = layer.sliceAt(static_cast<float>(shadow.along.most));
  for (std::uint32_t slice = layer.sliceAt(static_cast<float>(shadow.along.least)); slice <= lastSlice; ++slice) {
    for (std::uint32_t sector = first; sector <= first + further; ++sector) {
      auto& listed = layer.modules[slice][sector % LayerPatches::sectors];
      auto* free = std::ranges::find(listed, noModule);
      if (free == std::end(listed)) {
        throw Error(
            fmt::format("module {} overlaps too many others: a patch of a layer holds at most {}; check that "
                        "the geometry is of the Phase-1 pixel detector",
                        module, LayerPatches::mostModules));
      }
      *free = module;
    }
  }
}

}  // namespace

std::vector<LayerPatches> patchesOf(std::span<const ModuleGeometry> geometry) {
  std::vector<LayerPatches> layers(layerCount);
  for (std::uint32_t index = 0; index < layerCount; ++index) {
    LayerPatches& layer = layers[index];
    const auto modules = geometry.subspan(firstModuleOf(index), firstModuleOf(index + 1) - firstModuleOf(index));
    layer.isBarrel = index < barrelLayerCount;
    for (const ModuleGeometry& module : modules) {
      layer.position += (layer.isBarrel ? std::hypot(module.centre[0], module.centre[1]) : module.centre[2]) /
                        static_cast<float>(modules.size());
    }
    std::vector<Shadow> shadows;
    Extremes whole;
    for (const ModuleGeometry& module : modules) {
      whole.include(shadows.emplace_back(shadowOf(module, layer)).along.least);
      whole.include(shadows.back().along.most);
    }
    layer.least = static_cast<float>(whole.least);
    layer.most = static_cast<float>(whole.most);
    for (auto& slice : layer.modules) {
      for (auto& listed : slice) std::ranges::fill(listed, noModule);
    }
    for (std::size_t module = 0; module < modules.size(); ++module) {
      if (modules[module].deadChips == allChips) continue;
      listModule(static_cast<std::uint16_t>(firstModuleOf(index) + module), shadows[module], layer);
    }
  }
  return layers;
}

}  // namespace penstock::pixel
