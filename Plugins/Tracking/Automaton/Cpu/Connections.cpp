#include "Plugins/Tracking/Automaton/Cpu/Connections.h"

#include <algorithm>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

constexpr std::uint32_t matchBits = 32;
constexpr std::uint32_t blockTriplets = 8 * testBlock;

// Sets bit n of each inner partner's word if it is straight with outer partner `firstOuter` + n. Lists the inner
// partners that have a bit, and returns their number.
PENSTOCK_VECTORISED std::uint32_t matchStraight(float kinkPt, float maxKink, const Partners& inner, HitRz middle,
                                                const Partners& outer, std::uint32_t firstOuter,
                                                std::uint32_t* __restrict matches, std::uint32_t* __restrict matched) {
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
PENSTOCK_VECTORISED std::uint32_t matchCircles(float maxCurvature, std::span<const Triplet> triplets,
                                               std::uint32_t* matched) {
  float x[3][blockTriplets] = {};
  float y[3][blockTriplets] = {};
  float maxDistances[blockTriplets] = {};
  for (std::size_t lane = 0; lane < triplets.size(); ++lane) {
    for (std::size_t point = 0; point < 3; ++point) {
      x[point][lane] = triplets[lane].hits[point]->xy.x;
      y[point][lane] = triplets[lane].hits[point]->xy.y;
    }
    maxDistances[lane] = triplets[lane].inner->maxBeamDistance;
  }
  const auto passes = [&](std::size_t lane) {
    return circlePassesBeam(maxCurvature, maxDistances[lane], {x[0][lane], y[0][lane]}, {x[1][lane], y[1][lane]},
                            {x[2][lane], y[2][lane]});
  };
  return listPassing(0, static_cast<std::uint32_t>(triplets.size()), passes, matched);
}

}  // namespace

void ConnectionFinder::connectTriplets(const AutomatonCuts& cuts, const Use& use) {
  std::array<std::uint32_t, blockTriplets + testBlock> matched{};
  const std::uint32_t count = matchCircles(cuts.maxCurvature, triplets_, matched.data());
  for (std::uint32_t index = 0; index < count; ++index) triplets_[index] = triplets_[matched[index]];
  use({triplets_.data(), count});
  connections_ += count;
  triplets_.clear();
}

// Stops early once there are too many.
void ConnectionFinder::connectAt(const AutomatonCuts& cuts, const RingHit& middle, float maxKink, const Use& use) {
  for (std::uint32_t firstOuter = 0; firstOuter < outer_.count && connections_ <= cuts.maxConnections;
       firstOuter += matchBits) {
    const std::uint32_t count =
        matchStraight(cuts.kinkPt, maxKink, inner_, middle.rz, outer_, firstOuter, matches_.data(), matched_.data());
    for (const std::uint32_t behind : std::span(matched_).first(count)) {
      const LayerPair& innerPair = inner_.link[behind]->pair;
      const RingHit& first = inner_.hit(behind);
      for (std::uint32_t bits = matches_[behind]; bits != 0; bits &= bits - 1) {
        const std::uint32_t ahead = firstOuter + std::countr_zero(bits);
        triplets_.push_back({{&first, &middle, &outer_.hit(ahead)}, &innerPair, &outer_.link[ahead]->pair});
        if (triplets_.size() == blockTriplets) connectTriplets(cuts, use);
      }
    }
  }
}

void ConnectionFinder::linkLayer(const MiddleLayer& middle, std::span<const LayerPair> pairs,
                                 std::span<const Ring> rings) {
  inwardLinks_.clear();
  outwardLinks_.clear();
  innerRings_.resize(std::max<std::size_t>(innerRings_.size(), middle.firstOutward - middle.firstInward));
  std::size_t partnerHits = 0;
  for (std::uint32_t index = middle.firstInward; index < middle.firstOutward; ++index) {
    Ring& ring = innerRings_[index - middle.firstInward];
    ring.fillWithInner(rings[pairs[index].inner], pairs[index]);
    inwardLinks_.push_back({pairs[index], &ring});
    partnerHits += ring.size();
  }
  for (std::uint32_t index = middle.firstOutward; index < middle.end; ++index) {
    outwardLinks_.push_back({pairs[index], &rings[pairs[index].outer]});
    partnerHits += outwardLinks_.back().other->size();
  }
  inner_.makeRoom(partnerHits);
  outer_.makeRoom(partnerHits);
  for (auto* list : {&matches_, &matched_}) list->resize(inner_.place.size());
}

std::uint64_t ConnectionFinder::hitsInWindows(std::span<const Ring> rings, std::int32_t phi) const {
  std::uint64_t count = 0;
  const auto add = [&](const Ring& ring, const LayerPair& pair) {
    for (const Ring::Run run : ring.window(phi, pair.maxDeltaPhi)) count += run.end - run.begin;
  };
  for (const Link& link : inwardLinks_) add(rings[link.pair.inner], link.pair);
  for (const Link& link : outwardLinks_) add(rings[link.pair.outer], link.pair);
  return count;
}

bool ConnectionFinder::find(const AutomatonCuts& cuts, std::span<const MiddleLayer> middles,
                            std::span<const LayerPair> pairs, std::span<const Ring> rings, const Use& use) {
  connections_ = 0;
  triplets_.clear();
  std::uint64_t combinations = 0;
  for (const MiddleLayer& layer : middles) {
    linkLayer(layer, pairs, rings);
    const Ring& ring = rings[layer.layer];
    for (std::uint32_t place = 0; place < ring.size(); ++place) {
      const DoubletEnd middle = ring[place];
      inner_.count = 0;
      findOuterPartners(cuts, outwardLinks_, middle, outer_);
      if (outer_.count > 0) findInnerPartners(cuts, inwardLinks_, middle, inner_);
      if (std::max(inner_.count, outer_.count) > cuts.maxPerHit) return false;
      combinations += hitsInWindows(rings, middle.phi) + std::uint64_t{inner_.count} * outer_.count;
      if (combinations > cuts.maxCombinations) return false;
      if (inner_.count > 0) connectAt(cuts, ring.hit(place), layer.maxKink, use);
      if (connections_ > cuts.maxConnections) return false;
    }
    connectTriplets(cuts, use);  // before the layer's links go
  }
  return connections_ <= cuts.maxConnections;
}

}  // namespace penstock::tracking
