#pragma once

#include "Plugins/Tracking/Vertices/Formulas.h"
#include "Plugins/Tracking/Warp.cuh"

namespace penstock::tracking::vertexing {

// One cluster's tracks, in track order, fitted and split by one warp. The lanes work out the terms side by side, and
// each then adds all of them up in order, so that every lane has the CPU's bits. A track is only touched by one lane.
struct WarpCluster {
  const float* z;
  const float* variance;
  const float* pt;
  Group* groups;
  std::uint32_t size;

  __device__ __forceinline__ FittedVertex fit(Group group, float limit) const {
    const WeightedSum sum = weightedSum(group, 0.0F);
    FittedVertex vertex{sum.mean(), sum.weight, 0, -1, 0};
    for (std::uint32_t first = 0; first < size; first += warpLanes) {
      const std::uint32_t track = first + lane();
      float chi2 = 0;
      bool stays = false;
      if (isIn(track, group)) {
        chi2 = chi2Of({z[track], variance[track]}, vertex.z);
        stays = staysInFit(chi2, limit);
        if (!stays) groups[track] = Group::Dropped;
      }
      addInLaneOrder(size - first, vertex.chi2, stays ? chi2 : 0.0F, vertex.sumPt2,
                     stays ? pt[track] * pt[track] : 0.0F);
      vertex.ndof += __popc(__ballot_sync(allLanes, stays));
    }
    return vertex;
  }

  // Moves tracks to the second group, and returns true, if they are a vertex of their own.
  __device__ __forceinline__ bool split(float vertexZ, const VertexCuts& cuts) const {
    Regrouping state = regroup(vertexZ, [](float offset) { return startingGroup(offset); });
    WeightedSum first;
    WeightedSum second;
    for (std::uint32_t round = 0; round < cuts.splitRounds && state.bothHaveTracks; ++round) {
      first = weightedSum(Group::First, vertexZ);
      second = weightedSum(Group::Second, vertexZ);
      const float firstMean = first.mean();
      const float secondMean = second.mean();
      state = regroup(vertexZ, [&](float offset) { return closerGroup(offset, firstMean, secondMean); });
      if (!state.moved) break;
    }
    if (state.bothHaveTracks && areSeparate(first, second, cuts)) return true;
    regroup(vertexZ, [](float /*offset*/) { return Group::First; });
    return false;
  }

  static __device__ std::uint32_t lane() { return gpu::laneNumber(); }

 private:
  struct Regrouping {
    bool moved;
    bool bothHaveTracks;
  };

  // Lanes with nothing to add give zero, which changes no sum.
  static __device__ __forceinline__ void addInLaneOrder(std::uint32_t lanesInUse, float& oneSum, float oneTerm,
                                                        float& otherSum, float otherTerm) {
    constexpr std::uint32_t step = 8;
    for (std::uint32_t first = 0; first < min(lanesInUse, warpLanes); first += step) {
#pragma unroll
      for (std::uint32_t next = 0; next < step; ++next) {
        oneSum += __shfl_sync(allLanes, oneTerm, first + next);
        otherSum += __shfl_sync(allLanes, otherTerm, first + next);
      }
    }
  }

  __device__ bool isIn(std::uint32_t track, Group group) const { return track < size && groups[track] == group; }

  __device__ __forceinline__ WeightedSum weightedSum(Group group, float origin) const {
    WeightedSum sum;
    for (std::uint32_t first = 0; first < size; first += warpLanes) {
      const std::uint32_t track = first + lane();
      WeightedSum term;
      if (isIn(track, group)) {
        term.weight = Crossing{z[track], variance[track]}.weight();
        term.moment = (z[track] - origin) * term.weight;
      }
      addInLaneOrder(size - first, sum.weight, term.weight, sum.moment, term.moment);
    }
    return sum;
  }

  template <class GroupOf>
  __device__ __forceinline__ Regrouping regroup(float origin, GroupOf groupOf) const {
    bool moved = false;
    bool inFirst = false;
    bool inSecond = false;
    for (std::uint32_t track = lane(); track < size; track += warpLanes) {
      if (groups[track] == Group::Dropped) continue;
      const Group group = groupOf(z[track] - origin);
      moved |= group != groups[track];
      inFirst |= group == Group::First;
      inSecond |= group == Group::Second;
      groups[track] = group;
    }
    return {__any_sync(allLanes, moved) != 0, __any_sync(allLanes, inFirst) && __any_sync(allLanes, inSecond)};
  }
};

}  // namespace penstock::tracking::vertexing
