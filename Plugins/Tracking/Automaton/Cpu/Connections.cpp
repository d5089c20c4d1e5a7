#include "Plugins/Tracking/Automaton/Cpu/Connections.h"

#include <algorithm>
#include <utility>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

constexpr std::uint32_t matchBits = 32;
constexpr std::uint32_t blockSuspects = 8 * testBlock;
constexpr std::size_t tileLanes = ConnectionFinder::tileLanes;
constexpr std::size_t partnersInCache = 1024;

// Gives each inner partner a word, with a bit for each outer one that it may be straight with.
//
// isStraight limits the area between two doublets to the greatest kink, times the distance of their ends, times the
// difference of those in r. This test puts the sum of the doublets' lengths for that distance, so that it needs no
// root for each pair, and is wider than either test's rounding. So it passes all that isStraight passes.
PENSTOCK_VECTORISED void matchNearlyStraight(float greatestKink, const Neighbours& neighbours, HitRz middle,
                                             std::span<const std::uint32_t> inner, std::span<const std::uint32_t> outer,
                                             std::uint32_t* __restrict matches) {
  constexpr float rounding = 2e-6F;
  struct Steps {
    float z[matchBits];
    float r[matchBits];
    float play[matchBits];
  };
  const float playForEachCm = greatestKink * (1 + 50 * rounding) + rounding;
  const float leastPlay = rounding * (1 + fabsf(middle.z));
  const auto measure = [&, z = neighbours.z.data(), r = neighbours.r.data()](const std::uint32_t* entries, Steps& steps,
                                                                             std::size_t first) {
#pragma GCC unroll 2
    for (std::size_t lane = 0; lane < tileLanes; ++lane) {
      const HitRz step{z[entries[lane]] - middle.z, r[entries[lane]] - middle.r};
      steps.z[first + lane] = step.z;
      steps.r[first + lane] = step.r;
      steps.play[first + lane] = playForEachCm * sqrtf(step.z * step.z + step.r * step.r) + leastPlay;
    }
  };
  Steps ahead;
  for (std::size_t first = 0; first < outer.size(); first += tileLanes) measure(outer.data() + first, ahead, first);
  for (std::size_t first = 0; first < inner.size(); first += tileLanes) {
    Steps back;
    measure(inner.data() + first, back, 0);
    std::uint32_t words[tileLanes] = {};
    for (std::size_t bit = 0; bit < outer.size(); ++bit) {
#pragma GCC unroll 2
      for (std::size_t lane = 0; lane < tileLanes; ++lane) {
        const float area = back.z[lane] * ahead.r[bit] - back.r[lane] * ahead.z[bit];
        const float most = (back.play[lane] + ahead.play[bit]) * ((rounding - back.r[lane]) + ahead.r[bit]);
        words[lane] = 2 * words[lane] - (fabsf(area) > most ? 0 : ~0U);
      }
    }
    const auto count = static_cast<std::int32_t>(inner.size() - first);
#pragma GCC unroll 2
    for (std::int32_t lane = 0; lane < std::int32_t{tileLanes}; ++lane)
      matches[first + lane] = lane < count ? words[lane] : 0;
  }
}

PENSTOCK_VECTORISED std::uint32_t listNonzero(std::span<const std::uint32_t> words, std::uint32_t* list) {
  return listPassing(
      0, static_cast<std::uint32_t>(words.size()), [at = words.data()](std::size_t index) { return at[index] != 0; },
      list);
}

// Lists those of at most a block of suspects that are straight and whose circle passes the beam, and returns their
// number.
PENSTOCK_VECTORISED std::uint32_t listConnected(const AutomatonCuts cuts, float maxKink, const Neighbours& neighbours,
                                                std::span<const ConnectionFinder::Suspect> suspects,
                                                std::uint32_t* connected) {
  struct Position {
    HitRz rz;
    HitXy xy;
  };
  Position positions[3][blockSuspects];
  float maxDistances[blockSuspects];
  for (std::size_t lane = 0; lane < (suspects.size() + testBlock - 1) / testBlock * testBlock; ++lane) {
    const auto [middle, first, last] = suspects[std::min(lane, suspects.size() - 1)];
    positions[0][lane] = {neighbours.hit[first]->rz, neighbours.hit[first]->xy};
    positions[1][lane] = {middle->rz, middle->xy};
    positions[2][lane] = {neighbours.hit[last]->rz, neighbours.hit[last]->xy};
    maxDistances[lane] = neighbours.links[neighbours.link[first]].pair.maxBeamDistance;
  }
  const auto passes = [&](std::size_t lane) {
    const auto rz = [&](int point) { return HitRz{positions[point][lane].rz.z, positions[point][lane].rz.r}; };
    const auto xy = [&](int point) { return HitXy{positions[point][lane].xy.x, positions[point][lane].xy.y}; };
    const bool straight = isStraight(cuts.kinkPt, maxKink, rz(0), rz(1), rz(2));
    const bool prompt = circlePassesBeam(cuts.maxCurvature, maxDistances[lane], xy(0), xy(1), xy(2));
    return straight & prompt;
  };
  return listPassing(0, static_cast<std::uint32_t>(suspects.size()), passes, connected);
}

}  // namespace

