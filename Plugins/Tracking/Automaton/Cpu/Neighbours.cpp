#include "Plugins/Tracking/Automaton/Cpu/Neighbours.h"

#include <numeric>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

static_assert(MiddleLayer::mostPairs <= 256, "a link's number is a byte");

template <End end, class PlaceOf>
void appendEntries(const Ring& ring, std::size_t count, const PlaceOf& placeOf, std::size_t link,
                   Neighbours& neighbours) {
  const ReachRule rule = neighbours.rule;
  const LayerPair pair = neighbours.links[link].pair;
  const float sizeTolerance = pair.barrelToDisk ? INFINITY : pair.sizeTolerance;
  const std::size_t first = neighbours.size;
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t index = 0; index < count; ++index) {
    const DoubletEnd hit = ring[placeOf(index)];
    const Reaches reaches = rule.reachesOf(hit, end, pair.maxDeltaR, sizeTolerance);
    for (std::size_t cut = 0; cut < reachCount; ++cut) {
      neighbours.reaches[cut][first + index] = static_cast<std::uint16_t>(reaches[cut]);
    }
    neighbours.rz[first + index].z = hit.at.z;
    neighbours.rz[first + index].r = hit.at.r;
  }
  const RingHit* const hits = ring.hits();
  const RingHit** const entries = &neighbours.hit[first];
  for (std::size_t index = 0; index < count; ++index) entries[index] = hits + placeOf(index);
  std::fill_n(&neighbours.link[first], count, link);
  neighbours.size += static_cast<std::uint32_t>(count);
}

// The link's bins of the first turn are filled in.
template <End end, class PlaceOf>
void appendStretch(const Ring& ring, const PlaceOf& placeOf, std::size_t link, Neighbours& neighbours) {
  auto& starts = neighbours.links[link].binStarts;
  const std::uint32_t count = starts[phiBins] - starts[0];
  const std::uint32_t binsAgain = phiBinOf(2 * neighbours.links[link].pair.maxDeltaPhi) + 1;
  for (std::uint32_t bin = 1; bin <= binsAgain; ++bin) starts[phiBins + bin] = starts[bin] + count;
  makeRoom(starts[phiBins + binsAgain], neighbours.rz, neighbours.hit, neighbours.link);
  for (auto& column : neighbours.reaches) makeRoom(starts[phiBins + binsAgain], column);
  for (const std::uint32_t inTurn : {count, starts[binsAgain] - starts[0]}) {
    appendEntries<end>(ring, inTurn, placeOf, link, neighbours);
  }
}

PENSTOCK_VECTORISED void appendInner(const Ring& ring, std::size_t link, Neighbours& neighbours) {
  const LayerPair pair = neighbours.links[link].pair;
  makeRoom(ring.size(), neighbours.places);
  std::uint32_t* const places = neighbours.places.data();
  const auto isPossible = [&](std::size_t place) { return mayBeInner(pair, ring[place]); };
  const std::uint32_t count = listPassing(ring.size(), isPossible, places);
  auto& starts = neighbours.links[link].binStarts;
  std::fill_n(starts.begin(), phiBins + 1, 0);
  starts[0] = neighbours.size;
  for (const std::uint32_t place : std::span(places, count)) ++starts[phiBinOf(ring[place].phi) + 1];
  std::partial_sum(starts.begin(), starts.begin() + phiBins + 1, starts.begin());
  appendStretch<End::Inner>(
      ring, [places](std::size_t index) { return places[index]; }, link, neighbours);
}

PENSTOCK_VECTORISED void appendOuter(const Ring& ring, std::size_t link, Neighbours& neighbours) {
  std::ranges::transform(ring.binStarts(), neighbours.links[link].binStarts.begin(),
                         [first = neighbours.size](std::uint32_t start) { return first + start; });
  appendStretch<End::Outer>(ring, std::identity(), link, neighbours);
}

}  // namespace

void Neighbours::fill(const AutomatonCuts& cuts, const MiddleLayer& middle, std::span<const LayerPair> pairs,
                      std::span<const Ring> rings) {
  const float mostMiddleR = rings[middle.layer].farthest().r;
  float mostR = mostMiddleR;
  for (std::uint32_t index = middle.firstOutward; index < middle.end; ++index) {
    mostR = std::max(mostR, rings[pairs[index].outer].farthest().r);
  }
  rule = ReachRule::of(cuts, mostMiddleR, mostR);
  links.resize(middle.end - middle.firstInward);
  inwardLinks = middle.firstOutward - middle.firstInward;
  size = 0;
  for (std::size_t number = 0; number < links.size(); ++number) {
    const LayerPair& pair = links[number].pair = pairs[middle.firstInward + number];
    number < inwardLinks ? appendInner(rings[pair.inner], number, *this)
                         : appendOuter(rings[pair.outer], number, *this);
  }
}

}  // namespace penstock::tracking
