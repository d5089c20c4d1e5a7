#include "Plugins/Tracking/Tuning/Calibration.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Finder/Search.h"
#include "Plugins/Tracking/Kalman/Navigator.h"
#include "Plugins/Tracking/Tuning/Likelihood.h"

namespace penstock::tracking {
namespace {

constexpr std::size_t fewestPrimaries = 100;

// From the collisions, each counted once. A few cannot tell where the middle is, and then it stays at z = 0.
Beam beamOf(const Sample& sample) {
  std::map<std::pair<std::uint32_t, float>, Vector> collisions;
  for (const Path& path : sample.paths) {
    if (path.isPrimary) collisions[{path.event, path.start.at.z}] = path.start.at;
  }
  const auto count = static_cast<float>(collisions.size());
  Vector centre{0, 0, 0};
  for (const auto& [key, at] : collisions) centre = centre + at * (1 / count);
  const auto spread = [&](Vector weights) {
    float sum = 0;
    for (const auto& [key, at] : collisions)
      sum += weights.dot({squared(at.x - centre.x), squared(at.y - centre.y), squared(at.z - centre.z)});
    return std::sqrt(sum / count);
  };
  if (count < 10 || std::abs(centre.z) < 4 * spread({0, 0, 1}) / std::sqrt(count)) centre.z = 0;
  return {centre, spread({0.5F, 0.5F, 0}), std::max(spread({0, 0, 1}), 0.1F)};
}

// From the circle through each primary's start and its first two hits.
double centralFieldOf(const Sample& sample, const Detector& detector) {
  const std::vector<FieldMap> oneTesla{tracking::sample(FieldSeries{1, {{1}}}, 1, 1)};
  std::vector<float> fields;
  for (const Path& path : sample.paths) {
    if (!path.isPrimary || path.hits.size() < 2) continue;
    const ThreePointHelix through(oneTesla[0], path.start.at, sample.pointOn(geometryOf(detector), path, 0),
                                  sample.pointOn(geometryOf(detector), path, 1).at);
    if (std::isfinite(through.helix.qOverPt)) fields.push_back(through.helix.qOverPt / path.start.qOverPt);
  }
  if (fields.size() < fewestPrimaries) {
    throw Error(fmt::format(
        "the truth has {} charged particles from the beam line with hits on two layers of these volumes, "
        "and tuning needs {}; give more events, and check that the particles' vertices are in the detector's unit",
        fields.size(), fewestPrimaries));
  }
  const float field = quantileOf(fields, 0.5);
  const auto stated = detector.description().stated.field;
  const float expected = stated ? std::visit([](const auto& form) { return form.at(0, 0).z; }, *stated) : field;
  if (std::abs(field) > 20 || std::abs(field - expected) > 0.25F * std::abs(expected)) {
    throw Error(fmt::format("the true particles bend as in a field of {:.3g} T{}; check {}", field,
                            stated ? fmt::format(", but the detector states {:.3g} T", expected) : "",
                            field * expected < 0 ? "the signs of the field and of the charges"
                                                 : "that their momenta are in GeV, and any stated field in tesla"));
  }
  return field;
}

// Of all that the detector does not state. Errors that are too large do less harm than small ones.
Properties firstGuess(const Sample& sample, const Detector& detector) {
  constexpr float usualRadiationLengths = 0.02F;
  Properties stated = detector.description().stated;
  Properties guess;
  const double field = centralFieldOf(sample, detector);
  if (!stated.field) guess.field = FieldSeries{std::round(std::max(detector.mostZ(), detector.mostR())) + 1, {{field}}};
  if (!stated.beam) guess.beam = beamOf(sample);
  if (!stated.energyLoss) guess.energyLoss = siliconEnergyLoss;
  for (const DetectorModule& module : detector.modules) {
    const LayerName name = nameOf(detector.layers[module.layer]);
    const auto [pitchU, pitchV] = detector.pitchesOf(module.layer);
    LayerProperties& layer = guess.layers[name];
    if (!stated.layers[name].radiationLengths) layer.radiationLengths = usualRadiationLengths;
    if (stated.layers[name].errors) continue;
    layer.errors = {pitchU > 0 ? pitchU / std::sqrt(12.0F) : module.halfWidths[1] / 100,
                    pitchV > 0 ? pitchV / std::sqrt(12.0F) : module.halfLength / 100, 0};
    (*layer.errors)[2] = (*layer.errors)[0] / 2;
  }
  return guess;
}

// A hole is a live module that a primary crosses without a hit, before its last hit.
void countEfficiencies(const Sample& sample, const Detector& detector, Properties& learnt) {
  constexpr float priorCrossings = 200;
  const Scene scene{geometryOf(detector), {}, nullptr};
  std::vector<float> hits(detector.layers.size());
  std::vector<float> holes(detector.layers.size());
  for (const Path& path : sample.paths) {
    if (!path.isPrimary) continue;
    Filter<double> filter(path.startIn(detector.field[0]));
    Navigator navigator(scene.geometry, filter.helix, Navigator::noLayer, 1);
    for (std::size_t index = 0; index < path.hits.size(); ++index) {
      const Point point = sample.pointOn(scene.geometry, path, index);
      travel(scene.geometry, navigator, filter, point.at, point.layer, 1, [&](std::uint32_t layer) {
        const auto variance = [&](int which) { return static_cast<float>(filter.covariance(which, which)); };
        holes[layer] += Window(scene, layer, filter.helix, variance(Filter<double>::Left), variance(Filter<double>::Up))
                            .isCovered();
      });
      filter.include(filter.helix.offsetOf(point));
      filter.cross(scene.geometry, point.layer, 1);
      if (index + 1 < path.hits.size()) ++hits[point.layer];
    }
  }
  const float allHits = std::accumulate(hits.begin(), hits.end(), 1.0F);
  const float usual = allHits / std::accumulate(holes.begin(), holes.end(), allHits);
  Properties stated = detector.description().stated;
  for (std::size_t layer = 0; layer < hits.size(); ++layer) {
    const LayerName name = nameOf(detector.layers[layer]);
    if (detector.layers[layer].modules == 0 || stated.layers[name].efficiency) continue;
    learnt.layers[name].efficiency =
        std::max(0.01F, (hits[layer] + priorCrossings * usual) / (hits[layer] + holes[layer] + priorCrossings));
  }
}

}  // namespace

Properties calibrate(Sample& sample, Detector& detector) {
  sample.paths = truePaths(sample.events, detector);
  LikelihoodFit fit(detector, firstGuess(sample, detector));
  fit.improve(sample, 20);
  detector.complete(fit.properties());
  if (!sample.knowsAllHits()) {
    // Each round carries the particles further into the layers that have no truth.
    for (const float doubt : {6.0F, 4.0F, 2.0F, 1.5F}) {
      sample.paths = completedPaths(sample.events, detector, doubt);
      fit.improve(sample, 4);
      detector.complete(fit.properties());
    }
  }
  Properties learnt = fit.properties();
  countEfficiencies(sample, detector, learnt);
  detector.complete(learnt);
  return learnt;
}

}  // namespace penstock::tracking
