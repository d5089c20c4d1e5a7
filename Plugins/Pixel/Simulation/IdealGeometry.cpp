#include "Plugins/Pixel/Simulation/IdealGeometry.h"

#include <array>

#include "Plugins/Pixel/Simulation/Helix.h"

namespace penstock::pixel::simulation {
namespace {

constexpr std::array<double, barrelLayerCount> barrelRadii{2.9, 6.8, 10.9, 16.0};
constexpr std::uint32_t modulesPerLadder = 8;
constexpr double moduleSpacing = 6.7;
constexpr double ladderStagger = 0.15;

constexpr std::array<double, 3> diskPositions{29.1, 39.6, 51.6};
constexpr std::uint32_t innerPanels = 44;
constexpr std::uint32_t outerPanels = 68;
constexpr double innerRingRadius = 7.75;
constexpr double outerRingRadius = 12.85;
constexpr double ringStagger = 0.8;
constexpr double panelStagger = 0.35;
constexpr double bladeAngle = fullTurn * 20 / 360;

// Round figures, close to what the track fit assumes. The first layer's includes the beam pipe.
constexpr double firstLayerMaterial = 0.01;
constexpr double moduleMaterial = 0.02;

constexpr float barrelThickness = 0.0285F;
constexpr float diskThickness = 0.029F;
constexpr float barrelLorentzTangent = 0.4F;

// The root mean square of hit minus crossing in microns, as measured in this simulation for primaries above 0.7 GeV at
// pile-up 10. Measure it again when the digitisation changes.
struct Errors {
  float severalPixels;
  float onePixel;
  float oneBigPixel;
};
struct LayerErrors {
  Errors x;
  Errors y;
};
constexpr LayerErrors firstLayerErrors{{9, 15, 34}, {26, 36, 59}};
constexpr LayerErrors barrelErrors{{8, 8, 30}, {18, 33, 68}};
constexpr LayerErrors diskErrors{{7, 5, 31}, {7, 27, 67}};

struct Placement {
  Vector centre;
  Vector xAxis;
  Vector yAxis;
};

Placement place(const Shell& shell, std::uint32_t sector, std::uint32_t position) {
  const double phi = fullTurn * sector / shell.sectors;
  const Vector outwards{std::cos(phi), std::sin(phi), 0};
  const Vector beam{0, 0, 1};
  const Vector around = beam.cross(outwards);
  const double alternating = sector % 2 == 0 ? 1 : -1;
  if (shell.inBarrel()) {
    const double z = (position - (modulesPerLadder - 1) / 2.0) * moduleSpacing;
    return {outwards * (shell.radius + alternating * ladderStagger) + beam * z, around * alternating, beam};
  }
  const Vector turned = around * std::cos(bladeAngle) + beam * std::copysign(std::sin(bladeAngle), shell.z);
  return {outwards * shell.radius + beam * (shell.z + alternating * panelStagger), turned * alternating, outwards};
}

void store(const Vector& vector, float (&values)[3]) {
  values[0] = static_cast<float>(vector.x);
  values[1] = static_cast<float>(vector.y);
  values[2] = static_cast<float>(vector.z);
}

ModuleGeometry::Axis describeAxis(const PixelAxis& pixels, const Vector& direction, const Vector& centre,
                                  const Errors& errors) {
  constexpr float micron = 1e-4F;
  ModuleGeometry::Axis axis{};
  axis.pitch = static_cast<float>(pixels.pitch);
  axis.origin = static_cast<float>(-centre.dot(direction));
  axis.errorOfSeveralPixels = errors.severalPixels * micron;
  axis.errorOfOnePixel = errors.onePixel * micron;
  axis.errorOfOneBigPixel = errors.oneBigPixel * micron;
  store(direction, axis.direction);
  return axis;
}

ModuleGeometry describeModule(const Shell& shell, const Placement& placement) {
  const LayerErrors& errorsInBarrel = shell.layer == 0 ? firstLayerErrors : barrelErrors;
  const LayerErrors& errors = shell.inBarrel() ? errorsInBarrel : diskErrors;
  const Vector normal = placement.xAxis.cross(placement.yAxis);
  ModuleGeometry geometry{};
  geometry.x = describeAxis(rowAxis, placement.xAxis, placement.centre, errors.x);
  geometry.y = describeAxis(columnAxis, placement.yAxis, placement.centre, errors.y);
  store(placement.centre, geometry.centre);
  store(normal, geometry.normal);
  geometry.originZ = static_cast<float>(-placement.centre.dot(normal));
  geometry.thickness = shell.inBarrel() ? barrelThickness : diskThickness;
  if (shell.inBarrel()) {
    // Charge drifts to the face that the normal points out of, so on average through half of the sensor.
    geometry.x.lorentzWidth = barrelLorentzTangent * barrelThickness;
    geometry.x.lorentzShift = -geometry.x.lorentzWidth / 2;
  }
  return geometry;
}

std::uint32_t detectorId(const Shell& shell, std::uint32_t sector, std::uint32_t position) {
  constexpr std::uint32_t tracker = 1U << 28U;
  if (shell.inBarrel()) {
    return tracker | 1U << 25U | (shell.layer + 1) << 20U | (sector + 1) << 12U | (position + 1) << 2U;
  }
  const std::uint32_t side = shell.z < 0 ? 1 : 2;
  const std::uint32_t disk = (shell.layer - barrelLayerCount) % diskPositions.size() + 1;
  const std::uint32_t panel = shell.firstModule - firstModuleOf(shell.layer) + sector;
  return tracker | 2U << 25U | side << 23U | disk << 18U | (panel / 2 + 1) << 12U | (panel % 2 + 1) << 10U | 1U << 2U;
}

std::vector<Shell> makeShells() {
  std::vector<Shell> shells;
  std::uint32_t layer = 0;
  for (const double radius : barrelRadii) {
    const std::uint32_t ladders = (firstModuleOf(layer + 1) - firstModuleOf(layer)) / modulesPerLadder;
    const double material = layer == 0 ? firstLayerMaterial : moduleMaterial;
    shells.push_back({layer, firstModuleOf(layer), ladders, modulesPerLadder, radius, 0, material});
    ++layer;
  }
  for (const double side : {1.0, -1.0}) {
    for (const double z : diskPositions) {
      const std::uint32_t first = firstModuleOf(layer);
      shells.push_back(
          {layer, first + innerPanels, outerPanels, 1, outerRingRadius, side * (z - ringStagger), moduleMaterial});
      shells.push_back({layer, first, innerPanels, 1, innerRingRadius, side * (z + ringStagger), moduleMaterial});
      ++layer;
    }
  }
  return shells;
}

}  // namespace

IdealGeometry::IdealGeometry() : shells(makeShells()), modules(moduleCount), detectorIds(moduleCount) {
  for (const Shell& shell : shells) {
    std::uint32_t module = shell.firstModule;
    for (std::uint32_t sector = 0; sector < shell.sectors; ++sector) {
      for (std::uint32_t position = 0; position < shell.modulesPerSector; ++position, ++module) {
        modules[module] = describeModule(shell, place(shell, sector, position));
        detectorIds[module] = detectorId(shell, sector, position);
      }
    }
  }
}

}  // namespace penstock::pixel::simulation
