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

constexpr std::ptrdiff_t crowded = 256;  // mentions at one hit
constexpr std::ptrdiff_t marginLength = crowded + 2 * testBlock;

// Lists the mentions in the order of their inner hits, and then of their tails. Each moves on by the lesser tails after
// it at its hit, and back by the greater ones before it, which takes no branch. That leaves crowded hits in disorder.
// `hits` and `tails` have a margin on both sides.
PENSTOCK_VECTORISED void orderWithinHits(std::span<const Mention> mentions, std::int32_t* __restrict hits,
                                         std::int32_t* __restrict tails, std::uint32_t* __restrict order) {
  constexpr std::ptrdiff_t lanes = testBlock;
  const std::ptrdiff_t size = std::ssize(mentions);
  for (std::ptrdiff_t index = 0; index < size; ++index) {
    hits[index] = static_cast<std::int32_t>(mentions[index].key.inner());
    tails[index] = tailOf(mentions[index]);
  }
  // No mention shares a hit with a margin. The last lanes do, and equal tails keep them in place.
  std::fill_n(hits - marginLength, marginLength, noRow);
  std::fill_n(hits + size, marginLength, noRow);
  std::fill_n(tails - marginLength, marginLength, 0);
  std::fill_n(tails + size, marginLength, 0);
  for (std::ptrdiff_t first = 0; first < size; first += lanes) {
    const auto sharesHit = [&](std::ptrdiff_t lane, std::ptrdiff_t by) {
      return hits[first + lane + by] == hits[first + lane];
    };
    std::int32_t moves[lanes] = {};
    std::ptrdiff_t by = 1;
    for (int goesOn = 1; goesOn != 0 && by < crowded;) {
      for (const std::ptrdiff_t end = by + 4; by < end; ++by) {
#pragma GCC unroll 2
        for (std::ptrdiff_t lane = 0; lane < lanes; ++lane) {
          const std::int32_t* const own = tails + first + lane;
          moves[lane] += (sharesHit(lane, by) & (own[by] < *own)) - (sharesHit(lane, -by) & (own[-by] > *own));
        }
      }
      goesOn = 0;
#pragma GCC unroll 2
      for (std::ptrdiff_t lane = 0; lane < lanes; ++lane)
        goesOn |= int{sharesHit(lane, by)} | int{sharesHit(lane, -by)};
    }
    for (std::ptrdiff_t lane = 0; lane < lanes; ++lane) order[first + lane + moves[lane]] = first + lane;
  }
}

void sortAtCrowdedHits(const Groups<Mention>& byInnerHit, std::uint32_t* order) {
  const std::span<const Mention> mentions = byInnerHit.items();
  for (std::size_t index = 0; index < mentions.size(); index += crowded) {
    const std::uint32_t first = byInnerHit.start(mentions[index].key.inner());
    const std::uint32_t end = byInnerHit.start(mentions[index].key.inner() + 1);
    if (end - first <= crowded) continue;
    std::iota(order + first, order + end, first);
    std::ranges::sort(order + first, order + end, {}, [&](std::uint32_t one) { return tailOf(mentions[one]); });
    index = end - 1;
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
  makeRoom(mentions.size(), order_, keys_, ends_, edges_);
  makeRoom(mentions.size() + 2 * marginLength, innerHits_, tails_);
  orderWithinHits(mentions, &innerHits_[marginLength], &tails_[marginLength], order_.data());
  sortAtCrowdedHits(byInnerHit_, order_.data());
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
