#include "Plugins/Tracking/Automaton/Cpu/Suspects.h"

#include <cstring>
#include <utility>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {
namespace {

using Steps = SuspectFinder::Steps;
using Tile = SuspectFinder::Tile;

constexpr std::uint32_t tileLanes = 8;
constexpr std::uint32_t matchBits = 32;
constexpr std::size_t tilesInCache = 256;

// It loads each hit as one double. A hub runs on into the places of the next, which comes after it.
PENSTOCK_VECTORISED void takeSteps(const HitRz* neighbours, const Partners& partners, HitRz* __restrict steps) {
  using FourHits [[gnu::vector_size(4 * sizeof(HitRz))]] = double;
  using Coordinates [[gnu::vector_size(sizeof(FourHits))]] = float;
  const auto at = [&, list = partners.list()](std::size_t index) {
    return std::bit_cast<double>(neighbours[list[index]]);
  };
  std::size_t number = 0;
  for (const Hub hub : partners.hubs()) {
    const auto middle = std::bit_cast<double>(partners.middle(number++).rz);
    const auto from = reinterpret_cast<Coordinates>(FourHits{middle, middle, middle, middle});
    for (std::size_t first = hub.firstOuter; first < hub.end; first += 8) {
      for (const std::size_t index : {first, first + 4}) {
        const FourHits to{at(index), at(index + 1), at(index + 2), at(index + 3)};
        const Coordinates four = reinterpret_cast<Coordinates>(to) - from;
        std::memcpy(steps + index, &four, sizeof four);
      }
    }
  }
}

// isStraight limits the area between two doublets to the greatest kink, times the distance of their ends, times the
// difference of those in r. With the sum of their lengths for that distance, and divided by both their steps in r,
// that is a limit on the difference of their slopes. It is wider than either test's rounding, and NaN passes it.
PENSTOCK_VECTORISED void measureSteps(float greatestKink, float mostZ, std::size_t count, Steps& steps) {
  constexpr float rounding = 2e-6F;
  const float playForEachCm = greatestKink * (1 + 50 * rounding) + rounding;
  const float leastPlay = rounding * (1 + mostZ);
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t index = 0; index < inWholeBlocks(count); ++index) {
    const float z = steps.rz[index].z;
    const float r = steps.rz[index].r;
    const float perR = 1 / r;
    steps.slopes[index] = z * perR;
    steps.perR[index] = fabsf(perR) + rounding * perR * perR;
    steps.plays[index] = playForEachCm * sqrtf(z * z + r * r) + leastPlay;
  }
}

// Fills in the matches, lists the words that have any, and returns their number.
PENSTOCK_VECTORISED std::uint32_t matchTiles(std::span<const Tile> tiles, const Steps& steps,
                                             std::uint32_t* __restrict matches, std::uint32_t* __restrict matched) {
  const float* const slopes = steps.slopes.data();
  const float* const perR = steps.perR.data();
  const float* const plays = steps.plays.data();
  std::uint32_t end = 0;
  for (const Tile tile : tiles) {
    std::uint32_t words[tileLanes] = {};
    for (std::size_t outer = tile.firstOuter; outer < std::size_t{tile.firstOuter} + tile.outers; ++outer) {
#pragma GCC unroll 2
      for (std::size_t lane = 0; lane < tileLanes; ++lane) {
        const std::size_t inner = tile.firstInner + lane;
        const float most = (plays[inner] + plays[outer]) * (perR[inner] + perR[outer]);
        words[lane] = 2 * words[lane] - (fabsf(slopes[inner] - slopes[outer]) > most ? 0 : ~0U);
      }
    }
    const auto count = static_cast<std::int32_t>(tile.endInner - tile.firstInner);
    std::uint32_t* const own = matches + end;
#pragma GCC unroll 2
    for (std::int32_t lane = 0; lane < std::int32_t{tileLanes}; ++lane) own[lane] = lane < count ? words[lane] : 0;
    end += tileLanes;
  }
  return listPassing(
      end, [&](std::size_t word) { return matches[word] != 0; }, matched);
}

}  // namespace

// Each round takes one bit from every word that has any left, so that no loop depends on how many a word has.
std::span<const Suspect> SuspectFinder::listSuspects(const Neighbours& neighbours, const Partners& partners,
                                                     std::span<const Tile> tiles) {
  makeRoom(tiles.size() * tileLanes, matches_, matched_);
  std::size_t left = matchTiles(tiles, steps_, matches_.data(), matched_.data());
  std::size_t count = 0;
  while (left > 0) {
    makeRoom(count + left, suspects_);
    for (const std::uint32_t word : std::span(matched_.data(), std::exchange(left, 0))) {
      const Tile& tile = tiles[word / tileLanes];
      const std::uint32_t bits = matches_[word];
      const Suspect suspect{&partners.middle(tile.hub), partners.list()[tile.firstInner + word % tileLanes],
                            partners.list()[tile.firstOuter + tile.outers - 1 - std::countr_zero(bits)]};
      suspects_[count++] = suspect;
      __builtin_prefetch(neighbours.hit[suspect.first]);
      __builtin_prefetch(neighbours.hit[suspect.last]);
      matches_[word] = bits & (bits - 1);
      matched_[left] = word;
      left += (bits & (bits - 1)) != 0 ? 1 : 0;
    }
  }
  return {suspects_.data(), count};
}

bool SuspectFinder::find(float greatestKink, float mostZ, const Neighbours& neighbours, const Partners& partners,
                         const Use& use) {
  const std::uint32_t listed = partners.hubs().back().end;
  makeRoom(listed, steps_.rz, steps_.slopes, steps_.perR, steps_.plays);
  takeSteps(neighbours.rz.data(), partners, steps_.rz.data());
  measureSteps(greatestKink, mostZ, listed, steps_);

  makeRoom(tilesInCache + listed / tileLanes, tiles_);
  std::size_t count = 0;
  const auto handOver = [&] {
    return use(listSuspects(neighbours, partners, {tiles_.data(), std::exchange(count, 0)}));
  };
  std::uint16_t number = 0;
  for (const Hub hub : partners.hubs()) {
    for (std::uint32_t outer = hub.firstOuter; outer < hub.firstInner; outer += matchBits) {
      const auto outers = static_cast<std::uint16_t>(std::min(hub.firstInner - outer, matchBits));
      for (std::uint32_t inner = hub.firstInner; inner < hub.end; inner += tileLanes) {
        tiles_[count++] = {inner, hub.end, outer, outers, number};
      }
      if (count > tilesInCache && !handOver()) return false;
    }
    ++number;
  }
  return handOver();
}

}  // namespace penstock::tracking
