#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "Framework/Vectorised.h"
#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking::ntuplets {
namespace {

using Mention = DoubletGraph::Mention;

// All of the key that follows the origin.
std::int32_t tailOf(const Mention& mention) { return static_cast<std::int32_t>(mention.key.bits); }

// Lists the mentions in the order of their inner hits, and then of their tails. Each finds its place by counting the
// lesser tails at its hit and the equal ones before it, which takes no branch; those at a crowded hit are sorted.
PENSTOCK_VECTORISED void orderWithinHits(const Groups<Mention>& byInnerHit, std::int32_t* __restrict tails,
                                         std::uint32_t* __restrict order) {
  constexpr std::int32_t lanes = 8;
  constexpr std::int32_t crowded = 256;
  const std::span<const Mention> mentions = byInnerHit.items();
  std::ranges::transform(mentions, tails, tailOf);
  for (std::uint32_t index = 0; index < mentions.size(); ++index) {
    const std::uint32_t first = byInnerHit.start(mentions[index].key.inner());
    const auto count = static_cast<std::int32_t>(byInnerHit.start(mentions[index].key.inner() + 1) - first);
    if (count > crowded) {
      std::iota(order + first, order + first + count, first);
      std::ranges::sort(order + first, order + first + count, {}, [&](std::uint32_t one) { return tails[one]; });
      index += count - 1;
      continue;
    }
    std::uint32_t place = first;
    const std::int32_t own = tails[index];
    const std::int32_t* others = tails + first;
    auto earlier = static_cast<std::int32_t>(index - first);
    for (std::int32_t left = count; left > 0; left -= lanes, earlier -= lanes, others += lanes) {
#pragma GCC unroll 2
      for (std::int32_t lane = 0; lane < lanes; ++lane)
        place += (others[lane] - (lane < earlier ? 1 : 0) < own) & (lane < left);
    }
    order[place] = index;
  }
}

}  // namespace

bool DoubletGraph::build(std::span<const ConnectedKeys> connections, std::size_t hits, std::uint32_t maxPerHit) {
  reaching_.assign(hits, 0);
  for (const auto [inner, outer] : connections) ++reaching_[inner.outer()], ++reaching_[outer.outer()];
  if (hits > 0 && std::ranges::max(reaching_) > maxPerHit) return false;

  // In order, which is quicker than as they are scattered there.
  const std::span<const Mention> old = byInnerHit_.items();
  for (std::size_t index = 0; index < old.size(); index += 64 / sizeof(Mention)) __builtin_prefetch(&old[index], 1);
  byInnerHit_.fill(hits, [&](const auto& add) {
    for (std::uint32_t connection = 0; connection < connections.size(); ++connection) {
      const auto [inner, outer] = connections[connection];
      add(inner.inner(), Mention{inner, connection, 0});
      add(outer.inner(), Mention{outer, connection, 1});
    }
  });
  const std::span<const Mention> mentions = byInnerHit_.items();
  makeRoom(mentions.size(), tails_, order_, keys_, ends_, edges_);
  orderWithinHits(byInnerHit_, tails_.data(), order_.data());
  byPair_.fill(mostLayerPairs, [&](const auto& add) {
    for (const std::uint32_t index : std::span(order_).first(mentions.size()))
      add(mentions[index].key.pair(), mentions[index]);
  });

  std::uint32_t count = 0;
  std::size_t edge = 0;
  std::uint64_t previous = ~std::uint64_t{0};  // no key has all bits
  for (const Mention& mention : byPair_.items()) {
    count += std::exchange(previous, mention.key.bits) != mention.key.bits ? 1 : 0;
    keys_[count - 1] = mention.key;
    ends_[2 * std::size_t{mention.connection} + mention.end] = count - 1;
    edges_[edge] = {mention.connection, count - 1};
    edge += mention.end;
  }
  doubletCount_ = count;
  edgeCount_ = edge;
  for (Edge& listed : std::span(edges_).first(edge)) listed.inner = ends_[2 * std::size_t{listed.inner}];
  return true;
}

}  // namespace penstock::tracking::ntuplets
