#pragma once

// Finds a tile's groups of touching digis. They are chained by pixel in a hash table, and a union-find joins
// neighbours. A group's root is its first digi. The whole block calls each function that takes a Tile.

#include "Plugins/Pixel/Clusters/TileStores.cuh"

namespace penstock::pixel::tile {

template <class Store>
__device__ __forceinline__ void insert(const Store& store, Shared& shared, std::uint32_t digi, std::uint32_t key) {
  store.put(digi, key, key == none ? none : atomicExch(&shared.heads[bucketOf(key)], Store::linkTo(digi, key)));
}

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

// A root is its own parent, so it does no harm to go past it.
__device__ __forceinline__ std::uint32_t rootOf(const std::uint32_t* parents, std::uint32_t digi) {
  std::uint32_t before = 0;
  do {
    before = parents[parents[parents[digi]]];
    digi = parents[before];
  } while (digi != before);
  return digi;
}

// Of the four neighbours that come before a pixel, at most two need joining: a twin stands for all of them, the one
// beside it touches the other three, and the two below touch each other.
template <class Store>
__device__ __forceinline__ void joinEarlierNeighbours(const Store& store, const Shared& shared, std::uint32_t digi,
                                                      Shared::Entry own) {
  enum : std::uint8_t { Twin, Beside, Below, BesideBelow, BesideAbove, Searches };
  constexpr std::uint32_t stepsBack[Searches] = {0, columnStep, 1, columnStep + 1, columnStep - 1};
  std::uint32_t links[Searches] = {own.link};
  for (int search = Beside; search < Searches; ++search)
    links[search] = shared.heads[bucketOf(own.key - stepsBack[search])];
  // In one loop, their loads wait side by side.
  for (bool goesOn = true; goesOn;) {
    goesOn = false;
#pragma unroll
    for (int search = Twin; search < Searches; ++search) {
      const bool misses = store.misses(links[search], own.key - stepsBack[search]);
      if (misses) links[search] = store.after(links[search]);
      goesOn |= misses;
    }
  }
  const std::uint32_t central = min(links[Twin], links[Beside]);
  const std::uint32_t lower = min(links[Below], links[BesideBelow]);
  // `none` is the greatest number, so most warps skip the second join.
  const std::int32_t first = Store::digiAt(links[Twin] != none ? links[Twin]
                                           : central != none   ? central
                                                               : min(lower, links[BesideAbove]));
  const std::int32_t second = Store::digiAt(central != none ? none : max(lower, links[BesideAbove]));
  const std::uint32_t joined = first < 0 ? digi : join(store.parents, digi, first);
  if (second >= 0) join(store.parents, joined, second);
}

// Between two barriers, once all digis are inserted.
template <class Store>
__device__ __forceinline__ void joinNeighbours(const Tile& tile, const Store& store, const Shared& shared) {
  for (std::uint32_t digi = threadIdx.x; digi - gpu::laneNumber() < tile.size; digi += threads) {
    if (const Shared::Entry own = digi < tile.size ? store.entry(digi) : Shared::Entry{none}; own.key != none)
      joinEarlierNeighbours(store, shared, digi, own);
    __syncwarp();  // or the lanes that have joined would go through the next digis apart from the others
  }
}

// It starts with a barrier. It also tells each pixel its root, unless `roots` is null.
template <class Store>
__device__ __forceinline__ void chainGroups(const Tile& tile, const Store& store, std::int32_t* roots) {
  const auto chargeOf = [&](std::uint32_t digi) -> std::uint32_t { return tile.charge(min(digi, tile.size - 1)); };
  std::uint32_t nextCharge = chargeOf(threadIdx.x);  // each is on its way before it is needed
  __syncthreads();
#pragma unroll 1
  for (std::uint32_t digi = threadIdx.x; digi < tile.size; digi += threads) {
    const std::uint32_t charge = nextCharge;
    nextCharge = chargeOf(digi + threads);
    if (store.entry(digi).key == none) continue;
    const std::uint32_t root = rootOf(store.parents, digi);
    store.chain(digi, root, charge);
    if (roots != nullptr) roots[digi] = static_cast<std::int32_t>(root);
  }
}

// Sets `rootBits` for `count` digis from `first` on, in whole pairs of words.
template <class Store>
__device__ __forceinline__ void markRoots(const Store& store, Shared& shared, std::uint32_t first,
                                          std::uint32_t count) {
#pragma unroll 1
  for (std::uint32_t offset = threadIdx.x; offset - offset % (2 * gpu::warpLanes) < count; offset += threads) {
    const std::uint32_t bits = __ballot_sync(gpu::allLanes, offset < count && store.isRoot(first + offset));
    if (gpu::laneNumber() == 0) shared.rootBits[offset / gpu::warpLanes] = bits;
  }
}

// Numbers the marked roots in order, so that the threads that measure them are side by side. The whole warp calls each
// function.
class RootList {
 public:
  __device__ RootList(const Shared& shared, std::uint32_t count) {
    if (2 * gpu::warpLanes * gpu::laneNumber() < count)
      bits_ = reinterpret_cast<const uint2*>(shared.rootBits)[gpu::laneNumber()];
    static_assert(sharedDigis <= 2 * gpu::warpLanes * gpu::warpLanes && sharedDigis % (2 * gpu::warpLanes) == 0);
    const std::uint32_t own = __popc(bits_.x) + __popc(bits_.y);
    const std::uint32_t upToHere = gpu::inclusiveWarpSum(own);
    before_ = upToHere - own;
    size_ = __shfl_sync(gpu::allLanes, upToHere, gpu::warpLanes - 1);
  }

  __device__ std::uint32_t size() const { return size_; }

  __device__ std::uint32_t operator[](std::uint32_t index) const {
    std::uint32_t lane = 0;
    for (std::uint32_t step = gpu::warpLanes / 2; step > 0; step /= 2) {
      if (__shfl_sync(gpu::allLanes, before_, lane + step) <= index) lane += step;
    }
    std::uint32_t skipped = index - __shfl_sync(gpu::allLanes, before_, lane);
    std::uint32_t bits = __shfl_sync(gpu::allLanes, bits_.x, lane);
    const std::uint32_t upper = __shfl_sync(gpu::allLanes, bits_.y, lane);
    std::uint32_t root = 2 * gpu::warpLanes * lane;
    for (std::uint32_t width = gpu::warpLanes; width > 0; width /= 2) {
      const std::uint32_t below = __popc(bits << (gpu::warpLanes - width));
      if (skipped >= below) skipped -= below, root += width, bits = width == gpu::warpLanes ? upper : bits >> width;
    }
    return root;
  }

 private:
  uint2 bits_{};
  std::uint32_t before_;
  std::uint32_t size_;
};

}  // namespace penstock::pixel::tile
