#include "Plugins/Tracking/Ntuplets/Cpu/Ntuplets.h"

#include <algorithm>

namespace penstock::tracking::ntuplets {

// Stops early once there are more than `mostNtuplets`.
void NtupletFinder::extend(Ntuplet ntuplet, std::uint32_t minHits, std::size_t mostNtuplets) {
  const std::span<const Keyed> onward = outward_[ntuplet.doublets().back()];
  if (onward.empty() || ntuplet.hits == mostTrackHits) {
    if (ntuplet.hits >= minHits) ntuplets_.push_back(ntuplet);
    return;
  }
  ++ntuplet.hits;
  for (const Keyed& next : onward) {
    if (ntuplets_.size() > mostNtuplets) return;
    ntuplet.chain[ntuplet.hits - 2] = next.doublet;
    extend(ntuplet, minHits, mostNtuplets);
  }
}

bool NtupletFinder::find(const TrackCuts& cuts, std::span<const PairOrigin> pairs, const DoubletGraph& graph) {
  const auto& doublets = graph.doublets;
  outward_.fill(doublets.size(), [&](const auto& add) {
    for (const auto [inner, outer] : graph.edges) {
      if (!doublets[inner].removed && !doublets[outer].removed) add(inner, Keyed{doublets[outer].key.bits, outer});
    }
  });
  starts_.clear();
  for (std::uint32_t doublet = 0; doublet < doublets.size(); ++doublet) {
    const std::span<Keyed> onward = outward_[doublet];
    const DoubletKey key = doublets[doublet].key;
    if (onward.size() > 1) std::ranges::sort(onward, {}, &Keyed::key);
    if (!onward.empty() && pairs[key.pair()].starts) starts_.push_back({key.bits, doublet});
  }
  std::ranges::sort(starts_, {}, &Keyed::key);

  ntuplets_.clear();
  std::size_t mostNtuplets = 0;
  for (std::size_t start = 0; start < starts_.size(); ++start) {
    if (start == 0 || DoubletKey{starts_[start].key}.origin() != DoubletKey{starts_[start - 1].key}.origin()) {
      mostNtuplets = std::min<std::size_t>(ntuplets_.size() + cuts.automaton.maxPerHit, cuts.maxTracks);
    }
    extend({{starts_[start].doublet}, 2}, cuts.minHits, mostNtuplets);
    if (ntuplets_.size() > mostNtuplets) return false;
  }
  return true;
}

}  // namespace penstock::tracking::ntuplets
