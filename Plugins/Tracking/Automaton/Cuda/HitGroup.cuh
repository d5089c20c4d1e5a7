#pragma once

// An index in z / r for 32 hits that follow one another in a ring. Two loads tell which of them may lie in a range.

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
  static constexpr std::uint32_t wordsPerLane = 4;
  static constexpr std::uint32_t lastBin = wordsPerLane * (warpLanes - 1) - 2;

  // A hit's position is z / r * scale + start, from 0 to 1. Its scale / r is within `halfRange` of `centre`.
  struct alignas(16) Frame {
    float scale;
    float start;
    float centre;
    float halfRange;
  } frame;
  std::uint32_t hitsBelow[lastBin + 2];  // by bin, a bit for each hit

  // The whole warp calls it, each lane with its hit. At least one exists.
  __device__ void build(bool exists, HitRz hit) {
    const float perR = roughInverse(hit.r);
    const float ratio = hit.z * perR;
    const auto [least, most] = rangeOverLanes(exists ? ratio : NAN);
    const auto [leastPerR, mostPerR] = rangeOverLanes(exists ? perR : NAN);
    // The bins at both ends stay empty, for the bands that miss the group. Without a scale, all hits share one.
    const float scale = (lastBin - 2.F) / lastBin * roughInverse(fmaxf(most - least, 1e-3F * (1 + fabsf(least))));
    const Frame own = __any_sync(allLanes, exists && !(hit.r > shortestLength))
                          ? Frame{}
                          : Frame{scale, fmaf(-least, scale, 1.F / lastBin), 0.5F * scale * (mostPerR + leastPerR),
                                  0.5F * scale * (mostPerR - leastPerR)};
    const std::uint32_t bin = binOf(fmaf(ratio, own.scale, own.start));

    // Lane n + 1 compares all the bins at once with 4 n, from the highest bit down.
    std::uint32_t equal = __ballot_sync(allLanes, exists);
    std::uint32_t below = 0;
    for (std::uint32_t bit = warpLanes / 2; bit > 0; bit /= 2) {
      const std::uint32_t ones = __ballot_sync(allLanes, (bin & wordsPerLane * bit) != 0);
      const std::uint32_t wanted = ((laneNumber() - 1) & bit) != 0 ? allLanes : 0;
      below |= equal & ~ones & wanted;
      equal &= ~(ones ^ wanted);
    }
    const std::uint32_t twos = __ballot_sync(allLanes, (bin & 2) != 0);
    const std::uint32_t odd = __ballot_sync(allLanes, (bin & 1) != 0);
    const uint4 words{below, below | (equal & ~(twos | odd)), below | (equal & ~twos), below | (equal & ~(twos & odd))};
    storeWhole(reinterpret_cast<uint4*>(this)[laneNumber()], laneNumber() == 0 ? std::bit_cast<uint4>(own) : words);
  }

  // Without `isWanted` these skip their two scattered loads, and the answer means nothing.
  __device__ std::uint32_t hitsIn(bool isWanted, const LineBand& band) const {
    const Frame own = readOnly(frame);
    return hitsAround(isWanted, fmaf(band.offset, own.centre, fmaf(band.slope, own.scale, own.start)),
                      fmaf(fabsf(band.offset), own.halfRange, fmaf(band.width, own.scale, searchRounding)));
  }

  __device__ std::uint32_t hitsIn(bool isWanted, const Fan& fan) const {
    const Frame own = readOnly(frame);
    return hitsAround(isWanted, fmaf(fan.slope, own.scale, own.start),
                      fmaf(fan.narrowing, own.halfRange - own.centre, fmaf(fan.width, own.scale, searchRounding)));
  }

 private:
  // NaN gives 0. The product is so small that its bits are a whole number, which is quicker than a conversion.
  __device__ static std::uint32_t binOf(float position) {
    return __float_as_uint(__saturatef(position) * __uint_as_float(lastBin));
  }

  __device__ std::uint32_t hitsAround(bool isWanted, float position, float reach) const {
    const auto* words = reinterpret_cast<const std::uint32_t*>(this);
    std::uint32_t upper = binOf(position + reach);
    std::uint32_t lower = binOf(position - reach);
    // As plain C++, this makes the search spill more registers.
    asm("{ .reg .pred wanted; setp.ne.u32 wanted, %4, 0;"
        "  @wanted ld.global.nc.u32 %0, [%2 + %5 + 4]; @wanted ld.global.nc.u32 %1, [%3 + %5]; }"
        : "+r"(upper), "+r"(lower)
        : "l"(words + upper), "l"(words + lower), "r"(std::uint32_t{isWanted}), "n"(sizeof(Frame)));
    return upper & ~lower;
  }

  // It passes over NaN.
  __device__ static float2 rangeOverLanes(float value) {
    float2 range{value, value};
    for (unsigned distance = warpLanes / 2; distance > 0; distance /= 2) {
      range = {fminf(range.x, __shfl_xor_sync(allLanes, range.x, distance)),
               fmaxf(range.y, __shfl_xor_sync(allLanes, range.y, distance))};
    }
    return range;
  }
};

}  // namespace penstock::tracking
