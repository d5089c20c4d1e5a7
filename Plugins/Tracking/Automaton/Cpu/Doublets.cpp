#include "Plugins/Tracking/Automaton/Cpu/Doublets.h"

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

template <bool barrelToDisk>
bool isDoublet(const AutomatonCuts& cuts, const LayerPair& pair, const DoubletEnd& inner, const DoubletEnd& outer) {
  const bool sized = barrelToDisk ? sizeFitsSlope(cuts, pair, inner, outer) : sizesAgree(pair, inner, outer);
  const bool pointing = pointsAtBeamSpot(cuts.maxZ0, pair.maxDeltaR, inner.at, outer.at);
  const bool stiff = bendsLittle(cuts, pair, inner, outer);
  return sized & pointing & stiff;  // && would branch
}

template <bool inwards, bool barrelToDisk>
void search(const AutomatonCuts& cuts, const Link& link, const DoubletEnd& hit, Partners& partners) {
  const Ring& ring = *link.other;
  const auto test = [&ring, cuts, pair = link.pair, hit](std::size_t place) {
    return inwards ? isDoublet<barrelToDisk>(cuts, pair, ring[place], hit)
                   : isDoublet<barrelToDisk>(cuts, pair, hit, ring[place]);
  };
  std::uint32_t end = partners.count;
  for (const Ring::Run run : ring.window(hit.phi, link.pair.maxDeltaPhi)) {
    end += listPassing(run.begin, run.end, test, &partners.place[end]);
  }
  for (std::uint32_t index = partners.count; index < end; ++index) {
    const HitRz at = ring[partners.place[index]].at;
    partners.z[index] = at.z;
    partners.r[index] = at.r;
    partners.link[index] = &link;
  }
  partners.count = end;
}

template <bool inwards>
void searchLinks(const AutomatonCuts& cuts, std::span<const Link> links, const DoubletEnd& hit, Partners& partners) {
  partners.count = 0;
  for (const Link& link : links) {
    if (!inwards && !mayBeInner(link.pair, hit)) continue;
    if (link.pair.barrelToDisk) {
      search<inwards, true>(cuts, link, hit, partners);
    } else {
      search<inwards, false>(cuts, link, hit, partners);
    }
  }
}

}  // namespace

void Partners::makeRoom(std::size_t hits) {
  const std::size_t room = hits + testBlock;
  if (place.size() >= room) return;
  z.resize(room);
  r.resize(room);
  place.resize(room);
  link.resize(room);
}

PENSTOCK_VECTORISED void findInnerPartners(const AutomatonCuts& cuts, std::span<const Link> links,
                                           const DoubletEnd& outer, Partners& partners) {
  searchLinks<true>(cuts, links, outer, partners);
}

PENSTOCK_VECTORISED void findOuterPartners(const AutomatonCuts& cuts, std::span<const Link> links,
                                           const DoubletEnd& inner, Partners& partners) {
  searchLinks<false>(cuts, links, inner, partners);
}

}  // namespace penstock::tracking
