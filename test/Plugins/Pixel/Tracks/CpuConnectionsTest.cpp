// The CPU's search for connections, against the plain use of the formulas that the kernels share.

#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <set>

#include "Framework/Random.h"
#include "Plugins/Tracking/Automaton/Cpu/Connections.h"

namespace penstock::tracking {
namespace {

float anyFrom(Random& random, double least, double most) { return static_cast<float>(random.uniform(least, most)); }

// Lines whose kinks are close to the limit, or to the rounding if that is zero. Some steps have no length in r.
std::array<std::vector<RingHit>, 3> kinkedLines(Random& random, float kink, float farthestZ) {
  std::array<std::vector<RingHit>, 3> layers;
  for (std::uint32_t line = 0; line < 150; ++line) {
    const float slope = anyFrom(random, -8, 8) * anyFrom(random, 0, 1);
    const float phi = anyFrom(random, -0.3, 0.3) + static_cast<float>(random.below(2)) * 3.14159F;
    HitRz at{anyFrom(random, -farthestZ, farthestZ), 0};
    for (std::vector<RingHit>& layer : layers) {
      const float step = random.below(8) == 0 ? 0 : anyFrom(random, 0.01, 6);
      at = {at.z + step * (slope + kink * anyFrom(random, -4, 4) * std::hypot(1.F, slope)), at.r + step};
      const float own = phi + anyFrom(random, -0.01, 0.01);
      layer.push_back({at,
                       {at.r * std::cos(own), at.r * std::sin(own)},
                       static_cast<std::int16_t>(static_cast<std::int32_t>(own * 10430.4F)),
                       static_cast<std::int16_t>(anyFrom(random, -10, 60)),
                       line});
    }
  }
  return layers;
}

struct ThreeLayers {
  using Rows = std::multiset<std::array<std::uint32_t, 3>>;

  AutomatonCuts cuts;
  float maxKink;
  std::array<std::vector<RingHit>, 3> layers;
  std::array<LayerPair, 2> pairs{};
  std::vector<Ring> rings{3};

  explicit ThreeLayers(std::uint64_t seed)
      : cuts{seed % 3 == 0 ? 900.F : 12.F, seed % 5 < 2 ? 100.F : 7000.F, 15, 0.9F, 10, ~0U, ~0U, ~std::uint64_t{0}},
        maxKink(std::array{0.F, 1e-6F, 0.002F, 0.3F}.at(seed % 4)) {
    Random random(seed, 0);
    layers = kinkedLines(random, maxKink, cuts.maxZ0);
    for (std::uint16_t inner = 0; inner < 2; ++inner) {
      const std::int32_t window = std::array{150, 2000, LayerPair::widestWindow}.at(random.below(3));
      const bool toDisk = random.below(4) == 0;
      pairs.at(inner) = {-cuts.maxZ0, 999, 5.5F, 4, 40, window, 5, toDisk, true, inner, std::uint16_t(inner + 1),
                         inner};
    }
    for (std::size_t layer = 0; layer < layers.size(); ++layer) rings[layer].fill(layers.at(layer));
  }

  // On the inner side of a middle hit for 0, and on its outer side for 1.
  std::vector<RingHit> doubletsOf(const RingHit& middle, std::size_t side) const {
    std::vector<RingHit> found;
    std::ranges::copy_if(layers.at(2 * side), std::back_inserter(found), [&](const RingHit& other) {
      const DoubletEnd inner = DoubletEnd::of(side == 0 ? other : middle);
      const DoubletEnd outer = DoubletEnd::of(side == 0 ? middle : other);
      return mayBeInner(pairs.at(side), inner) && isDoublet(cuts, pairs.at(side), inner, outer);
    });
    return found;
  }

  Rows byDefinition() const {
    Rows rows;
    for (const RingHit& middle : layers[1]) {
      const std::vector<RingHit> outer = doubletsOf(middle, 1);
      for (const RingHit& first : doubletsOf(middle, 0)) {
        for (const RingHit& last : outer) {
          if (isStraight(cuts.kinkPt, maxKink, first.rz, middle.rz, last.rz) &&
              circlePassesBeam(cuts.maxCurvature, pairs[0].maxBeamDistance, first.xy, middle.xy, last.xy)) {
            rows.insert({first.row, middle.row, last.row});
          }
        }
      }
    }
    return rows;
  }

