#include "Plugins/Pixel/Tracks/Cpu/Connections.h"

#include <algorithm>

#include "Plugins/Pixel/Tracks/Cpu/Vectorised.h"

namespace penstock::pixel::tracking {
namespace {

constexpr std::uint32_t matchBits = 32;

// Sets bit n of each inner partner's word if it is straight with outer partner `firstOuter` + n. Lists the inner
// partners that have a bit, and returns their number.
PENSTOCK_TRACKING_VECTORISED std::uint32_t matchStraight(float kinkPt, float maxKink, const Partners& inner,
                                                         HitRz middle, const Partners& outer, std::uint32_t firstOuter,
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

}  // namespace

// Stops early once there are too many.
void ConnectionFinder::connectAt(const TrackCuts& cuts, const ConstView<Hits>& hits, std::uint32_t middle,
                                 float maxKink) {
  const auto xy = [&](std::uint32_t hit) { return HitXy{hits.x[hit], hits.y[hit]}; };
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
        const std::uint32_t last = outer_.row(ahead);
        if (!circlePassesBeam(cuts.connections, innerPair.inner, xy(first), xy(middle), xy(last))) continue;
        connections_.push_back(
            {DoubletKey::of(innerPair, first, hits.iphi[first], middle, hits.iphi[middle]),
             DoubletKey::of(outer_.link[ahead]->pair, middle, hits.iphi[middle], last, hits.iphi[last])});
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
  }
  return true;
}

}  // namespace penstock::pixel::tracking
