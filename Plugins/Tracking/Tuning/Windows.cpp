#include "Plugins/Tracking/Tuning/Windows.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Finder/HitGrid.h"

namespace penstock::tracking {
namespace {

using Pair = std::pair<std::uint32_t, std::uint32_t>;
using Triple = std::array<std::uint32_t, 3>;

struct TrueHit {
  std::uint32_t layer;
  RingHit seen;
};
using TrueHits = std::vector<TrueHit>;

// Greedily, the three layers that serve most weight for the hits that the automaton must go through.
std::set<Pair> choosePairs(std::span<const Target> targets, const std::vector<TrueHits>& hits,
                           const std::vector<float>& occupancy, const SeedingAim& aim) {
  std::map<Triple, std::vector<std::size_t>> served;
  std::vector<float> worth;
  for (std::size_t target = 0; target < targets.size(); ++target) {
    const TrueHits& its = hits[target];
    for (std::size_t at = 2; at < its.size(); ++at)
      served[{its[at - 2].layer, its[at - 1].layer, its[at].layer}].push_back(target);
    worth.push_back(targets[target].weight);
  }
  const float leastGain = aim.leastShare * std::accumulate(worth.begin(), worth.end(), 0.0F);
  std::set<Pair> pairs;
  for (;;) {
    std::optional<Triple> best;
    float bestYield = 0;
    for (const auto& [layers, members] : served) {
      float gain = 0;
      for (const std::size_t member : members) gain += worth[member];
      const float yield = gain / (occupancy[layers[0]] + occupancy[layers[1]] + occupancy[layers[2]]);
      if (members.size() > 1 && gain > leastGain && yield > bestYield) best = layers, bestYield = yield;
    }
    if (!best) return pairs;
    pairs.insert({{(*best)[0], (*best)[1]}, {(*best)[1], (*best)[2]}});
    // The automaton joins any two pairs that share a layer.
    std::erase_if(served, [&](const auto& entry) {
      const auto& [layers, members] = entry;
      if (!pairs.contains({layers[0], layers[1]}) || !pairs.contains({layers[1], layers[2]})) return false;
      for (const std::size_t member : members) worth[member] *= aim.secondChances;
      return true;
    });
  }
}

// The least cut at which isStraight holds.
float kinkOf(HitRz first, HitRz middle, HitRz last) {
  const float area = first.z * (middle.r - last.r) + middle.z * (last.r - first.r) + last.z * (first.r - middle.r);
  return std::abs(area) /
         (std::hypot(first.r - last.r, first.z - last.z) * std::max(std::abs(first.r - last.r), 1e-3F));
}

float beamDistanceOf(const FieldMap& field, HitXy first, HitXy middle, HitXy last) {
  Helix helix =
      ThreePointHelix(field, {first.x, first.y, 0}, {{middle.x, middle.y, 0}, 0, {}, 0, {}, 0, {}}, {last.x, last.y, 0})
          .helix;
  helix.glide(helix.stepTowards({0, 0, 0}));
  return clamped(helix.radius(), 0, 1e3F);
}

struct PairValues {
  std::vector<float> deltaPhi;
  std::vector<float> z;
  std::vector<float> deltaR;
  std::vector<float> tips;
};

}  // namespace

void chooseWindows(const Sample& sample, const Detector& detector, std::span<const Target> targets,
                   const SeedingAim& aim, PassSettings& pass) {
  const Geometry geometry = geometryOf(detector);
  std::vector<TrueHits> hits(targets.size());
  for (std::size_t target = 0; target < targets.size(); ++target) {
    for (std::size_t index = 0; index < targets[target].path->hits.size(); ++index) {
      const Point point = sample.pointOn(geometry, *targets[target].path, index);
      hits[target].push_back({point.layer, ringHitOf(detector.setting.beam, {point.at, 0})});
    }
  }
  std::vector<float> occupancy(detector.layers.size());
  for (const EventData& event : sample.events) {
    for (std::size_t hit = 0; hit < event.hits.size; ++hit) ++occupancy[detector.modules[event.hits.module[hit]].layer];
  }
  const std::set<Pair> pairs = choosePairs(targets, hits, occupancy, aim);
  if (pairs.empty()) return;

  std::map<Pair, PairValues> values;
  std::map<std::uint32_t, std::vector<float>> kinks;
  std::vector<float> allTips;
  std::vector<float> allKinks;
  std::vector<float> z0s;
  for (const TrueHits& its : hits) {
    for (std::size_t at = 1; at < its.size(); ++at) {
      if (!pairs.contains({its[at - 1].layer, its[at].layer})) continue;
      const RingHit& inner = its[at - 1].seen;
      const RingHit& outer = its[at].seen;
      PairValues& pair = values[{its[at - 1].layer, its[at].layer}];
      const float deltaR = std::max(outer.rz.r - inner.rz.r, 1e-3F);
      pair.deltaPhi.push_back(std::abs(static_cast<std::int16_t>(outer.phi - inner.phi)) * fullTurn / 0x10000);
      pair.z.push_back(inner.rz.z);
      pair.deltaR.push_back(deltaR);
      z0s.push_back(std::abs(inner.rz.z * outer.rz.r - inner.rz.r * outer.rz.z) / deltaR);
      if (at + 1 == its.size() || !pairs.contains({its[at].layer, its[at + 1].layer})) continue;
      const RingHit& last = its[at + 1].seen;
      allTips.push_back(pair.tips.emplace_back(beamDistanceOf(detector.field[0], inner.xy, outer.xy, last.xy)));
      allKinks.push_back(kinks[its[at].layer].emplace_back(kinkOf(inner.rz, outer.rz, last.rz)));
    }
  }

  // The fewer the examples, the wider the margin.
  const auto marginFor = [](const std::vector<float>& some) {
    return 0.1F + 2 / std::sqrt(static_cast<float>(some.size()) + 3);
  };
  const auto upper = [&](const std::vector<float>& some) {
    return quantileOf(some, aim.containment) * (1 + marginFor(some));
  };
  // A stray example, such as a particle that met a nucleus, must not open a window wide.
  const auto upperNearMedian = [&](const std::vector<float>& some, float medians) {
    return std::min(upper(some), medians * quantileOf(some, 0.5) * (1 + marginFor(some)));
  };
  const auto upperOrUsual = [&](const std::vector<float>& some, const std::vector<float>& all) {
    return upperNearMedian(some.size() >= 3 ? some : all, 15);
  };
  const float beamLength = detector.setting.beam.length;
  pass.maxZ0 = std::min(std::max(quantileOf(z0s, aim.containment), 3.5F * beamLength), 1e4F);
  for (const auto& [layers, pair] : values) {
    const DetectorLayer& inner = detector.layers[layers.first];
    const float least = quantileOf(pair.z, (1 - aim.containment) / 8);
    const float most = quantileOf(pair.z, 1 - (1 - aim.containment) / 8);
    // Other events have their collisions elsewhere.
    const float slack =
        inner.isBarrel ? beamLength + (most - least) * (marginFor(pair.z) - 0.1F) : 2 * inner.halfDepth + 1;
    pass.pairs.push_back({nameOf(inner), nameOf(detector.layers[layers.second]), upperNearMedian(pair.deltaPhi, 10),
                          least - slack, most + slack, upper(pair.deltaR), upperOrUsual(pair.tips, allTips)});
    pass.maxKinks[nameOf(inner)] = upperOrUsual(kinks[layers.first], allKinks);
  }
}

}  // namespace penstock::tracking