  // Nothing if that is beyond a limit.
  std::optional<Rows> search() const {
    const std::array middles{MiddleLayer{1, 0, 1, 2, maxKink}};
    Rows rows;
    const bool isWithinLimits = ConnectionFinder().find(cuts, middles, pairs, rings, [&](std::span<const Triplet> all) {
      for (const Triplet& one : all) rows.insert({one.hits[0]->row, one.hits[1]->row, one.hits[2]->row});
    });
    return isWithinLimits ? std::optional(rows) : std::nullopt;
  }
};

TEST(CpuConnections, AreThoseThatPassEveryCriterion) {
  std::size_t total = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const ThreeLayers event(seed);
    const ThreeLayers::Rows expected = event.byDefinition();
    ASSERT_EQ(event.search(), expected) << "seed " << seed;
    total += expected.size();
  }
  EXPECT_GT(total, 1000);
}

TEST(CpuConnections, AreAllFoundOnceAtEachLimitAndRefusedJustPastIt) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    ThreeLayers event(seed);
    const ThreeLayers::Rows expected = event.byDefinition();
    std::size_t mostAtHit = 0;
    std::uint64_t combinations = 0;
    for (const RingHit& middle : event.layers[1]) {
      const std::size_t inner = event.doubletsOf(middle, 0).size();
      const std::size_t outer = event.doubletsOf(middle, 1).size();
      if (outer > 0) mostAtHit = std::max({mostAtHit, inner, outer});
      combinations += inner * outer + event.rings[0].hitsInWindow(middle.phi, event.pairs[0].maxDeltaPhi) +
                      event.rings[2].hitsInWindow(middle.phi, event.pairs[1].maxDeltaPhi);
    }
    const auto tryLimit = [&](auto& limit, std::uint64_t count) {
      const auto before = std::exchange(limit, count);
      EXPECT_EQ(event.search(), expected) << "seed " << seed << ", limit " << count;
      if (limit-- > 0) {
        EXPECT_FALSE(event.search()) << "seed " << seed << ", limit " << limit;
      }
      limit = before;
    };
    tryLimit(event.cuts.maxPerHit, mostAtHit);
    tryLimit(event.cuts.maxCombinations, combinations);
    tryLimit(event.cuts.maxConnections, expected.size());
  }
}

// Pairs of hits that lie within a few roundings of every cut, on any scale.
TEST(CpuConnections, HaveEveryDoubletWithinReachAndNothingFarFromOne) {
  Random random(1, 0);
  const auto anyScale = [&](double least, double most) {
    return random.below(30) == 0 ? 0 : std::pow(10.F, anyFrom(random, least, most));
  };
  const auto anySign = [&] { return random.below(2) == 0 ? 1.F : -1.F; };
  const auto nearOne = [&] { return 1 + anyFrom(random, -4e-7, 2e-7); };
  int doublets = 0;
  for (int draw = 0; draw < 500'000; ++draw) {
    const AutomatonCuts cuts{anyScale(-2, 3), anyScale(0, 9), 15, 0, 0, 0, 0, 0};
    LayerPair pair{};
    pair.maxDeltaR = anyScale(-3, 2.5);
    pair.sizeTolerance = anyFrom(random, 0, 40);
    pair.maxDeltaPhi = LayerPair::widestWindow;
    const float r = anyScale(draw % 10 == 0 ? -14 : -1, 2.5);
    const float outerR = r + pair.maxDeltaR * nearOne();
    const float z0 = anySign() * cuts.maxZ0 * nearOne();
    const float slope = random.below(4) == 0 ? 0 : anySign() * anyScale(-3, 2);
    const float turn = (outerR - r) / std::sqrt(cuts.leastDiameterSquared - r * outerR) / radiansPerUnit;
    const auto phi = static_cast<std::int16_t>(random.below(0x10000));
    const auto deltaPhi = static_cast<std::int32_t>(anySign() * (turn < 16384 ? turn : 16384));
    const float size = std::round(anyFrom(random, -50, 1000));
    const DoubletEnd inner{{z0 + slope * r, r}, phi, size};
    const DoubletEnd outer{{z0 + slope * outerR, outerR},
                           static_cast<std::int16_t>(phi + deltaPhi),
                           size + anySign() * std::floor(pair.sizeTolerance)};
    if (!isDoublet(cuts, pair, inner, outer)) continue;
    ++doublets;

    const ReachRule rule = ReachRule::of(cuts, r, outerR);
    const auto isWithinReach = [&](const DoubletEnd& other, End allowed) {
      const auto reachesOf = [&](const DoubletEnd& hit, End end) {
        return end == allowed ? rule.reachesOf(hit, end, pair.maxDeltaR, pair.sizeTolerance)
                              : rule.reachesOf(hit, end, 0, 0);
      };
      return std::ranges::equal(
          reachesOf(inner, End::Inner), reachesOf(other, End::Outer),
          [](std::int32_t one, std::int32_t two) { return static_cast<std::int16_t>(one + two) >= 0; });
    };
    ASSERT_TRUE(isWithinReach(outer, End::Inner) && isWithinReach(outer, End::Outer)) << "draw " << draw;
    ASSERT_FALSE(isWithinReach({{outer.at.z, outerR + 1}, outer.phi, outer.size}, End::Outer)) << "draw " << draw;
  }
  EXPECT_GT(doublets, 50'000);
}

}  // namespace
}  // namespace penstock::tracking
