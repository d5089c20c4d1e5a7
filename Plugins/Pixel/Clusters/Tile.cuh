#pragma once

// Clusters the modules whose first digi lies in one tile of an event's digis, with one block.
//
// Digis are chained by pixel in a hash table, and a union-find joins neighbours. A group's root is its first
// digi. Every sum is of integers, so the order in which atomics arrive changes no result.

#include <cub/block/block_scan.cuh>

#include "CUDACore/Block.cuh"
#include "Plugins/Pixel/Clusters/FindClusters.h"

namespace penstock::pixel::tile {

inline constexpr unsigned threads = 576;
inline constexpr unsigned tileDigis = 1024;
inline constexpr unsigned digisPerThread = 3;  // odd, so that a warp's runs fall into different banks
// A tile's last module runs on past its end. Up to here, all fits in shared memory.
inline constexpr unsigned sharedDigis = threads * digisPerThread;
inline constexpr unsigned bucketBits = 11;
inline constexpr unsigned buckets = 1U << bucketBits;
inline constexpr std::uint32_t none = ~0U;
static_assert(buckets >= sharedDigis);

// Where a module's digis lie in its event. Zeroed memory is an empty span, and both ends are found with atomicMax.
struct ModuleSpan {
  std::uint32_t invertedFirst;
  std::uint32_t end;

  __device__ std::uint32_t first() const { return ~invertedFirst; }
};

// A kept cluster, before its place in the event is known.
struct alignas(16) FoundCluster {
  std::uint64_t charge;
  float balanceX;
  float balanceY;
  std::uint32_t rank;  // in its module
  std::uint16_t event;
  std::uint16_t module;
  std::uint16_t leastColumn;
  std::uint16_t greatestColumn;
  std::uint8_t leastRow;
  std::uint8_t greatestRow;
  std::uint8_t eighthsX;
  std::uint8_t eighthsY;
};

// Digis count from the tile's start.
struct Tile {
  Digis::Columns<true> digis;
  std::int32_t* ranks;  // by digi; until the end, their roots
  std::uint32_t event;
  std::uint32_t start;  // in the event
  std::uint32_t size;
  const ModuleSpan* spans;
  ChargeCuts cuts;
  FoundCluster* found;
  std::uint32_t foundRoom;
  std::uint32_t* foundCount;
  std::uint32_t* eventCount;

  // The module's first digi, the column and the row; or `none` for a digi that is not this block's.
  __device__ std::uint32_t keyOf(std::uint32_t digi) const {
    const std::uint32_t module = digis.module[digi];
    const std::uint32_t row = digis.row[digi];
    const std::uint32_t column = digis.column[digi];
    const std::uint32_t first = isPixel(module, row, column) ? spans[module].first() - start : none;
    return first < tileDigis ? first << 17 | column << 8 | row : none;
  }
};

__device__ inline std::uint32_t rowIn(std::uint32_t key) { return key & 0xFF; }
__device__ inline std::uint32_t columnIn(std::uint32_t key) { return key >> 8 & 0x1FF; }
__device__ inline std::uint32_t firstDigiIn(std::uint32_t key) { return key >> 17; }
// A key has 27 bits, and this permutes them into the highest 27, so equal hashes mean equal keys.
static_assert(tileDigis << 17 <= 1U << 27 && 27 - bucketBits <= 16);
__device__ inline std::uint32_t hashOf(std::uint32_t key) { return key * (0x4F1BBCDU << 5); }
__device__ inline std::uint32_t bucketOf(std::uint32_t key) { return hashOf(key) >> (32 - bucketBits); }
// Adding 1 to a key gives the next row. Both fields have spare values, so a step over the border matches no pixel.
inline constexpr std::uint32_t columnStep = 1U << 8;

struct Shared {
  using Scan = cub::BlockScan<std::uint32_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;

