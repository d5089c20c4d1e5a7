#include "Plugins/Tracking/Automaton/Cpu/Partners.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace penstock::tracking {
namespace {

using Block = Partners::Block;

constexpr std::uint32_t unitsPerPhiBin = 0x10000 / phiBins;
constexpr std::uint32_t blocksInCache = 512;
constexpr std::uint32_t mostHubs = 64;
constexpr std::uint32_t blocksAtOnce = 4;
constexpr std::uint32_t entriesAtOnce = blocksAtOnce * testBlock;

// For each length of a window, its blocks if it starts at 0.
alignas(64) constexpr auto blocksOfLength = [] {
  std::array<std::array<Block, blocksAtOnce>, entriesAtOnce + 1> table{};
  for (std::uint32_t length = 0; length < table.size(); ++length) {
    for (std::uint32_t first = 0; first < length; first += testBlock) {
      table[length][first / testBlock] = {first, 0, static_cast<std::uint16_t>(lowBits(length - first))};
    }
  }
  return table;
}();

// Returns the new count. It may write a few blocks past that.
std::size_t appendWindow(const Neighbours::Link& link, std::int32_t phi, bool isWanted, std::uint32_t own,
                         Block* blocks, std::size_t count) {
  const std::uint32_t leastPhi = static_cast<std::uint16_t>(phi - link.pair.maxDeltaPhi);
  std::uint32_t first = link.binStarts[leastPhi / unitsPerPhiBin];
  const std::uint32_t end = link.binStarts[(leastPhi + 2 * link.pair.maxDeltaPhi) / unitsPerPhiBin + 1];
  const auto append = [&](std::uint32_t length) {
    using Blocks [[gnu::vector_size(sizeof blocksOfLength[0])]] = std::uint64_t;
    Blocks added;
    std::memcpy(&added, &blocksOfLength[length], sizeof added);
    added += first | std::uint64_t{own} << 8 * offsetof(Block, own);
    std::memcpy(blocks + count, &added, sizeof added);
    count += (length + testBlock - 1) / testBlock;
  };
  std::uint32_t left = (end - first) & -static_cast<std::uint32_t>(isWanted);
  for (; left > entriesAtOnce; left -= entriesAtOnce, first += entriesAtOnce) append(entriesAtOnce);
  append(left);
  return count;
}

// Gives each hub its stretch of the blocks, and returns how many hubs there are.
PENSTOCK_VECTORISED std::size_t listBlocks(const Neighbours& neighbours, const Ring& ring, std::uint32_t firstPlace,
                                           Hub* __restrict hubs, Block* __restrict blocks) {
  const std::span links = neighbours.links;
  const auto inward = links.first(neighbours.inwardLinks);
  const auto outward = links.subspan(neighbours.inwardLinks);
  const std::uint32_t most = std::min(mostHubs, ring.size() - firstPlace);
  std::size_t count = 0;
  std::uint32_t hub = 0;
  for (; hub < most && count < blocksInCache; ++hub) {
    const DoubletEnd middle = ring[firstPlace + hub];
    const auto firstOuter = static_cast<std::uint32_t>(count);
    for (const auto& link : outward) {
      count = appendWindow(link, middle.phi, mayBeInner(link.pair, middle), hub, blocks, count);
    }
    const auto firstInner = static_cast<std::uint32_t>(count);
    for (const auto& link : inward) {
      count = appendWindow(link, middle.phi, firstInner > firstOuter, reachCount * mostHubs + hub, blocks, count);
    }
    hubs[hub] = {firstOuter, firstInner, static_cast<std::uint32_t>(count)};
  }
  return hub;
}

using ReachBlock [[gnu::vector_size(testBlock * sizeof(std::uint16_t))]] = std::uint16_t;

std::uint32_t signBitsOf(const ReachBlock& block) {
#ifdef __SSE2__
  const auto low = __builtin_shufflevector(block, block, 0, 1, 2, 3, 4, 5, 6, 7);
  const auto high = __builtin_shufflevector(block, block, 8, 9, 10, 11, 12, 13, 14, 15);
  return _mm_movemask_epi8(_mm_packs_epi16(std::bit_cast<__m128i>(low), std::bit_cast<__m128i>(high)));
#else
  std::uint32_t bits = 0;
  for (std::uint32_t lane = 0; lane < testBlock; ++lane) bits |= (block[lane] >> 15U) << lane;
  return bits;
#endif
}

PENSTOCK_VECTORISED void dropOutOfReach(const Neighbours& neighbours, const Ring& ring, std::size_t firstPlace,
                                        std::size_t hubs, std::span<Block> blocks) {
  // By end, cut and hub. Each is there twice, since a load spreads 32 bits over a vector for free.
  std::uint32_t own[2 * reachCount * mostHubs];
  const auto twice = [](std::uint32_t reach) { return reach << 16 | (reach & 0xFFFF); };
  const ReachRule rule = neighbours.rule;
  for (std::size_t hub = 0; hub < inWholeBlocks(hubs); ++hub) {
    const Reaches asInner = rule.reachesOf(ring[firstPlace + hub], End::Inner, 0, 0);
    const Reaches asOuter = rule.reachesOf(ring[firstPlace + hub], End::Outer, 0, 0);
    for (std::size_t cut = 0; cut < reachCount; ++cut) {
      own[cut * mostHubs + hub] = twice(asInner[cut]);
      own[(reachCount + cut) * mostHubs + hub] = twice(asOuter[cut]);
    }
  }
  std::array<const std::uint16_t*, reachCount> columns;
  for (std::size_t cut = 0; cut < reachCount; ++cut) columns[cut] = neighbours.reaches[cut].data();
  for (Block& block : blocks) {
    using Doubled [[gnu::vector_size(sizeof(ReachBlock))]] = std::uint32_t;
    ReachBlock sums{};
    for (std::size_t cut = 0; cut < reachCount; ++cut) {
      ReachBlock others;
      std::memcpy(&others, columns[cut] + block.first, sizeof others);
      sums |= others + reinterpret_cast<ReachBlock>(Doubled{} + own[cut * mostHubs + block.own]);
    }
    block.bits &= ~signBitsOf(sums);
  }
}

PENSTOCK_VECTORISED std::uint32_t listEntries(std::span<Block> blocks, std::uint32_t* list) {
  std::size_t count = 0;
  for (Block& block : blocks) {
    const std::uint32_t first = std::exchange(block.first, count);
    count = appendSetBits(block.bits, first, list, count);
  }
  return static_cast<std::uint32_t>(count);
}

}  // namespace

