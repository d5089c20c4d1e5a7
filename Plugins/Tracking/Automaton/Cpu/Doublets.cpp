#include "Plugins/Tracking/Automaton/Cpu/Doublets.h"

#include <limits>
#include <numeric>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

constexpr std::uint32_t unitsPerTurn = 0x10000;
constexpr std::uint32_t unitsPerPhiBin = unitsPerTurn / phiBins;
static_assert(MiddleLayer::mostPairs <= 256, "a link's number is a byte");

PENSTOCK_VECTORISED std::uint32_t listPossibleInner(const Ring& ring, const LayerPair pair, std::uint32_t* places) {
  return listPassing(
      0, ring.size(), [&](std::size_t place) { return mayBeInner(pair, ring[place]); }, places);
}

// Where two sizes are compared, one that was not measured becomes NaN, which is never too far from another.
float sizeFor(const LayerPair& pair, float size) {
  return size > 0 || pair.barrelToDisk ? size : std::numeric_limits<float>::quiet_NaN();
}

PENSTOCK_VECTORISED void appendEntries(const Ring& ring, std::span<const std::uint32_t> places, std::size_t link,
                                       std::uint32_t turn, Neighbours& neighbours) {
  const LayerPair pair = neighbours.links[link].pair;
  const std::size_t first = neighbours.size;
  std::fill_n(&neighbours.link[first], places.size(), link);
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t index = 0; index < places.size(); ++index) {
    const DoubletEnd end = ring[places[index]];
    neighbours.z[first + index] = end.at.z;
    neighbours.r[first + index] = end.at.r;
    neighbours.phi[first + index] = static_cast<float>(static_cast<int>(end.phi % unitsPerTurn + turn * unitsPerTurn));
    neighbours.sizes[first + index] = sizeFor(pair, end.size);
  }
  for (std::size_t index = 0; index < places.size(); ++index) neighbours.hit[first + index] = &ring.hit(places[index]);
  neighbours.size += static_cast<std::uint32_t>(places.size());
}

void appendStretch(const Ring& ring, std::span<const std::uint32_t> places, std::size_t link, Neighbours& neighbours) {
  auto& starts = neighbours.links[link].binStarts;
  std::fill_n(starts.begin(), phiBins + 1, 0);
  starts[0] = neighbours.size;
  for (const std::uint32_t place : places) ++starts[phiBinOf(ring[place].phi) + 1];
  std::partial_sum(starts.begin(), starts.begin() + phiBins + 1, starts.begin());
  const std::uint32_t binsAgain = phiBinOf(2 * neighbours.links[link].pair.maxDeltaPhi) + 1;
  for (std::uint32_t bin = 1; bin <= binsAgain; ++bin) starts[phiBins + bin] = starts[bin] + places.size();
  makeRoom(starts[phiBins + binsAgain], neighbours.z, neighbours.r, neighbours.phi, neighbours.sizes, neighbours.hit,
           neighbours.link);
  appendEntries(ring, places, link, 0, neighbours);
  appendEntries(ring, places.first(starts[binsAgain] - starts[0]), link, 1, neighbours);
}

// A DoubletEnd with a phi and a size as the neighbours have them.
struct PreparedEnd {
  HitRz at;
  float phi;
  float size;
};

// This is bendsLittle and sizesAgree with the same arithmetic, less what the preparation has made needless.
template <bool barrelToDisk>
bool isDoublet(const AutomatonCuts& cuts, const LayerPair& pair, const PreparedEnd& inner, const PreparedEnd& outer) {
  constexpr float radiansPerUnit = 9.58738019e-5F;
  const bool sized = barrelToDisk ? sizeFitsSlope(cuts, pair, {inner.at, 0, inner.size}, {outer.at, 0, outer.size})
                                  : !(fabsf(outer.size - inner.size) > pair.sizeTolerance);
  const bool pointing = pointsAtBeamSpot(cuts.maxZ0, pair.maxDeltaR, inner.at, outer.at);
  const float deltaPhi = outer.phi - inner.phi;
  const float angle = deltaPhi * radiansPerUnit;
  const float deltaR = outer.at.r - inner.at.r;
  const bool stiff = (fabsf(deltaPhi) <= static_cast<float>(pair.maxDeltaPhi)) & (deltaR >= 0) &
                     (angle * angle * (cuts.leastDiameterSquared - inner.at.r * outer.at.r) <= deltaR * deltaR);
  return sized & pointing & stiff;  // && would branch
}

template <bool inwards>
std::uint32_t findPartners(const AutomatonCuts cuts, const Neighbours& neighbours, const DoubletEnd middle,
                           std::uint32_t* partners) {
  const auto otherAt = [z = neighbours.z.data(), r = neighbours.r.data(), phi = neighbours.phi.data(),
                        sizes = neighbours.sizes.data()](std::size_t entry) {
    return PreparedEnd{{z[entry], r[entry]}, phi[entry], sizes[entry]};
  };
  const std::span links = neighbours.links;
  std::uint32_t count = 0;
  for (const auto& link : inwards ? links.first(neighbours.inwardLinks) : links.subspan(neighbours.inwardLinks)) {
    const LayerPair pair = link.pair;
    if (!inwards && !mayBeInner(pair, middle)) continue;
    const std::uint32_t leastPhi = static_cast<std::uint16_t>(middle.phi - pair.maxDeltaPhi);
    const std::uint32_t begin = link.binStarts[leastPhi / unitsPerPhiBin];
    const std::uint32_t end = link.binStarts[(leastPhi + 2 * pair.maxDeltaPhi) / unitsPerPhiBin + 1];
    const PreparedEnd own{middle.at, static_cast<float>(static_cast<int>(leastPhi) + pair.maxDeltaPhi),
                          sizeFor(pair, middle.size)};
    const auto search = [&](auto barrelToDisk) {
      const auto test = [&](std::size_t entry) {
        return inwards ? isDoublet<barrelToDisk>(cuts, pair, otherAt(entry), own)
                       : isDoublet<barrelToDisk>(cuts, pair, own, otherAt(entry));
      };
      return listPassing(begin, end, test, partners + count);
    };
    count += pair.barrelToDisk ? search(std::true_type()) : search(std::false_type());
  }
  return count;
}

}  // namespace

void Neighbours::fill(const MiddleLayer& middle, std::span<const LayerPair> pairs, std::span<const Ring> rings) {
  links.resize(middle.end - middle.firstInward);
  inwardLinks = middle.firstOutward - middle.firstInward;
  size = 0;
  for (std::size_t number = 0; number < links.size(); ++number) {
    const LayerPair& pair = links[number].pair = pairs[middle.firstInward + number];
    const Ring& ring = rings[number < inwardLinks ? pair.inner : pair.outer];
    makeRoom(ring.size(), places);
    std::uint32_t count = ring.size();
    if (number < inwardLinks) {
      count = listPossibleInner(ring, pair, places.data());
    } else {
      std::iota(places.begin(), places.begin() + count, 0);
    }
    appendStretch(ring, {places.data(), count}, number, *this);
  }
}

PENSTOCK_VECTORISED std::uint32_t findInnerPartners(const AutomatonCuts& cuts, const Neighbours& neighbours,
                                                    const DoubletEnd& middle, std::uint32_t* partners) {
  return findPartners<true>(cuts, neighbours, middle, partners);
}

PENSTOCK_VECTORISED std::uint32_t findOuterPartners(const AutomatonCuts& cuts, const Neighbours& neighbours,
                                                    const DoubletEnd& middle, std::uint32_t* partners) {
  return findPartners<false>(cuts, neighbours, middle, partners);
}

}  // namespace penstock::tracking
