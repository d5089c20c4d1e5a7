#pragma once

// A tile of an event's digis, and the two places where a block can keep its work on them.

#include <bit>

#include "CUDACore/Block.cuh"
#include "Plugins/Pixel/Clusters/FindClusters.h"

namespace penstock::pixel::tile {

inline constexpr unsigned threads = 384;
inline constexpr unsigned digisPerThread = 3;
inline constexpr unsigned tileDigis = threads * digisPerThread;
// A tile's last module runs on past its end. Up to here, all fits in shared memory.
inline constexpr unsigned sharedDigis = 1984;
inline constexpr unsigned bucketBits = 11;
inline constexpr unsigned buckets = 1U << bucketBits;
inline constexpr std::uint32_t none = ~0U;

// Where a module's digis lie in its event. Zeroed memory is an empty span, and both ends are found with atomicMax.
struct alignas(8) ModuleSpan {
  std::uint32_t invertedFirst;
  std::uint32_t end;

  __device__ std::uint32_t first() const { return ~invertedFirst; }
};

// A key has the module's first digi, and then the column and the row, both from 1. So a step over the border gives a
// key that no pixel has.
inline constexpr unsigned pixelBits = 17;
inline constexpr std::uint32_t columnStep = 1U << 8;
__device__ inline std::uint32_t keyFor(std::uint32_t firstDigi, std::uint32_t column, std::uint32_t row) {
  return (firstDigi << pixelBits) + column * columnStep + row + (columnStep + 1);
}
__device__ inline std::uint32_t rowIn(std::uint32_t key) { return key % columnStep; }
__device__ inline std::uint32_t columnIn(std::uint32_t key) { return key % (1U << pixelBits) / columnStep; }
__device__ inline std::uint32_t firstDigiIn(std::uint32_t key) { return key >> pixelBits; }

// One pixel has another bucket in each module, so a key is known by its bucket and its pixel.
static_assert(tileDigis <= buckets && buckets >= sharedDigis);
__device__ inline std::uint32_t bucketOf(std::uint32_t key) {
  return key * (0x9E3779BU << (32 - bucketBits - pixelBits)) >> (32 - bucketBits);
}

// Digis count from the tile's start.
struct Tile {
  const Digis::Columns<true>& digis;  // of the batch
  std::uint32_t firstRow;             // in those
  std::uint32_t start;                // in the event
  std::uint32_t size;
  const ModuleSpan* spans;

  struct Digi {
    std::uint32_t key;        // `none` unless it is a pixel of a module that starts in this tile
    std::uint32_t moduleEnd;  // 0 unless its module starts in this tile
    bool isPixel;
    bool isStray;
  };

  __device__ const std::uint16_t& charge(std::uint32_t digi) const { return digis.charge[firstRow + digi]; }

  __device__ Digi read(std::uint32_t digi) const {
    const std::uint32_t module = digis.module[firstRow + digi];
    const std::uint32_t row = digis.row[firstRow + digi];
    const std::uint32_t column = digis.column[firstRow + digi];
    const ModuleSpan span = spans[min(module, moduleCount - 1)];
    const bool isOwn = (module < moduleCount) & (span.first() - start < tileDigis);
    const bool isStray = isStrayDigi(module, row, column);
    const bool exists = (module != noModule) & !isStray;
    return {isOwn & exists ? keyFor(span.first() - start, column, row) : none, isOwn ? span.end - start : 0, exists,
            isStray};
  }
};

// Four blocks of at most 32 KiB fit the shared memory that a bulk kernel is offered.
struct Shared {
  // `link` chains first a bucket, and then a group.
  struct alignas(8) Entry {
    std::uint32_t key;
    std::uint32_t link;
  } entries[sharedDigis];
  struct Ranking {
    alignas(16) std::uint16_t clustersOfModule[tileDigis];  // by the module's first digi
    std::uint16_t ranks[threads];
    std::uint16_t places[threads];
  };
  union {
    std::uint32_t parents[sharedDigis];
    Ranking ranking;  // once the roots are marked
  };
  alignas(16) std::uint32_t heads[buckets];
  alignas(8) std::uint32_t rootBits[sharedDigis / gpu::warpLanes];
  std::uint32_t firstPlace;
  std::uint32_t end;
};

static_assert(sizeof(Shared) <= 32 * 1024);

inline constexpr std::uint32_t noMember = 1U << 31;

// A digi of a group, and a link to the next one, which is `noMember` or more at the end.
struct Member {
  std::uint32_t key;
  std::uint32_t charge;
  std::uint32_t next;
};

// In both stores, a root's `groups` heads the chain of its members, and then holds its rank. A search goes on along a
// bucket's chain while its link `misses`. It then gives a digi, or a negative number.
struct InSharedMemory {
  using Charge = std::uint32_t;

