#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"

#include <algorithm>

namespace penstock::tracking::ntuplets {

bool DoubletGraph::build(std::span<const ConnectedKeys> connections, std::size_t hits, std::uint32_t maxPerHit) {
  edges.resize(connections.size());
  mentionsByOuterHit_.fill(hits, [&](const auto& add) {
    for (std::size_t edge = 0; edge < edges.size(); ++edge) {
      const auto& [inner, outer] = connections[edge];
      add(inner.outer(), Mention{inner, &edges[edge].inner});
      add(outer.outer(), Mention{outer, &edges[edge].outer});
    }
  });
  for (std::size_t hit = 0; hit < hits; ++hit) {
    const std::span<Mention> mentions = mentionsByOuterHit_[hit];
    if (mentions.size() > maxPerHit) return false;
    if (mentions.size() > 1) std::ranges::sort(mentions, {}, [](const Mention& mention) { return mention.key.bits; });
  }
  doublets.clear();
  for (const Mention& mention : mentionsByOuterHit_.items()) {
    if (doublets.empty() || doublets.back().key.bits != mention.key.bits) doublets.push_back({mention.key});
    *mention.number = static_cast<std::uint32_t>(doublets.size() - 1);
  }
  return true;
}

}  // namespace penstock::tracking::ntuplets
