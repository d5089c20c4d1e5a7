#pragma once

// A quick test that every doublet passes, and few other pairs of hits.
//
// Each cut on a doublet can be written as f(inner) <= f(outer), or be widened to that. So each hit gets a 16-bit number
// for each cut, its reach: f as an outer hit, and -f as an inner one. Two hits pass if no sum of their reaches is
// negative. Only the size of a cluster against the slope, from the barrel to a disk, has no such form.

#include <array>

#include "Plugins/Tracking/Automaton/Criteria.h"

namespace penstock::tracking {

inline constexpr std::size_t reachCount = 7;
using Reaches = std::array<std::int32_t, reachCount>;

enum class End : std::int8_t { Inner = -1, Outer = 1 };

// What both hits must agree on.
struct ReachRule {
  static constexpr float most = 16383;  // so that a sum fits

  float maxZ0;
  float phiPerCm;        // the most by which phi may differ for each cm in r
  std::int32_t phiMask;  // 0 if that has no useful bound

  // For hits up to those radii.
  static ReachRule of(const AutomatonCuts& cuts, float mostMiddleR, float mostR) {
    const float rate = 1.00001F / (radiansPerUnit * std::sqrt(cuts.leastDiameterSquared - mostMiddleR * mostR));
    return rate * mostR < most - 2 ? ReachRule{cuts.maxZ0, rate, ~0} : ReachRule{cuts.maxZ0, 0, 0};
  }

  // One of the two hits has the pair's allowances, and the other zeros.
  Reaches reachesOf(const DoubletEnd& hit, End end, float maxDeltaR, float sizeTolerance) const {
    constexpr float rounding = 1e-6F;  // more than that of the cuts and of these formulas
    constexpr float unitsPerSlope = 256;
    constexpr float unitsPerCm = 16;
    const auto sign = static_cast<float>(end);
    const auto [z, r] = hit.at;
    const std::int32_t turn = whole(sign * phiPerCm * r + most * rounding);
    const std::int32_t phi = (end == End::Outer ? hit.phi : -hit.phi) & phiMask;
    const float play = rounding * (fabsf(z) + maxZ0 + 1);
    const float perR = r > 1e-10F ? unitsPerSlope / r : NAN;
    const float size = hit.size > 0 ? sign * hit.size : NAN;
    return {turn - phi,
            turn + phi,  // these wrap round, as phi does
            whole((play + sign * (z - maxZ0)) * perR),
            whole((play - sign * (z + maxZ0)) * perR),
            whole((maxDeltaR + (rounding - sign) * r) * unitsPerCm),
            whole(sizeTolerance + size),
            whole(sizeTolerance - size)};
  }

 private:
  // It keeps order and treats both signs alike, so a sum that was not negative stays so. NaN reaches everything.
  static std::int32_t whole(float reach) {
    const float capped = reach < most ? reach : most;
    return static_cast<std::int32_t>(capped > -most ? capped : -most);
  }
};

}  // namespace penstock::tracking
