#pragma once

// A score is the logarithm of the odds that some hits are one particle's, against their lying there by chance. Each hit
// multiplies the odds by the density that the track predicts for it, over the density of free hits.

#include "Plugins/Tracking/Finder/HitGrid.h"
#include "Plugins/Tracking/Finder/Pass.h"
#include "Plugins/Tracking/Kalman/Helix.h"

namespace penstock::tracking {

// All that finding tracks in one pass of one event reads.
struct Scene {
  Geometry geometry;
  HitGrid grid;
  const Pass* pass;

  // Of free hits, in the upright plane across the track.
  PENSTOCK_HOST_DEVICE float densityAcross(std::uint32_t layer, const Helix& helix, float r) const {
    const DetectorLayer& surface = geometry.layers[layer];
    return grid.density(surface, layer, r, helix.at.z) / helix.incidenceOn(surface);
  }

  PENSTOCK_HOST_DEVICE Passage passage(std::uint32_t layer, const Helix& helix) const {
    return Passage::through(geometry.layers[layer], geometry.setting->energyLoss, helix);
  }
};

// Student's density with five degrees of freedom, for the tails of scattering.
PENSTOCK_HOST_DEVICE inline float tailedDensity(float value, float variance) {
  const float base = 1 + value * value / (5 * variance);
  return 0.38F / (sqrtf(variance) * base * base * base);
}

// How many particles to expect like this one, for each unit of its five parameters, with curvature in place of q/pT.
struct Expectation {
  float prompt;
  float displaced;

  // The helix is at its closest to the beam.
  PENSTOCK_HOST_DEVICE Expectation(const Scene& scene, const Helix& helix, float tipVariance) {
    // Rough figures for any tracker. Other values would add one number to every score, and the tuner, which puts its
    // cuts where the scores are, takes that up.
    constexpr float hitsPerParticle = 10;
    constexpr float etaRange = 8;
    const Spectrum& spectrum = scene.pass->spectrum;
    const Beam& beam = scene.geometry.setting->beam;
    const float softness = fabsf(helix.qOverPt) * spectrum.medianPt;
    const float perCurvature =
        spectrum.medianPt * (softness + 0.02F) / (squared(1 + softness * softness) * fabsf(helix.bend));
    const float common = static_cast<float>(scene.grid.hits) * perCurvature /
                         (hitsPerParticle * fullTurn * etaRange * sqrtf(helix.secantSquared()));
    const float tip = helix.leftPart(helix.at - beam.centre);
    const float z = helix.at.z - beam.centre.z;
    const float spread = spectrum.displacement;
    prompt = common * (1 - spectrum.displacedShare) * tailedDensity(tip, tipVariance + squared(beam.width)) *
             tailedDensity(z, squared(beam.length));
    displaced = common * spectrum.displacedShare * spread / (fullTurn / 2 * (spread * spread + tip * tip)) *
                tailedDensity(z, squared(beam.length) + tip * tip * helix.secantSquared());
  }
};

// Three connected hits, judged in closed form.
struct Seed {
  Helix helix;       // at the middle hit
  float arcAfter;    // from there to the last
  float shapeScore;  // before the Expectation
  float score;
  bool isPrompt;

  PENSTOCK_HOST_DEVICE Seed(const Scene& scene, const Point& first, const Point& middle, const Point& last) {
    const ThreePointHelix through(*scene.geometry.field, first.at, middle, last.at);
    helix = through.helix;
    arcAfter = through.arcAfter;
    const float before = through.arcBefore;
    const float after = through.arcAfter;
    const Offset errors[] = {helix.offsetOf(first), helix.offsetOf(middle), helix.offsetOf(last)};
    const float scattering = scene.passage(middle.layer, helix).angleVariance * helix.secantSquared();
    const float kinkVariance = scattering * helix.secantSquared() + errors[0].upUp / squared(before) +
                               errors[1].upUp * squared(1 / before + 1 / after) + errors[2].upUp / squared(after);

    Helix there = helix;
    there.at = first.at;
    float chance =
        scene.densityAcross(first.layer, there, first.r) * scene.densityAcross(middle.layer, helix, middle.r);
    const float firstScattering = scene.passage(first.layer, there).angleVariance * helix.secantSquared();
    there.at = last.at;
    chance *= scene.densityAcross(last.layer, there, last.r);
    const float jacobian = squared(before * after) * (before + after) / 2;
    shapeScore = quickLog(tailedDensity(through.kink, kinkVariance) / (jacobian * chance));

    // The tip is a parabola's value beyond its three points, so its error follows from Lagrange's weights.
    Helix closest = helix;
    const float toMiddle = -closest.glide(helix.stepTowards(scene.geometry.setting->beam.centre)).arc;
    const float toFirst = toMiddle - before;
    const float toLast = toMiddle + after;
    const float weights[] = {toMiddle * toLast / (before * (before + after)), toFirst * toLast / (before * after),
                             toFirst * toMiddle / (after * (before + after))};
    const float tipVariance = errors[0].leftLeft * squared(weights[0]) + errors[1].leftLeft * squared(weights[1]) +
                              errors[2].leftLeft * squared(weights[2]) + firstScattering * squared(toFirst) +
                              scattering * squared(weights[2] * after);
    const Expectation expected(scene, closest, tipVariance);
    isPrompt = expected.prompt > expected.displaced;
    score = shapeScore + quickLog(expected.prompt + expected.displaced);
  }
};

// Orders the seeds of one middle hit, and names their other two hits. Zero for one that is not worth following.
struct SeedKey {
  static constexpr std::uint32_t rowBits = 24;
  std::uint64_t bits;

  PENSTOCK_HOST_DEVICE static SeedKey of(const Scene& scene, std::uint32_t first, std::uint32_t middle,
                                         std::uint32_t last) {
    const Point* points = scene.grid.points;
    const Seed seed(scene, points[first], points[middle], points[last]);
    if (!(seed.score >= scene.pass->minSeedScore && fabsf(seed.helix.qOverPt) <= scene.pass->maxQOverPt)) return {0};
    const auto rank = static_cast<std::uint32_t>(clamped((seed.score + 64) * 256, 1, 0xFFFF));
    return {(std::uint64_t{rank} << rowBits | first) << rowBits | last};
  }

  PENSTOCK_HOST_DEVICE std::uint32_t first() const { return (bits >> rowBits) % mostEventHits; }
  PENSTOCK_HOST_DEVICE std::uint32_t last() const { return bits % mostEventHits; }
};

}  // namespace penstock::tracking
