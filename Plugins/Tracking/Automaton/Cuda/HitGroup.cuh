#pragma once

// An index in z / r for 64 hits that follow one another in a ring. Two loads tell which of them may lie in a range.

#include "Plugins/Tracking/Automaton/Criteria.h"
#include "Plugins/Tracking/Automaton/Cuda/Rough.h"
#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking {

// The hits with |z / r - slope - offset / r| <= width, which may be infinite.
struct LineBand {
  float slope;
  float offset;
  float width;
};

// The hits with |z / r - slope| <= width - narrowing / r.
struct Fan {
  float slope;
  float width;
  float narrowing;
};

struct HitGroup {
  static constexpr std::uint32_t size = 2 * warpLanes;
  static constexpr std::uint32_t bins = 6 * warpLanes;
  static constexpr std::uint32_t lastBin = bins - 2;

  // A bit for each hit.
  struct alignas(8) Hits {
    std::uint32_t early;
    std::uint32_t late;

    // The 64 from `position` on, which counts from the start of any group up to this one.
    __device__ Hits from(std::uint32_t position, Hits ofNextGroup) const {
      const bool isLate = (position & warpLanes) != 0;
      const std::uint32_t middle = isLate ? ofNextGroup.early : late;
      return {__funnelshift_r(isLate ? late : early, middle, position),
              __funnelshift_r(middle, isLate ? ofNextGroup.late : ofNextGroup.early, position)};
    }
  };

  // A hit's position is z / r * scale + start, from 0 to 1. Its scale / r is within `halfRange` of `centre`.
  // The frames lie apart, since a warp's loads of them would otherwise all be from the same banks of the cache.
  struct alignas(16) Frame {
    float scale;
    float start;
    float centre;
    float halfRange;
  };

  alignas(16) Hits hitsBelow[bins];

  // The whole warp calls it, for the first `count` hits. Each lane has an early and a late one, and past that count,
  // copies of others.
  __device__ void build(Frame& frame, std::uint32_t count, HitRz early, HitRz late) {
    const float perR[2] = {roughInverse(early.r), roughInverse(late.r)};
    const float ratios[2] = {early.z * perR[0], late.z * perR[1]};
    const auto [least, most] = rangeOverLanes(ratios);
    const auto [leastPerR, mostPerR] = rangeOverLanes(perR);
    // The bins at both ends stay empty, for the bands that miss the group. Without a scale, all hits share one.
    const float scale = (lastBin - 2.F) / lastBin * roughInverse(fmaxf(most - least, 1e-3F * (1 + fabsf(least))));
    const Frame own = __all_sync(allLanes, (early.r > shortestLength) & (late.r > shortestLength))
                          ? Frame{scale, fmaf(-least, scale, 1.F / lastBin), 0.5F * scale * (mostPerR + leastPerR),
                                  0.5F * scale * (mostPerR - leastPerR)}
                          : Frame{};
    if (laneNumber() == 0) storeWhole(frame, own);

    const LaneBins ofEarly(laneNumber() < count, binOf(fmaf(ratios[0], own.scale, own.start)));
    const LaneBins ofLate(laneNumber() + warpLanes < count, binOf(fmaf(ratios[1], own.scale, own.start)));
    for (std::uint32_t first = 0; first < bins; first += LaneBins::inStep) {
      const uint2 early = ofEarly.belowOwnTwo(first);
      const uint2 late = ofLate.belowOwnTwo(first);
      storeWhole(reinterpret_cast<uint4*>(hitsBelow + first)[laneNumber()], {early.x, late.x, early.y, late.y});
    }
  }

  // Without `isWanted` these skip their two scattered loads, and the answer means nothing.
  __device__ Hits hitsIn(bool isWanted, const Frame& own, const LineBand& band) const {
    return hitsAround(isWanted, fmaf(band.offset, own.centre, fmaf(band.slope, own.scale, own.start)),
                      fmaf(fabsf(band.offset), own.halfRange, fmaf(band.width, own.scale, searchRounding)));
  }

  __device__ Hits hitsIn(bool isWanted, const Frame& own, const Fan& fan) const {
    return hitsAround(isWanted, fmaf(fan.slope, own.scale, own.start),
                      fmaf(fan.narrowing, own.halfRange - own.centre, fmaf(fan.width, own.scale, searchRounding)));
  }

 private:
  // NaN gives 0. The product is so small that its bits are a whole number, which is quicker than a conversion.
  __device__ static std::uint32_t binOf(float position) {
    return __float_as_uint(__saturatef(position) * __uint_as_float(lastBin));
  }

  // The bins of a hit for each lane. The whole warp calls each function, and a lane speaks for two bins of each step.
  class LaneBins {
   public:
    static constexpr std::uint32_t inStep = 2 * warpLanes;

    // A lane compares all the bins' places in their steps with its own at once, from the highest bit down.
    __device__ LaneBins(bool exists, std::uint32_t bin) : bin_(exists ? bin : bins) {
      std::uint32_t equal = allLanes;
      for (std::uint32_t bit = warpLanes / 2; bit > 0; bit /= 2) {
        const std::uint32_t ones = __ballot_sync(allLanes, (bin & 2 * bit) != 0);
        const std::uint32_t wanted = (laneNumber() & bit) != 0 ? allLanes : 0;
        belowEven_ |= equal & ~ones & wanted;
        equal &= ~(ones ^ wanted);
      }
      belowOdd_ = belowEven_ | (equal & __ballot_sync(allLanes, bin % 2 == 0));
    }

    // For the step that starts with bin `first`.
    __device__ uint2 belowOwnTwo(std::uint32_t first) const {
      const std::uint32_t before = __ballot_sync(allLanes, bin_ < first);
      const std::uint32_t upToEnd = __ballot_sync(allLanes, bin_ < first + inStep);
      return {before | (upToEnd & belowEven_), before | (upToEnd & belowOdd_)};
    }

   private:
    std::uint32_t bin_;
    std::uint32_t belowEven_ = 0;
    std::uint32_t belowOdd_;
  };

  __device__ Hits hitsAround(bool isWanted, float position, float reach) const {
    const std::uint32_t upperBin = binOf(position + reach);
    const std::uint32_t lowerBin = binOf(position - reach);
    Hits upper{upperBin, __float_as_uint(position)};
    Hits lower{lowerBin, __float_as_uint(reach)};
    // Plain C++ takes more instructions, to give the skipped loads a value.
    asm("{ .reg .pred wanted; setp.ne.u32 wanted, %6, 0;"
        "  @wanted ld.global.nc.v2.u32 {%0, %1}, [%4 + 8]; @wanted ld.global.nc.v2.u32 {%2, %3}, [%5]; }"
        : "+r"(upper.early), "+r"(upper.late), "+r"(lower.early), "+r"(lower.late)
        : "l"(hitsBelow + upperBin), "l"(hitsBelow + lowerBin), "r"(std::uint32_t{isWanted}));
    return {upper.early & ~lower.early, upper.late & ~lower.late};
  }

  // It passes over NaN.
  __device__ static float2 rangeOverLanes(const float (&values)[2]) {
    float2 range{fminf(values[0], values[1]), fmaxf(values[0], values[1])};
    for (unsigned distance = warpLanes / 2; distance > 0; distance /= 2) {
      range = {fminf(range.x, __shfl_xor_sync(allLanes, range.x, distance)),
               fmaxf(range.y, __shfl_xor_sync(allLanes, range.y, distance))};
    }
    return range;
  }
};

}  // namespace penstock::tracking