void Partners::find(const Neighbours& neighbours, const Ring& ring, std::uint32_t firstPlace) {
  makeRoom(mostHubs, hubs_);
  makeRoom(blocksInCache + neighbours.size / testBlock + neighbours.links.size(), blocks_);
  makeRoom(blocks_.size() * testBlock, list_);
  middles_ = ring.hits() + firstPlace;
  hubCount_ = listBlocks(neighbours, ring, firstPlace, hubs_.data(), blocks_.data());
  const std::span blocks(blocks_.data(), hubs().back().end);
  dropOutOfReach(neighbours, ring, firstPlace, hubCount_, blocks);
  const std::uint32_t listed = blocks_[blocks.size()].first = listEntries(blocks, list_.data());
  std::fill_n(&list_[listed], testBlock, 0);
  for (Hub& hub : std::span(hubs_).first(hubCount_)) {
    hub = {blocks_[hub.firstOuter].first, blocks_[hub.firstInner].first, blocks_[hub.end].first};
  }
}

void Partners::keepDoublets(const AutomatonCuts& cuts, const Neighbours& neighbours) {
  std::uint32_t kept = 0;
  for (std::size_t number = 0; number < hubCount_; ++number) {
    const DoubletEnd own = DoubletEnd::of(middle(number));
    const auto keep = [&](std::uint32_t first, std::uint32_t count, End end) {
      for (const std::uint32_t entry : std::span(list_).subspan(first, count)) {
        const DoubletEnd other = DoubletEnd::of(*neighbours.hit[entry]);
        const LayerPair& pair = neighbours.pairOf(entry);
        if (end == End::Outer ? isDoublet(cuts, pair, own, other) : isDoublet(cuts, pair, other, own))
          list_[kept++] = entry;
      }
      return kept;
    };
    const Hub all = hubs_[number];
    hubs_[number] = {kept, keep(all.firstOuter, all.outers(), End::Outer),
                     keep(all.firstInner, all.inners(), End::Inner)};
  }
}

}  // namespace penstock::tracking