  std::uint32_t keys[sharedDigis];
  std::uint32_t parents[sharedDigis];
  std::uint32_t next[sharedDigis];
  std::uint32_t heads[buckets];
  std::uint32_t clustersOfModule[tileDigis];  // by the module's first digi
  std::uint32_t ranks[threads];
  std::uint16_t charges[sharedDigis];
  std::uint16_t roots[sharedDigis];
  std::uint16_t places[threads];
  std::uint32_t firstPlace;
  std::uint32_t end;
  Scan::TempStorage scan;
};

// By digi. `next` chains first a bucket and then a group; a root's `groups` heads that chain and then holds its rank.
struct Links {
  std::uint32_t* parents;
  std::uint32_t* next;
  std::uint32_t* groups;
};

struct InSharedMemory : Links {
  using Charge = std::uint32_t;

  __device__ explicit InSharedMemory(Shared& memory)
      : Links{memory.parents, memory.next, memory.heads}, shared(memory) {}
  __device__ std::uint32_t load(const Tile& tile, std::uint32_t digi) const {
    shared.charges[digi] = tile.digis.charge[digi];
    return shared.keys[digi] = tile.keyOf(digi);
  }
  __device__ std::uint32_t key(const Tile& /*tile*/, std::uint32_t digi) const { return shared.keys[digi]; }
  __device__ std::uint32_t charge(const Tile& /*tile*/, std::uint32_t digi) const { return shared.charges[digi]; }

  // A link has the rest of its digi's hash in its upper half, so a search loads no keys.
  __device__ static std::uint32_t linkTo(std::uint32_t digi, std::uint32_t key) {
    return hashOf(key) << bucketBits | digi;
  }
  __device__ std::uint32_t find(const Tile& /*tile*/, std::uint32_t link, std::uint32_t key) const {
    constexpr std::uint32_t digiBits = 0xFFFF;
    while ((link != none) & ((link ^ linkTo(0, key)) > digiBits)) link = next[link & digiBits];
    return link == none ? none : link & digiBits;
  }

  Shared& shared;
};

// For any size, and for modules whose words are scattered. Tiles then overlap, but each writes only its own digis.
struct InGlobalMemory : Links {
  using Charge = std::uint64_t;

  __device__ std::uint32_t load(const Tile& tile, std::uint32_t digi) const { return tile.keyOf(digi); }
  __device__ std::uint32_t key(const Tile& tile, std::uint32_t digi) const { return tile.keyOf(digi); }
  __device__ std::uint32_t charge(const Tile& tile, std::uint32_t digi) const { return tile.digis.charge[digi]; }

