#pragma once

// A hash table that finds, among a tile's mentions, those that end on the same hit and may be parallel. It chains them
// by that hit and by a coarse step of their dip.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {

// Mentions count from the tile's start.
struct MentionTable {
  const Mention* mentions;
  std::uint32_t* next;  // in the same chain
  std::uint32_t* heads;
  std::uint32_t headCount;
  std::uint32_t directionMask;  // 0 if all that end on one hit may be parallel

  // Expects the heads to have started as `none`.
  __device__ void insert(std::uint32_t number, const Mention& own) const {
    next[number] = atomicExch(&headOf(own, dipOf(own)), number);
  }

  // For a mention that is in the table. Calls `visit(isNear, mention)` for all that may be parallel to it, itself too,
  // and for some that are not near. It may visit one twice.
  template <class Visit>
  __device__ void forEachNear(const Mention& own, const Visit& visit) const {
    const std::uint32_t least = dipOf(own) - Direction::mostDipGap;
    const std::uint32_t most = dipOf(own) + Direction::mostDipGap;
    const std::uint32_t farBits = Direction::farBits & directionMask;
    std::uint32_t link = headOf(own, least);
    std::uint32_t otherChain = least / dipsInStep == most / dipsInStep ? none : headOf(own, most);
    if (link == none) link = otherChain, otherChain = none;
    do {
      const Mention other = mentions[link];
      link = next[link];
      visit((other.outer == own.outer) & ((own.direction.gapTo(other.direction) & farBits) == 0), other);
      if (link == none) link = otherChain, otherChain = none;
    } while (link != none);
  }

 private:
  static constexpr std::uint32_t dipsInStep = 16;
  static_assert(dipsInStep >= 2 * Direction::mostDipGap);

  // Without directions, all are in the midst of one step.
  __device__ std::uint32_t dipOf(const Mention& mention) const {
    return (mention.direction.dip() & directionMask) + dipsInStep / 2;
  }

  __device__ std::uint32_t& headOf(const Mention& mention, std::uint32_t dip) const {
    return heads[__umulhi(mention.outer * 0x9E3779B1 + dip / dipsInStep * 0x3D4D51CB, headCount)];
  }
};

}  // namespace penstock::tracking::ntuplets
