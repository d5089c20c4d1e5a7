#pragma once

// Clusters the modules whose first digi lies in one tile of an event's digis, with one block. Every sum is of integers,
// so the order in which atomics arrive changes no result.

#include "CUDACore/Records.h"
#include "Plugins/Pixel/Clusters/TileGroups.cuh"

namespace penstock::pixel::tile {

// A kept cluster, before its place in the event is known. Its parts are in three arrays, so that a warp's stores
// adjoin.
struct alignas(8) FoundKey {
  std::uint32_t rank;  // in its module
  std::uint16_t event;
  std::uint16_t module;
};
struct alignas(16) FoundCharges {
  std::uint64_t charge;
  float balanceX;
  float balanceY;
};
struct alignas(8) FoundExtent {
  std::uint16_t leastColumn;
  std::uint16_t greatestColumn;
  std::uint8_t leastRow;
  std::uint8_t greatestRow;
  std::uint8_t eighthsX;
  std::uint8_t eighthsY;
};
struct FoundClusters {
  FoundKey* keys;
  FoundCharges* charges;
  FoundExtent* extents;
};

struct TileResults {
  ChargeCuts cuts;
  std::uint32_t event;
  FoundClusters found;
  std::uint32_t foundRoom;
  std::uint32_t* foundCount;
  std::uint32_t* eventCount;
  std::uint32_t* moduleCounts;
  std::int32_t* ranks;  // by digi: its cluster's, or `noRow`. Null if nothing reads the links
};

// No module has so many groups.
inline constexpr std::uint16_t notKept = 0xFFFF;

// One warp turns the modules' first digis in `ranks` into each kept cluster's number within its module, and among
// these.
__device__ __forceinline__ void rankClusters(Shared& shared, std::uint32_t candidates) {
  const std::uint32_t lanesBefore = (1U << threadIdx.x) - 1;
  std::uint32_t kept = 0;
#pragma unroll 1
  for (std::uint32_t index = threadIdx.x; index - threadIdx.x < candidates; index += gpu::warpLanes) {
    const std::uint32_t firstDigi = shared.ranking.ranks[index];
    const std::uint32_t sameModule = __match_any_sync(gpu::allLanes, firstDigi);
    const std::uint32_t keptLanes = __ballot_sync(gpu::allLanes, firstDigi != notKept);
    const std::uint32_t rank =
        firstDigi == notKept ? notKept : shared.ranking.clustersOfModule[firstDigi] + __popc(sameModule & lanesBefore);
    __syncwarp();
    if (firstDigi != notKept && sameModule >> threadIdx.x == 1) shared.ranking.clustersOfModule[firstDigi] = rank + 1;
    __syncwarp();
    shared.ranking.ranks[index] = rank;
    shared.ranking.places[index] = kept + __popc(keptLanes & lanesBefore);
    kept += __popc(keptLanes);
  }
}

// A thread for each of up to `threads` roots; `root` is `none` for the other threads.
template <class Store>
__device__ __forceinline__ void measureGroups(const Tile& tile, const Store& store, const TileResults& results,
                                              Shared& shared, std::uint32_t root, std::uint32_t candidates) {
  const std::uint16_t ownModule = root == none ? 0 : tile.digis.module[tile.firstRow + root];
  typename Store::Charge charge = 0;
  Extent<typename Store::Charge> rows;
  Extent<typename Store::Charge> columns;
  Member member{0, 0, root == none ? noMember : store.groups[root]};
  while (member.next < noMember) {
    member = store.member(member.next);
    charge += member.charge;
    rows.add(rowIn(member.key), member.charge);
    columns.add(member.key - rowIn(member.key), member.charge);
  }
  const bool isKept = root != none && results.cuts.keeps(ownModule, charge);
  shared.ranking.ranks[threadIdx.x] = isKept ? firstDigiIn(member.key) : notKept;
  const std::uint32_t kept = __syncthreads_count(isKept);
  if (threadIdx.x < gpu::warpLanes) rankClusters(shared, candidates);
  if (threadIdx.x == threads - 1) {
    atomicAdd(results.eventCount, kept);
    shared.firstPlace = atomicAdd(results.foundCount, kept);
  }
  __syncthreads();
  const std::uint32_t rank = shared.ranking.ranks[threadIdx.x];
  if (root != none) store.groups[root] = isKept ? rank : none;
  if (!isKept) return;
  if (rank + 1 == shared.ranking.clustersOfModule[firstDigiIn(member.key)]) results.moduleCounts[ownModule] = rank + 1;
  const std::uint32_t place = shared.firstPlace + shared.ranking.places[threadIdx.x];
  if (place >= results.foundRoom) return;
  gpu::storeWhole(results.found.charges[place], {charge, rows.balance(), columns.balance()});
  gpu::storeWhole(results.found.keys[place], {rank, static_cast<std::uint16_t>(results.event), ownModule});
  gpu::storeWhole(
      results.found.extents[place],
      {static_cast<std::uint16_t>(columnIn(columns.least) - 1),
       static_cast<std::uint16_t>(columnIn(columns.greatest) - 1), static_cast<std::uint8_t>(rows.least - 1),
       static_cast<std::uint8_t>(rows.greatest - 1), rows.eighths(), columns.eighths()});
}

// Expects the digis before `inserted` to be in the store.
template <class Store>
__device__ __forceinline__ void cluster(const Tile& tile, const Store& store, const TileResults& results,
                                        Shared& shared, std::uint32_t inserted) {
  if (inserted < tile.size) {
    for (std::uint32_t digi = inserted + threadIdx.x; digi < tile.size; digi += threads)
      insert(store, shared, digi, tile.read(digi).key);
    __syncthreads();
  }
  joinNeighbours(tile, store, shared);
  chainGroups(tile, store, results.ranks);
  for (std::uint32_t first = 0; first < tile.size; first += sharedDigis) {
    if (first > 0) __syncthreads();
    const std::uint32_t count = min(tile.size - first, sharedDigis);
    markRoots(store, shared, first, count);
    __syncthreads();
    if (first == 0 && 8 * threadIdx.x < tileDigis)
      reinterpret_cast<uint4*>(shared.ranking.clustersOfModule)[threadIdx.x] = {};
    const RootList roots(shared, count);
    for (std::uint32_t done = 0; done < roots.size(); done += threads) {
      const std::uint32_t index = done + threadIdx.x;
      const std::uint32_t root = index - gpu::laneNumber() < roots.size() ? first + roots[index] : none;
      measureGroups(tile, store, results, shared, index < roots.size() ? root : none,
                    min(roots.size() - done, threads));
    }
  }
  if (results.ranks == nullptr) return;
  __syncthreads();
  for (std::uint32_t digi = threadIdx.x; digi < tile.size; digi += threads) {
    if (store.entry(digi).key != none)
      results.ranks[digi] = static_cast<std::int32_t>(store.groups[results.ranks[digi]]);
  }
}

__device__ __forceinline__ void clearBuckets(Shared& shared) {
  for (std::uint32_t round = 0; round < buckets / 4; round += threads) {
    if (round + threadIdx.x < buckets / 4)
      reinterpret_cast<uint4*>(shared.heads)[round + threadIdx.x] = {none, none, none, none};
  }
}

// The tile's size starts as that of its own digis. Returns whether this thread has met a stray one.
__device__ __forceinline__ bool clusterTile(Tile tile, const GlobalLinks& links, const TileResults& results,
                                            Shared& shared) {
  Tile::Digi digis[digisPerThread];
  for (unsigned round = 0; round < digisPerThread; ++round)
    digis[round] = tile.read(min(round * threads + threadIdx.x, tile.size - 1));
  clearBuckets(shared);
  if (threadIdx.x == 0) shared.end = tile.size;
  __syncthreads();

  bool hasStray = false;
  std::uint32_t end = 0;
#pragma unroll
  for (unsigned round = 0; round < digisPerThread; ++round) {
    const std::uint32_t digi = round * threads + threadIdx.x;
    if (digi >= tile.size) break;
    insert(InSharedMemory(shared), shared, digi, digis[round].key);
    if (!digis[round].isPixel && results.ranks != nullptr) results.ranks[digi] = noRow;
    hasStray |= digis[round].isStray;
    end = max(end, digis[round].moduleEnd);
  }
  if (end > tileDigis) atomicMax(&shared.end, end);
  __syncthreads();

  tile.size = shared.end;
  if (tile.size <= sharedDigis) {
    cluster(tile, InSharedMemory(shared), results, shared, tileDigis);
  } else {
    clearBuckets(shared);
    __syncthreads();
    cluster(tile, InGlobalMemory{links, tile}, results, shared, 0);
  }
  return hasStray;
}

}  // namespace penstock::pixel::tile
