#include "Plugins/Pixel/Tracks/Cpu/Connections.h"

#include <algorithm>

#include "Plugins/Pixel/Tracks/Cpu/Vectorised.h"

namespace penstock::pixel::tracking {
namespace {

// Stops early once there are too many.
PENSTOCK_TRACKING_VECTORISED void connectAt(const TrackCuts& cuts, const ConstView<Hits>& hits,
                                            const SortedHits& sorted, std::uint32_t place, const Partners& inner,
                                            const Partners& outer, std::vector<ConnectedKeys>& connections) {
  const auto transverse = [&](std::uint32_t hit) { return HitXy{hits.x[hit], hits.y[hit]}; };
  const std::uint32_t middle = sorted.row(place);
  const HitRz middleAt = sorted[place].at;
  for (std::size_t ahead = 0; ahead < outer.count && connections.size() <= cuts.limits.connections; ++ahead) {
    const LayerPair& outerPair = *outer.pair[ahead];
    const float maxKink = maxKinkAt(cuts.connections, outerPair.inner);
    const HitRz lastAt{outer.z[ahead], outer.r[ahead]};
    const auto straight = [&](std::size_t behind) {
      return isStraight(cuts.connections.kinkPt, maxKink, {inner.z[behind], inner.r[behind]}, middleAt, lastAt);
    };
    forEachPassing(0, inner.count, straight, [&](std::size_t behind) {
      const LayerPair& innerPair = *inner.pair[behind];
      const std::uint32_t first = sorted.row(inner.place[behind]);
      const std::uint32_t last = sorted.row(outer.place[ahead]);
      if (circlePassesBeam(cuts.connections, innerPair.inner, transverse(first), transverse(middle),
                           transverse(last))) {
        connections.push_back({DoubletKey::of(innerPair, first, hits.iphi[first], middle, hits.iphi[middle]),
                               DoubletKey::of(outerPair, middle, hits.iphi[middle], last, hits.iphi[last])});
      }
    });
  }
}

}  // namespace

void ConnectionFinder::selectPairs(const TrackCuts& cuts, std::uint32_t layer) {
  inwardPairs_.clear();
  outwardPairs_.clear();
  for (const LayerPair& pair : std::span(cuts.pairs, cuts.pairCount)) {
    if (pair.outer == layer) inwardPairs_.push_back(pair);
    if (pair.inner == layer) outwardPairs_.push_back(pair);
  }
}

std::uint64_t ConnectionFinder::hitsInWindows(const SortedHits& sorted, std::int32_t phi) const {
  std::uint64_t count = 0;
  const auto add = [&](std::uint32_t layer, const LayerPair& pair) {
    for (const SortedHits::Run run : sorted.window(layer, phi, pair.maxDeltaPhi)) count += run.end - run.begin;
  };
  for (const LayerPair& pair : inwardPairs_) add(pair.inner, pair);
  for (const LayerPair& pair : outwardPairs_) add(pair.outer, pair);
  return count;
}

bool ConnectionFinder::find(const TrackCuts& cuts, const ConstView<Hits>& hits, const SortedHits& sorted) {
  connections_.clear();
  inner_.makeRoom(hits.size);
  outer_.makeRoom(hits.size);
  std::uint64_t combinations = 0;
  for (std::uint32_t layer = 0; layer < layerCount; ++layer) {
    if (!cuts.isMiddle(layer)) continue;
    selectPairs(cuts, layer);
    for (std::uint32_t place = sorted.layer(layer).begin; place < sorted.layer(layer).end; ++place) {
      const DoubletEnd middle = sorted[place];
      inner_.count = 0;
      findOuterPartners(cuts.doublets, outwardPairs_, sorted, middle, outer_);
      if (outer_.count > 0) findInnerPartners(cuts.doublets, inwardPairs_, sorted, middle, inner_);
      combinations += hitsInWindows(sorted, middle.phi) + inner_.count * outer_.count;
      if (combinations > cuts.limits.combinations || std::max(inner_.count, outer_.count) > cuts.limits.perHit)
        return false;
      if (inner_.count > 0) connectAt(cuts, hits, sorted, place, inner_, outer_, connections_);
      if (connections_.size() > cuts.limits.connections) return false;
    }
  }
  return true;
}

}  // namespace penstock::pixel::tracking