  Shared::Entry* entries;
  std::uint32_t* parents;
  std::uint32_t* groups;

  __device__ explicit InSharedMemory(Shared& memory)
      : entries(memory.entries), parents(memory.parents), groups(memory.heads) {}

  // A link has its entry's offset above its digi's pixel, so a search loads no keys. Only `none` is negative.
  static_assert(sizeof(Shared::entries) <= 1U << (31 - pixelBits));
  static constexpr unsigned digiShift = pixelBits + std::countr_zero(sizeof(Shared::Entry));
  __device__ static std::uint32_t linkTo(std::uint32_t digi, std::uint32_t key) {
    return digi << digiShift | key % (1U << pixelBits);
  }
  __device__ static bool misses(std::uint32_t link, std::uint32_t key) {
    std::uint32_t difference;  // (link ^ key) & mask, for which the compiler would take two instructions
    asm("lop3.b32 %0, %1, %2, %3, 0x28;" : "=r"(difference) : "r"(link), "r"(key), "n"((1U << pixelBits) - 1));
    return (link != none) & (difference != 0);
  }
  __device__ std::uint32_t after(std::uint32_t link) const {
    return reinterpret_cast<const Shared::Entry*>(reinterpret_cast<const char*>(entries) + (link >> pixelBits))->link;
  }
  __device__ static std::int32_t digiAt(std::uint32_t link) { return static_cast<std::int32_t>(link) >> digiShift; }

  __device__ void put(std::uint32_t digi, std::uint32_t key, std::uint32_t link) const {
    entries[digi] = {key, link};
    parents[digi] = key == none ? none : digi;
  }
  __device__ Shared::Entry entry(std::uint32_t digi) const { return entries[digi]; }
  __device__ bool isRoot(std::uint32_t digi) const { return parents[digi] == digi; }

  // A member's link is its charge, below the next member. No key has `noPixel`, so that tells it from what the buckets
  // have left in `groups`.
  static constexpr std::uint32_t noPixel = 0;
  __device__ void chain(std::uint32_t digi, std::uint32_t root, std::uint32_t charge) const {
    const std::uint32_t next = atomicExch(&groups[root], linkTo(digi, noPixel));
    entries[digi].link = (next % (1U << pixelBits) == noPixel ? next : noMember) + charge;
  }
  __device__ Member member(std::uint32_t link) const {
    const auto own =
        *reinterpret_cast<const Shared::Entry*>(reinterpret_cast<const char*>(entries) + (link >> pixelBits));
    return {own.key, own.link & 0xFFFF, own.link};
  }
};

// By digi.
struct GlobalLinks {
  std::uint32_t* parents;
  std::uint32_t* next;
  std::uint32_t* groups;
};

// For any size, and for modules whose words are scattered. Tiles then overlap, but each writes only its own digis.
struct InGlobalMemory : GlobalLinks {
  using Charge = std::uint64_t;

  const Tile& tile;

  __device__ static std::uint32_t linkTo(std::uint32_t digi, std::uint32_t /*key*/) { return digi; }
  __device__ bool misses(std::uint32_t link, std::uint32_t key) const {
    return link != none && tile.read(link).key != key;
  }
  __device__ std::uint32_t after(std::uint32_t link) const { return next[link]; }
  __device__ static std::int32_t digiAt(std::uint32_t link) { return static_cast<std::int32_t>(link); }

  __device__ void put(std::uint32_t digi, std::uint32_t key, std::uint32_t link) const {
    if (key != none) parents[digi] = digi, next[digi] = link, groups[digi] = none;
  }
  __device__ Shared::Entry entry(std::uint32_t digi) const {
    const std::uint32_t key = tile.read(digi).key;
    return {key, key == none ? none : next[digi]};
  }
  __device__ bool isRoot(std::uint32_t digi) const { return tile.read(digi).key != none && parents[digi] == digi; }

  __device__ void chain(std::uint32_t digi, std::uint32_t root, std::uint32_t /*charge*/) const {
    next[digi] = atomicExch(&groups[root], digi);
  }
  __device__ Member member(std::uint32_t digi) const { return {tile.read(digi).key, tile.charge(digi), next[digi]}; }
};

}  // namespace penstock::pixel::tile
