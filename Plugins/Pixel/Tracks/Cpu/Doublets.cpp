#include "Plugins/Pixel/Tracks/Cpu/Doublets.h"

#include "Plugins/Pixel/Tracks/Cpu/Vectorised.h"

namespace penstock::pixel::tracking {
namespace {

template <bool barrelToDisk>
bool isDoublet(const DoubletCuts& cuts, const LayerPair& pair, const DoubletEnd& inner, const DoubletEnd& outer) {
  const bool sized = barrelToDisk ? sizeFitsSlope(cuts, pair, inner, outer) : sizesAgree(pair, inner, outer);
  const bool inRange = mayBeInner(pair, inner);
  const bool pointing = pointsAtBeamSpot(cuts.maxZ0, pair.maxDeltaR, inner.at, outer.at);
  const bool stiff = bendsLittle(cuts, pair, inner, outer);
  return sized & inRange & pointing & stiff;  // NOLINT(readability-implicit-bool-conversion): && would branch
}

template <bool inwards, bool barrelToDisk>
void searchPair(const DoubletCuts& cuts, const LayerPair& pair, const SortedHits& hits, const DoubletEnd& hit,
                Partners& partners) {
  std::size_t count = partners.count;
  const auto test = [&hits, cuts, pair, hit](std::size_t place) {
    return inwards ? isDoublet<barrelToDisk>(cuts, pair, hits[place], hit)
                   : isDoublet<barrelToDisk>(cuts, pair, hit, hits[place]);
  };
  const auto keep = [&](std::size_t place) {
    partners.z[count] = hits[place].at.z;
    partners.r[count] = hits[place].at.r;
    partners.place[count] = static_cast<std::uint32_t>(place);
    partners.pair[count++] = &pair;
  };
  for (const SortedHits::Run run : hits.window(inwards ? pair.inner : pair.outer, hit.phi, pair.maxDeltaPhi)) {
    forEachPassing(run.begin, run.end, test, keep);
  }
  partners.count = count;
}

template <bool inwards>
void searchPairs(const DoubletCuts& cuts, std::span<const LayerPair> pairs, const SortedHits& hits,
                 const DoubletEnd& hit, Partners& partners) {
  partners.count = 0;
  for (const LayerPair& pair : pairs) {
    if (!inwards && !mayBeInner(pair, hit)) continue;
    if (pair.barrelToDisk) {
      searchPair<inwards, true>(cuts, pair, hits, hit, partners);
    } else {
      searchPair<inwards, false>(cuts, pair, hits, hit, partners);
    }
  }
}

}  // namespace

void Partners::makeRoom(std::size_t hits) {
  if (place.size() >= hits) return;
  z.resize(hits + testBlock);
  r.resize(hits + testBlock);
  place.resize(hits);
  pair.resize(hits);
}

PENSTOCK_TRACKING_VECTORISED void findInnerPartners(const DoubletCuts& cuts, std::span<const LayerPair> pairs,
                                                    const SortedHits& hits, const DoubletEnd& outer,
                                                    Partners& partners) {
  searchPairs<true>(cuts, pairs, hits, outer, partners);
}

PENSTOCK_TRACKING_VECTORISED void findOuterPartners(const DoubletCuts& cuts, std::span<const LayerPair> pairs,
                                                    const SortedHits& hits, const DoubletEnd& inner,
                                                    Partners& partners) {
  searchPairs<false>(cuts, pairs, hits, inner, partners);
}

}  // namespace penstock::pixel::tracking
