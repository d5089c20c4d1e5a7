#include <algorithm>
#include <cmath>
#include <numbers>

#include "Plugins/Tracking/Detector/Detector.h"

namespace penstock::tracking {
namespace {

constexpr double columnsPerRadian = LayerCoverage::columns / (2 * std::numbers::pi);

// Whether the layer's normal through the middle of a patch meets the module.
bool coversPatch(const DetectorLayer& layer, const DetectorModule& module, const ModuleFrame& frame, Vector outwards,
                 float along) {
  const Vector alongBeam{0, 0, 1};
  const Vector start = (layer.isBarrel ? alongBeam : outwards) * along - frame.centre;
  const Vector ray = layer.isBarrel ? outwards : alongBeam;
  const Vector normal = frame.u.cross(frame.v);
  const Vector point = start - ray * (start.dot(normal) / ray.dot(normal));
  return module.contains(point.dot(frame.u), point.dot(frame.v));
}

}  // namespace

std::vector<LayerCoverage> coverageOf(std::span<const DetectorLayer> layers, std::span<const DetectorModule> modules,
                                      std::span<const ModulePlacement> placements) {
  std::vector<Vector> directions;
  for (std::uint32_t column = 0; column < LayerCoverage::columns; ++column) {
    const double phi = (column + 0.5) / columnsPerRadian;
    directions.push_back({static_cast<float>(std::cos(phi)), static_cast<float>(std::sin(phi)), 0});
  }
  std::vector<LayerCoverage> coverage(layers.size());
  for (std::size_t index = 0; index < modules.size(); ++index) {
    if (!placements[index].isLive) continue;
    const DetectorModule& module = modules[index];
    const DetectorLayer& layer = layers[module.layer];
    const ModuleFrame& frame = placements[index].frame;
    const double reach = std::hypot(std::max(module.halfWidths[0], module.halfWidths[1]), module.halfLength);
    const double r = std::hypot(frame.centre.x, frame.centre.y);
    const double rowsPerCm = LayerCoverage::rows / (layer.most - layer.least);
    const double middleRow = ((layer.isBarrel ? frame.centre.z : r) - layer.least) * rowsPerCm;
    const double middleColumn = std::atan2(frame.centre.y, frame.centre.x) * columnsPerRadian + LayerCoverage::columns;
    const double halfColumns =
        (reach < r ? std::asin(reach / r) : std::numbers::pi / (layer.isBarrel ? 2 : 1)) * columnsPerRadian;
    const double endRow = std::min<double>(middleRow + reach * rowsPerCm, LayerCoverage::rows);
    for (auto row = static_cast<std::uint32_t>(std::max(middleRow - reach * rowsPerCm, 0.0)); row < endRow; ++row) {
      const auto along = static_cast<float>(layer.least + (row + 0.5) / rowsPerCm);
      for (auto step = static_cast<std::uint32_t>(middleColumn - halfColumns); step < middleColumn + halfColumns;
           ++step) {
        const std::uint32_t column = step % LayerCoverage::columns;
        if (!coversPatch(layer, module, frame, directions[column], along)) continue;
        coverage[module.layer].words[row][column / 32] |= 1U << column % 32;
      }
    }
  }
  return coverage;
}

}  // namespace penstock::tracking
