#include "Plugins/Tracking/Ntuplets/Cpu/Ntuplets.h"

#include <algorithm>
#include <utility>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking::ntuplets {

// Stops early once there are more than `mostNtuplets`.
template <class... Earlier>
void NtupletFinder::extend(std::uint32_t minHits, std::size_t mostNtuplets, std::uint32_t last, Earlier... earlier) {
  constexpr std::uint32_t hits = sizeof...(earlier) + 2;
  if constexpr (hits < mostTrackHits) {
    const std::span<const std::uint32_t> onward = outward_[last];
    for (const std::uint32_t next : onward) {
      if (ntuplets_.size() > mostNtuplets) return;
      extend(minHits, mostNtuplets, next, earlier..., last);
    }
    if (!onward.empty()) return;
  }
  if (hits < minHits) return;
  Ntuplet& ntuplet = ntuplets_.emplace_back();
  ntuplet = {{earlier...}, hits};
  std::fill(ntuplet.chain.begin() + sizeof...(earlier), ntuplet.chain.end(), last);
}

// It lists the triplets in the order in which `find` then comes to them.
void NtupletFinder::markHopeless(std::span<const std::uint32_t> starts, std::size_t edges,
                                 const HopelessTriplets& hopeless) {
  makeRoom(edges, triplets_, areHopeless_);
  std::size_t count = 0;
  for (const std::uint32_t start : starts) {
    for (const std::uint32_t next : outward_[start]) {
      triplets_[count] = {start, next};
      count += outward_[next].empty() ? 1 : 0;
    }
  }
  hopeless.mark({triplets_.data(), count}, areHopeless_.data());
}

bool NtupletFinder::find(const TrackCuts& cuts, std::span<const PairOrigin> pairs, const DoubletGraph& graph,
                         std::span<const std::uint8_t> removed, const HopelessTriplets& hopeless) {
  const std::span doublets = graph.doublets();
  const std::size_t discarded = doublets.size();
  outward_.fill(discarded + 1, [&](const auto& add) {
    for (const auto [inner, outer] : graph.edges()) {
      add(std::max<std::size_t>(inner, (removed[inner] | removed[outer]) * discarded), outer);
    }
  });
  starts_.resize(doublets.size());
  std::size_t count = 0;
  for (std::uint32_t doublet = 0; doublet < doublets.size(); ++doublet) {
    starts_[count] = doublet;
    count += static_cast<int>(!outward_[doublet].empty()) & pairs[doublets[doublet].pair()].starts;
  }

  const std::span starts(starts_.data(), count);
  const bool dropsHopeless = cuts.score.dropsHopeless && cuts.minHits == 3;
  if (dropsHopeless) markHopeless(starts, graph.edges().size(), hopeless);

  ntuplets_.clear();
  std::size_t triplet = 0;
  std::size_t beforeOrigin = 0;
  std::uint64_t previousOrigin = ~std::uint64_t{0};
  for (const std::uint32_t start : starts) {
    const std::uint32_t origin = doublets[start].origin();
    beforeOrigin = std::max(beforeOrigin, ntuplets_.size() * (std::exchange(previousOrigin, origin) != origin));
    const std::size_t mostNtuplets = std::min<std::size_t>(beforeOrigin + cuts.automaton.maxPerHit, cuts.maxTracks);
    for (const std::uint32_t next : outward_[start]) {
      const bool isDropped = dropsHopeless && outward_[next].empty() && areHopeless_[triplet++] != 0;
      if (!isDropped) extend(cuts.minHits, mostNtuplets, next, start);
      if (ntuplets_.size() > mostNtuplets) return false;
    }
  }
  return true;
}

}  // namespace penstock::tracking::ntuplets
