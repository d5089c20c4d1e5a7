#include "Plugins/Pixel/Simulation/Transport.h"

#include "Framework/Random.h"
#include "Plugins/Pixel/Simulation/Helix.h"

namespace penstock::pixel::simulation {
namespace {

constexpr double pionMass = 0.13957;
// A path that lies almost in a sensor's plane has no well-defined crossing.
constexpr double leastIncidenceCosine = 0.03;

struct SensorCrossing {
  double arc;
  double x;
  double y;
  double xSlope;
  double ySlope;

  double pathPerThickness() const { return std::sqrt(1 + xSlope * xSlope + ySlope * ySlope); }
  bool within(double margin) const {
    return std::abs(x) < rowAxis.halfLength() + margin && std::abs(y) < columnAxis.halfLength() + margin;
  }
};

SensorCrossing crossWithTangent(const Helix& helix, const ModuleGeometry& sensor) {
  const Vector normal = Vector::from(sensor.normal);
  const Vector xAxis = Vector::from(sensor.x.direction);
  const Vector yAxis = Vector::from(sensor.y.direction);
  const Vector offset = helix.position - Vector::from(sensor.centre);
  const double arcPerDepth = 1 / helix.direction.dot(normal);
  const double arc = -offset.dot(normal) * arcPerDepth;
  const Vector point = offset + helix.direction * arc;
  return {arc, point.dot(xAxis), point.dot(yAxis), helix.direction.dot(xAxis) * arcPerDepth,
          helix.direction.dot(yAxis) * arcPerDepth};
}

// Newton's method, from a point of the helix near the sensor.
std::optional<SensorCrossing> cross(const Helix& helix, const ModuleGeometry& sensor) {
  constexpr double margin = 0.2;
  constexpr double precision = 1e-3;  // what remains after the last step is of second order in it
  constexpr int mostSteps = 5;
  SensorCrossing crossing = crossWithTangent(helix, sensor);
  for (int step = 0; step < mostSteps && crossing.within(margin); ++step) {
    const double arc = crossing.arc;
    crossing = crossWithTangent(helix.after(arc), sensor);
    const bool converged = std::abs(crossing.arc) < precision;
    crossing.arc += arc;
    if (converged && crossing.within(0) && crossing.pathPerThickness() * leastIncidenceCosine < 1) return crossing;
    if (converged) break;
  }
  return std::nullopt;
}

// A particle is given up after half a turn without a crossing: nothing here would slow a looping one down.
std::optional<Helix> reach(const Helix& helix, const Shell& shell) {
  constexpr double barrelReach = 30;
  constexpr double ringReach = 5;
  const std::optional<double> arc =
      shell.inBarrel() ? helix.arcToRadius(shell.radius) : (shell.z - helix.position.z) / helix.direction.z;
  if (!arc || !(*arc > 0 && *arc * std::abs(helix.curvature) < fullTurn / 2)) return std::nullopt;
  const Helix there = helix.after(*arc);
  const bool near = shell.inBarrel() ? std::abs(there.position.z) < barrelReach
                                     : std::abs(there.position.radius() - shell.radius) < ringReach;
  return near ? std::optional(there) : std::nullopt;
}

// Gaussian angles of Highland's width. The momentum keeps its size.
Helix scatter(const Helix& helix, double radiationLengths, Random& random) {
  const double cotTheta = helix.direction.z;
  const double momentumPerPt = std::sqrt(1 + cotTheta * cotTheta);
  const double momentum = momentumPerRadius / std::abs(helix.curvature) * momentumPerPt;
  const double beta = momentum / std::sqrt(momentum * momentum + pionMass * pionMass);
  const double width =
      0.0136 / (beta * momentum) * std::sqrt(radiationLengths) * (1 + 0.038 * std::log(radiationLengths));
  const Vector forward = helix.direction * (1 / momentumPerPt);
  const Vector sideways{-helix.direction.y, helix.direction.x, 0};
  const Vector sidewaysKick = sideways * random.normal(width);
  const Vector kicked = forward + sidewaysKick + forward.cross(sideways) * random.normal(width);
  const Vector direction = kicked * (1 / kicked.radius());
  return {helix.position, direction, helix.curvature * std::sqrt(direction.dot(direction)) / momentumPerPt};
}

void record(const SensorCrossing& crossing, std::size_t particle, std::uint32_t module, Buffer<Crossings>& crossings) {
  const std::size_t row = crossings.append();
  crossings.particle[row] = static_cast<std::int32_t>(particle);
  crossings.module[row] = static_cast<std::uint16_t>(module);
  crossings.x_local[row] = static_cast<float>(crossing.x);
  crossings.y_local[row] = static_cast<float>(crossing.y);
  crossings.x_slope[row] = static_cast<float>(crossing.xSlope);
  crossings.y_slope[row] = static_cast<float>(crossing.ySlope);
}

struct Passage {
  double modules = 0;   // the path through them, in thicknesses
  bool isSeen = false;  // by a live one
  double lastArc = -std::numeric_limits<double>::infinity();
};

Passage passThrough(const Shell& shell, const IdealGeometry& geometry, const Helix& helix, std::size_t particle,
                    Buffer<Crossings>& crossings) {
  const std::uint32_t neighbours = shell.inBarrel() ? 1 : 2;
  const double turns = std::atan2(helix.position.y, helix.position.x) / fullTurn + 1;
  const auto nearest = static_cast<std::uint32_t>(std::lround(turns * shell.sectors));
  const double zReach = columnAxis.halfLength() + std::abs(helix.direction.z);  // a sensor is within 1 cm of arc
  Passage passage;
  for (std::uint32_t sector = nearest - neighbours; sector <= nearest + neighbours; ++sector) {
    const std::uint32_t first = shell.firstModule + sector % shell.sectors * shell.modulesPerSector;
    for (std::uint32_t module = first; module < first + shell.modulesPerSector; ++module) {
      if (std::abs(geometry.modules[module].centre[2] - helix.position.z) > zReach) continue;
      const std::optional<SensorCrossing> crossing = cross(helix, geometry.modules[module]);
      if (!crossing) continue;
      if (geometry.modules[module].deadChips == 0) {
        record(*crossing, particle, module, crossings);
        passage.isSeen = true;
      }
      passage.modules += crossing->pathPerThickness();
      passage.lastArc = std::max(passage.lastArc, crossing->arc);
    }
  }
  return passage;
}

}  // namespace

Buffer<Crossings> transport(const IdealGeometry& geometry, double materialScale, View<Particles> particles,
                            Random& random) {
  Buffer<Crossings> crossings;
  for (std::size_t particle = 0; particle < particles.size; ++particle) {
    Helix helix = Helix::from({particles.x[particle], particles.y[particle], particles.z[particle]},
                              particles.phi[particle], std::sinh(double{particles.eta[particle]}),
                              particles.charge[particle] / double{particles.pt[particle]});
    for (const Shell& shell : geometry.shells) {
      const std::optional<Helix> there = reach(helix, shell);
      if (!there) continue;
      const Passage passage = passThrough(shell, geometry, *there, particle, crossings);
      if (passage.modules == 0) continue;
      if (passage.isSeen) particles.layers[particle] |= 1U << shell.layer;
      // Overlapping modules are millimetres apart, so one kink behind the last stands for all.
      helix = there->after(passage.lastArc);
      const double radiationLengths = passage.modules * shell.radiationLengths * materialScale;
      if (radiationLengths > 0) helix = scatter(helix, radiationLengths, random);
    }
  }
  return crossings;
}

}  // namespace penstock::pixel::simulation