  __device__ static std::uint32_t linkTo(std::uint32_t digi, std::uint32_t /*key*/) { return digi; }
  __device__ std::uint32_t find(const Tile& tile, std::uint32_t link, std::uint32_t key) const {
    while (link != none && tile.keyOf(link) != key) link = next[link];
    return link;
  }
};

// While groups are being joined. A parent is never above its child, so each atomicMin both reads and halves the path.
__device__ __forceinline__ std::uint32_t climb(std::uint32_t* parents, std::uint32_t digi) {
  std::uint32_t parent = atomicMin(&parents[digi], digi);
  while (parent != digi) {
    const std::uint32_t grandparent = atomicMin(&parents[parent], parent);
    if (grandparent != parent) atomicMin(&parents[digi], grandparent);
    digi = parent;
    parent = grandparent;
  }
  return digi;
}

// Returns a digi that was the root of both. Most digis are still roots, and then one atomic does it.
__device__ __forceinline__ std::uint32_t join(std::uint32_t* parents, std::uint32_t one, std::uint32_t other) {
  while (one != other) {
    const std::uint32_t low = min(one, other);
    const std::uint32_t high = max(one, other);
    const std::uint32_t parent = atomicCAS(&parents[high], high, low);
    if (parent == high) return low;
    one = climb(parents, parent);
    other = low;
  }
  return one;
}

__device__ __forceinline__ std::uint32_t rootOf(const std::uint32_t* parents, std::uint32_t digi) {
  while (parents[digi] != digi) digi = parents[digi];
  return digi;
}

// Of the four neighbours that come before a pixel, at most two need joining: a twin stands for all of them, the one
// beside it touches the other three, and the two below touch each other.
template <class Store>
__device__ __forceinline__ void joinEarlierNeighbours(const Tile& tile, const Store& store, const Shared& shared,
                                                      std::uint32_t digi, std::uint32_t key) {
  const auto find = [&](std::uint32_t other) { return store.find(tile, shared.heads[bucketOf(other)], other); };
  std::uint32_t first = store.find(tile, store.next[digi], key);
  std::uint32_t second = none;
  if (first == none) first = find(key - columnStep);
  if (first == none) {
    first = find(key - 1);
    if (first == none) first = find(key - columnStep - 1);
    second = find(key - columnStep + 1);
  }
  // `none` is the greatest number, so most warps skip the second join.
  const std::uint32_t joined = min(first, second) == none ? digi : join(store.parents, digi, min(first, second));
  if (max(first, second) != none) join(store.parents, joined, max(first, second));
}

template <class Store>
__device__ __forceinline__ void joinNeighbours(const Tile& tile, const Store& store, Shared& shared) {
  for (std::uint32_t digi = threadIdx.x; digi < tile.size; digi += threads) {
    const std::uint32_t key = store.load(tile, digi);
    if (key == none) continue;
    store.parents[digi] = digi;
    store.next[digi] = atomicExch(&shared.heads[bucketOf(key)], Store::linkTo(digi, key));
  }
  __syncthreads();
  for (std::uint32_t digi = threadIdx.x; digi - gpu::laneNumber() < tile.size; digi += threads) {
    if (const std::uint32_t key = digi < tile.size ? store.key(tile, digi) : none; key != none)
      joinEarlierNeighbours(tile, store, shared, digi, key);
    __syncwarp();  // or the lanes that have joined would go through the next digis apart from the others
  }
  __syncthreads();
}

template <class Store>
__device__ __forceinline__ void chainGroups(const Tile& tile, const Store& store) {
  for (std::uint32_t digi = threadIdx.x; digi < tile.size; digi += threads) {
    if (store.key(tile, digi) != none) store.groups[digi] = none;
  }
  __syncthreads();
  for (std::uint32_t digi = threadIdx.x; digi < tile.size; digi += threads) {
    if (store.key(tile, digi) == none) continue;
    const std::uint32_t root = rootOf(store.parents, digi);
    tile.ranks[digi] = static_cast<std::int32_t>(root);
    store.next[digi] = atomicExch(&store.groups[root], digi);
  }
  __syncthreads();
}

// Lists the roots among `sharedDigis` digis in order, so that the threads that measure them are side by side.
template <class Store>
__device__ __forceinline__ std::uint32_t listRoots(const Tile& tile, const Store& store, Shared& shared,
                                                   std::uint32_t first) {
  std::uint32_t isRoot = 0;
  for (unsigned item = 0; item < digisPerThread; ++item) {
    const std::uint32_t digi = first + threadIdx.x * digisPerThread + item;
    if (digi < tile.size && store.key(tile, digi) != none && store.parents[digi] == digi) isRoot |= 1U << item;
  }
  std::uint32_t place = 0;
  std::uint32_t roots = 0;
  Shared::Scan(shared.scan).ExclusiveSum(__popc(isRoot), place, roots);
  for (unsigned item = 0; item < digisPerThread; ++item) {
    if ((isRoot >> item & 1) != 0)
      shared.roots[place++] = static_cast<std::uint16_t>(threadIdx.x * digisPerThread + item);
  }
  __syncthreads();
  return roots;
}

// One warp turns the modules in `ranks` into each kept cluster's number within its module, and finds them places.
__device__ __forceinline__ void rankClusters(const Tile& tile, Shared& shared, std::uint32_t candidates) {
  const std::uint32_t lanesBefore = (1U << threadIdx.x) - 1;
  std::uint32_t kept = 0;
  for (std::uint32_t index = threadIdx.x; index - threadIdx.x < candidates; index += gpu::warpLanes) {
    const std::uint32_t module = shared.ranks[index];
    const std::uint32_t sameModule = __match_any_sync(gpu::allLanes, module);
    const std::uint32_t keptLanes = __ballot_sync(gpu::allLanes, module != none);
    const std::uint32_t rank =
        module == none ? none : shared.clustersOfModule[module] + __popc(sameModule & lanesBefore);
    __syncwarp();
    if (module != none && sameModule >> threadIdx.x == 1) shared.clustersOfModule[module] = rank + 1;
    __syncwarp();
    shared.ranks[index] = rank;
    shared.places[index] = static_cast<std::uint16_t>(kept + __popc(keptLanes & lanesBefore));
    kept += __popc(keptLanes);
  }
  if (threadIdx.x != 0) return;
  atomicAdd(tile.eventCount, kept);
  shared.firstPlace = atomicAdd(tile.foundCount, kept);
}

// A thread for each of up to `threads` roots; `root` is `none` for the other threads.
template <class Store>
__device__ __forceinline__ void measureGroups(const Tile& tile, const Store& store, Shared& shared, std::uint32_t root,
                                              std::uint32_t candidates) {
  typename Store::Charge charge = 0;
  Extent<typename Store::Charge> rows;
  Extent<typename Store::Charge> columns;
  for (std::uint32_t digi = root == none ? none : store.groups[root]; digi != none; digi = store.next[digi]) {
    const std::uint32_t key = store.key(tile, digi);
    const std::uint32_t digiCharge = store.charge(tile, digi);
    charge += digiCharge;
    rows.add(rowIn(key), digiCharge);
    columns.add(columnIn(key), digiCharge);
  }
  const std::uint16_t module = root == none ? 0 : tile.digis.module[root];
  const bool isKept = root != none && tile.cuts.keeps(module, charge);
  shared.ranks[threadIdx.x] = isKept ? firstDigiIn(store.key(tile, root)) : none;
  __syncthreads();
  if (threadIdx.x < gpu::warpLanes) rankClusters(tile, shared, candidates);
  __syncthreads();
  if (root != none) store.groups[root] = shared.ranks[threadIdx.x];
  if (!isKept) return;
  const std::uint32_t place = shared.firstPlace + shared.places[threadIdx.x];
  if (place >= tile.foundRoom) return;
  tile.found[place] = {charge,
                       rows.balance(),
                       columns.balance(),
                       shared.ranks[threadIdx.x],
                       static_cast<std::uint16_t>(tile.event),
                       module,
                       static_cast<std::uint16_t>(columns.least),
                       static_cast<std::uint16_t>(columns.greatest),
                       static_cast<std::uint8_t>(rows.least),
                       static_cast<std::uint8_t>(rows.greatest),
                       rows.eighths(),
                       columns.eighths()};
}

// Expects `heads` to be empty and `clustersOfModule` to be zero.
template <class Store>
__device__ __forceinline__ void cluster(const Tile& tile, const Store& store, Shared& shared) {
  joinNeighbours(tile, store, shared);
  chainGroups(tile, store);
  for (std::uint32_t first = 0; first < tile.size; first += sharedDigis) {
    const std::uint32_t roots = listRoots(tile, store, shared, first);
    for (std::uint32_t done = 0; done < roots; done += threads) {
      const std::uint32_t index = done + threadIdx.x;
      measureGroups(tile, store, shared, index < roots ? first + shared.roots[index] : none,
                    min(roots - done, threads));
    }
  }
  __syncthreads();
  for (std::uint32_t digi = threadIdx.x; digi < tile.size; digi += threads) {
    if (store.key(tile, digi) != none) tile.ranks[digi] = static_cast<std::int32_t>(store.groups[tile.ranks[digi]]);
  }
}

}  // namespace penstock::pixel::tile
