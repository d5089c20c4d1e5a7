#include "Plugins/Tracking/Automaton/Cpu/Connections.h"

#include <algorithm>
#include <utility>

#include "Plugins/Tracking/Automaton/Cpu/Combinations.h"
#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

constexpr std::uint32_t blockSuspects = 8 * testBlock;

// Lists those of at most a block of suspects that are straight and whose circle passes the beam, and returns their
// number.
PENSTOCK_VECTORISED std::uint32_t listAligned(const AutomatonCuts cuts, float maxKink, const Neighbours& neighbours,
                                              std::span<const Suspect> suspects, std::uint32_t* aligned) {
  struct Position {
    HitRz rz;
    HitXy xy;
  };
  Position positions[3][blockSuspects];
  float maxDistances[blockSuspects];
  for (std::size_t lane = 0; lane < inWholeBlocks(suspects.size()); ++lane) {
    const auto [middle, first, last] = suspects[std::min(lane, suspects.size() - 1)];
    positions[0][lane] = {neighbours.hit[first]->rz, neighbours.hit[first]->xy};
    positions[1][lane] = {middle->rz, middle->xy};
    positions[2][lane] = {neighbours.hit[last]->rz, neighbours.hit[last]->xy};
    maxDistances[lane] = neighbours.pairOf(first).maxBeamDistance;
  }
  const auto passes = [&](std::size_t lane) {
    const auto rz = [&](int point) { return HitRz{positions[point][lane].rz.z, positions[point][lane].rz.r}; };
    const auto xy = [&](int point) { return HitXy{positions[point][lane].xy.x, positions[point][lane].xy.y}; };
    const bool straight = isStraight(cuts.kinkPt, maxKink, rz(0), rz(1), rz(2));
    const bool prompt = circlePassesBeam(cuts.maxCurvature, maxDistances[lane], xy(0), xy(1), xy(2));
    return straight & prompt;
  };
  return listPassing(static_cast<std::uint32_t>(suspects.size()), passes, aligned);
}

bool hasBothDoublets(const AutomatonCuts& cuts, const Triplet& triplet) {
  const DoubletEnd middle = DoubletEnd::of(*triplet.hits[1]);
  const bool hasInner = isDoublet(cuts, *triplet.inner, DoubletEnd::of(*triplet.hits[0]), middle);
  const bool hasOuter = isDoublet(cuts, *triplet.outer, middle, DoubletEnd::of(*triplet.hits[2]));
  return hasInner & hasOuter;
}

}  // namespace

// The limits count doublets, and there are somewhat more partners. So if those pass a limit, a second round counts the
// doublets themselves, and goes on connecting where the first has stopped.
struct ConnectionFinder::Search {
  const AutomatonCuts& cuts;
  const Use& use;
  Combinations combinations;
  bool countsDoublets = false;
  std::uint64_t hitsCounted = 0;  // in this round
  std::uint64_t hitsConnected = 0;
  std::uint64_t connections = 0;

  bool admits(std::span<const Hub> hubs) {
    for (const Hub hub : hubs) {
      if (std::max(hub.inners(), hub.outers()) > cuts.maxPerHit && hub.outers() > 0) return false;
      combinations.addPairsOfDoublets(std::uint64_t{hub.inners()} * hub.outers());
    }
    hitsCounted += hubs.size();
    return !combinations.exceed(cuts.maxCombinations);
  }
};

bool ConnectionFinder::connectSuspects(Search& search, float maxKink, std::span<const Suspect> suspects) const {
  std::array<std::uint32_t, blockSuspects + testBlock> aligned;
  std::array<Triplet, blockSuspects> triplets;
  const AutomatonCuts cuts = search.cuts;
  for (std::size_t start = 0; start < suspects.size(); start += blockSuspects) {
    const auto block = suspects.subspan(start, std::min<std::size_t>(blockSuspects, suspects.size() - start));
    std::size_t count = 0;
    for (const std::uint32_t index :
         std::span(aligned.data(), listAligned(cuts, maxKink, neighbours_, block, aligned.data()))) {
      const auto [middle, first, last] = block[index];
      triplets[count] = {{neighbours_.hit[first], middle, neighbours_.hit[last]},
                         &neighbours_.pairOf(first),
                         &neighbours_.pairOf(last)};
      count += hasBothDoublets(cuts, triplets[count]) ? 1 : 0;
    }
    search.use({triplets.data(), count});
    search.connections += count;
  }
  return search.connections <= cuts.maxConnections;
}

bool ConnectionFinder::connectLayer(Search& search, const Ring& ring, float maxKink) {
  const SuspectFinder::Use connect = [&](auto suspects) { return connectSuspects(search, maxKink, suspects); };
  for (std::uint32_t place = 0; place < ring.size(); place += partners_.hubs().size()) {
    partners_.find(neighbours_, ring, place);
    if (search.countsDoublets) partners_.keepDoublets(search.cuts, neighbours_);
    if (!search.admits(partners_.hubs())) return false;
    if (search.hitsCounted <= search.hitsConnected) continue;
    search.hitsConnected = search.hitsCounted;
    if (!suspects_.find(maxKink / search.cuts.kinkPt, ring.farthest().z, neighbours_, partners_, connect)) return false;
  }
  return true;
}

bool ConnectionFinder::find(const AutomatonCuts& cuts, std::span<const MiddleLayer> middles,
                            std::span<const LayerPair> pairs, std::span<const Ring> rings, const Use& use) {
  Search search{cuts, use, {middles, pairs, rings}};
  if (search.combinations.exceed(cuts.maxCombinations)) return false;
  const auto connect = [&](const MiddleLayer& layer) {
    neighbours_.fill(cuts, layer, pairs, rings);
    return connectLayer(search, rings[layer.layer], layer.maxKink);
  };
  if (std::ranges::all_of(middles, connect)) return true;
  if (search.connections > cuts.maxConnections) return false;
  search.countsDoublets = true;
  search.hitsCounted = 0;
  search.combinations = {middles, pairs, rings};
  return std::ranges::all_of(middles, connect);
}

}  // namespace penstock::tracking
