#include "Plugins/Pixel/Tracks/Cpu/Connections.h"

#include <algorithm>

#include "Plugins/Pixel/Tracks/Cpu/ListPassing.h"

namespace penstock::pixel::tracking {
namespace {

constexpr std::uint32_t matchBits = 32;
constexpr std::uint32_t blockTriplets = 8 * testBlock;

// Sets bit n of each inner partner's word if it is straight with outer partner `firstOuter` + n. Lists the inner
// partners that have a bit, and returns their number.
PENSTOCK_PIXEL_VECTORISED std::uint32_t matchStraight(float kinkPt, float maxKink, const Partners& inner, HitRz middle,
                                                      const Partners& outer, std::uint32_t firstOuter,
                                                      std::uint32_t* __restrict matches,
                                                      std::uint32_t* __restrict matched) {
  constexpr std::size_t lanes = 8;
  const std::uint32_t outerCount = std::min(outer.count - firstOuter, matchBits);
  for (std::size_t first = 0; first < inner.count; first += lanes) {
    std::uint32_t words[lanes] = {};
    for (std::uint32_t bit = 0; bit < outerCount; ++bit) {
      const HitRz last{outer.z[firstOuter + bit], outer.r[firstOuter + bit]};
#pragma GCC unroll 2
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const bool straight = isStraight(kinkPt, maxKink, {inner.z[first + lane], inner.r[first + lane]}, middle, last);
        words[lane] |= static_cast<std::uint32_t>(straight) << bit;
      }
    }
    std::ranges::copy(words, matches + first);
  }
  return listPassing(
      0, inner.count, [matches](std::size_t index) { return matches[index] != 0; }, matched);
}

// Lists those of at most a block of triplets whose circle passes the beam, and returns their number.
PENSTOCK_PIXEL_VECTORISED std::uint32_t matchCircles(const ConnectionCuts cuts, const ConstView<Hits>& hits,
                                                     std::span<const Triplet> triplets, std::uint32_t* matched) {
  float x[3][blockTriplets] = {};
  float y[3][blockTriplets] = {};
  std::uint32_t firstLayers[blockTriplets] = {};
  for (std::size_t lane = 0; lane < triplets.size(); ++lane) {
    for (std::size_t point = 0; point < 3; ++point) {
      x[point][lane] = hits.x[triplets[lane].hits[point]];
      y[point][lane] = hits.y[triplets[lane].hits[point]];
    }
    firstLayers[lane] = triplets[lane].inner->inner;
  }
  const auto passes = [&](std::size_t lane) {
    return circlePassesBeam(cuts, firstLayers[lane], {x[0][lane], y[0][lane]}, {x[1][lane], y[1][lane]},
                            {x[2][lane], y[2][lane]});
  };
  return listPassing(0, static_cast<std::uint32_t>(triplets.size()), passes, matched);
}

}  // namespace

void ConnectionFinder::connectTriplets(const ConnectionCuts& cuts, const ConstView<Hits>& hits) {
  std::array<std::uint32_t, blockTriplets + testBlock> matched{};
  const std::uint32_t count = matchCircles(cuts, hits, triplets_, matched.data());
  for (const std::uint32_t index : std::span(matched).first(count)) {
    const Triplet& triplet = triplets_[index];
    const auto [first, middle, last] = triplet.hits;
    connections_.push_back({DoubletKey::of(*triplet.inner, first, hits.iphi[first], middle, hits.iphi[middle]),
                            DoubletKey::of(*triplet.outer, middle, hits.iphi[middle], last, hits.iphi[last])});
  }
  triplets_.clear();
}

// Stops early once there are too many.
void ConnectionFinder::connectAt(const TrackCuts& cuts, const ConstView<Hits>& hits, std::uint32_t middle,
                                 float maxKink) {
  for (std::uint32_t firstOuter = 0; firstOuter < outer_.count && connections_.size() <= cuts.limits.connections;
       firstOuter += matchBits) {
    const std::uint32_t count =
        matchStraight(cuts.connections.kinkPt, maxKink, inner_, {hits.z[middle], hits.r[middle]}, outer_, firstOuter,
                      matches_.data(), matched_.data());
    for (const std::uint32_t behind : std::span(matched_).first(count)) {
      const LayerPair& innerPair = inner_.link[behind]->pair;
      const std::uint32_t first = inner_.row(behind);
      for (std::uint32_t bits = matches_[behind]; bits != 0; bits &= bits - 1) {
        const std::uint32_t ahead = firstOuter + std::countr_zero(bits);
        triplets_.push_back({{first, middle, outer_.row(ahead)}, &innerPair, &outer_.link[ahead]->pair});
        if (triplets_.size() == blockTriplets) connectTriplets(cuts.connections, hits);
      }
    }
  }
}

void ConnectionFinder::linkLayer(const TrackCuts& cuts, const LayerRings& rings, std::uint32_t layer) {
  inwardLinks_.clear();
  outwardLinks_.clear();
  for (const LayerPair& pair : std::span(cuts.pairs, cuts.pairCount)) {
    if (pair.inner == layer) outwardLinks_.push_back({pair, &rings[pair.outer]});
    if (pair.outer != layer) continue;
    innerRings_[pair.inner].fillWithInner(rings[pair.inner], pair);
    inwardLinks_.push_back({pair, &innerRings_[pair.inner]});
  }
}

std::uint64_t ConnectionFinder::hitsInWindows(const LayerRings& rings, std::int32_t phi) const {
  std::uint64_t count = 0;
  const auto add = [&](const Ring& ring, const LayerPair& pair) {
    for (const Ring::Run run : ring.window(phi, pair.maxDeltaPhi)) count += run.end - run.begin;
  };
  for (const Link& link : inwardLinks_) add(rings[link.pair.inner], link.pair);
  for (const Link& link : outwardLinks_) add(rings[link.pair.outer], link.pair);
  return count;
}

bool ConnectionFinder::find(const TrackCuts& cuts, const ConstView<Hits>& hits, const LayerRings& rings) {
  connections_.clear();
  triplets_.clear();
  inner_.makeRoom(hits.size);
  outer_.makeRoom(hits.size);
  for (auto* list : {&matches_, &matched_}) list->resize(inner_.place.size());
  std::uint64_t combinations = 0;
  for (std::uint32_t layer = 0; layer < layerCount; ++layer) {
    if (!cuts.isMiddle(layer)) continue;
    linkLayer(cuts, rings, layer);
    for (std::uint32_t place = 0; place < rings[layer].size(); ++place) {
      const DoubletEnd middle = rings[layer][place];
      inner_.count = 0;
      findOuterPartners(cuts.doublets, outwardLinks_, middle, outer_);
      if (outer_.count > 0) findInnerPartners(cuts.doublets, inwardLinks_, middle, inner_);
      if (std::max(inner_.count, outer_.count) > cuts.limits.perHit) return false;
      combinations += hitsInWindows(rings, middle.phi) + std::uint64_t{inner_.count} * outer_.count;
      if (combinations > cuts.limits.combinations) return false;
      if (inner_.count > 0) connectAt(cuts, hits, rings[layer].row(place), maxKinkAt(cuts.connections, layer));
      if (connections_.size() > cuts.limits.connections) return false;
    }
    connectTriplets(cuts.connections, hits);  // before the layer's links go
  }
  return connections_.size() <= cuts.limits.connections;
}

}  // namespace penstock::pixel::tracking