void ConnectionFinder::connectSuspects(const AutomatonCuts& cuts, float maxKink, std::span<const Suspect> suspects,
                                       const Use& use) {
  std::array<std::uint32_t, blockSuspects + testBlock> connected;
  std::array<Triplet, blockSuspects> triplets;
  const auto pairOf = [&](std::uint32_t entry) { return &neighbours_.links[neighbours_.link[entry]].pair; };
  for (std::size_t start = 0; start < suspects.size(); start += blockSuspects) {
    const auto block = suspects.subspan(start, std::min<std::size_t>(blockSuspects, suspects.size() - start));
    const std::uint32_t count = listConnected(cuts, maxKink, neighbours_, block, connected.data());
    for (std::uint32_t index = 0; index < count; ++index) {
      const auto [middle, first, last] = block[connected[index]];
      triplets[index] = {{neighbours_.hit[first], middle, neighbours_.hit[last]}, pairOf(first), pairOf(last)};
    }
    use({triplets.data(), count});
    connections_ += count;
  }
}

// Each round takes one bit from every word that has any left, so that no loop depends on how many a word has.
void ConnectionFinder::connectTiles(const AutomatonCuts& cuts, float maxKink, const Use& use) {
  const std::size_t words = std::exchange(tileCount_, 0) * tileLanes;
  std::size_t left = listNonzero({matches_.data(), words}, matched_.data());
  std::size_t count = 0;
  while (left > 0) {
    makeRoom(count + left, suspects_);
    for (const std::uint32_t word : std::span(matched_.data(), std::exchange(left, 0))) {
      const Tile& tile = tiles_[word / tileLanes];
      const std::uint32_t bits = matches_[word];
      suspects_[count++] = {tile.middle, partners_[tile.firstInner + word % tileLanes],
                            partners_[tile.lastOuter - std::countr_zero(bits)]};
      __builtin_prefetch(neighbours_.hit[suspects_[count - 1].first]);
      __builtin_prefetch(neighbours_.hit[suspects_[count - 1].last]);
      matches_[word] = bits & (bits - 1);
      matched_[left] = word;
      left += (bits & (bits - 1)) != 0 ? 1 : 0;
    }
  }
  connectSuspects(cuts, maxKink, {suspects_.data(), count}, use);
}

bool ConnectionFinder::connectLayer(const AutomatonCuts& cuts, const Ring& ring, float maxKink,
                                    Combinations& combinations, const Use& use) {
  makeRoom(partnersInCache + neighbours_.size + tileLanes, partners_, matches_, matched_);
  makeRoom(matches_.size() / tileLanes, tiles_);
  std::uint32_t used = 0;
  for (std::uint32_t place = 0; place < ring.size(); ++place) {
    const DoubletEnd middle = ring[place];
    const std::uint32_t firstInner = used + findOuterPartners(cuts, neighbours_, middle, &partners_[used]);
    const std::uint32_t outer = firstInner - used;
    if (outer == 0) continue;
    const std::uint32_t inner = findInnerPartners(cuts, neighbours_, middle, &partners_[firstInner]);
    combinations.addPairsOfDoublets(std::uint64_t{inner} * outer);
    if (std::max(inner, outer) > cuts.maxPerHit || combinations.exceed(cuts.maxCombinations)) return false;
    for (std::uint32_t first = used; first < firstInner && inner > 0; first += matchBits) {
      const std::uint32_t end = std::min(first + matchBits, firstInner);
      matchNearlyStraight(maxKink / cuts.kinkPt, neighbours_, middle.at, {&partners_[firstInner], inner},
                          {&partners_[first], end - first}, &matches_[tileCount_ * tileLanes]);
      for (std::uint32_t index = 0; index < inner; index += tileLanes) {
        tiles_[tileCount_++] = {&ring.hit(place), firstInner + index, end - 1};
      }
      if (tileCount_ * tileLanes > partnersInCache) connectTiles(cuts, maxKink, use);
      if (connections_ > cuts.maxConnections) return false;
    }
    used = firstInner + inner;
    if (used <= partnersInCache) continue;
    connectTiles(cuts, maxKink, use);
    used = 0;
  }
  connectTiles(cuts, maxKink, use);
  return connections_ <= cuts.maxConnections;
}

bool ConnectionFinder::find(const AutomatonCuts& cuts, std::span<const MiddleLayer> middles,
                            std::span<const LayerPair> pairs, std::span<const Ring> rings, const Use& use) {
  connections_ = 0;
  tileCount_ = 0;
  Combinations combinations(middles, pairs, rings);
  if (combinations.exceed(cuts.maxCombinations)) return false;
  return std::ranges::all_of(middles, [&](const MiddleLayer& layer) {
    neighbours_.fill(layer, pairs, rings);
    return connectLayer(cuts, rings[layer.layer], layer.maxKink, combinations, use);
  });
}

}  // namespace penstock::tracking
