// Lists the n-tuplets by origin without a sort: counts and scans give each origin its rows.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned scanThreads = 256;
constexpr unsigned connectionsPerThread = 4;

// Calls `visit(number)` for each connection that may start a track. Few may, so each warp first gathers those of its
// share. The whole block calls it, in a grid that covers the connections.
template <class Visit>
__device__ void forEachStart(const Workspace& work, const Visit& visit) {
  __shared__ std::uint32_t starts[threads * connectionsPerThread];
  std::uint32_t* ofWarp = starts + (threadIdx.x - laneNumber()) * connectionsPerThread;
  const std::uint32_t count = work.connectionCount();
  const std::uint32_t begin = (gpu::firstItem() - laneNumber()) * connectionsPerThread;
  std::uint32_t offsets[connectionsPerThread];  // so that their loads wait side by side
  if (begin >= count) return;
  for (unsigned item = 0; item < connectionsPerThread; ++item) {
    const std::uint32_t number = begin + item * warpLanes + laneNumber();
    offsets[item] = number < count ? work.offsetInOrigin[number] : none;
  }
  std::uint32_t size = 0;
#pragma unroll
  for (unsigned item = 0; item < connectionsPerThread; ++item) {
    const std::uint32_t votes = __ballot_sync(allLanes, offsets[item] != none);
    if (offsets[item] != none) ofWarp[size + rankAmong(votes)] = begin + item * warpLanes + laneNumber();
    size += __popc(votes);
  }
  __syncwarp();
  for (std::uint32_t index = laneNumber(); index < size; index += warpLanes) visit(ofWarp[index]);
}

// Calls `visit(chain)` for each n-tuplet that begins with `chain`, until it returns false. The last of the `length`
// doublets so far has `links`.
template <std::uint32_t length, class Visit>
__device__ bool forEachExtension(const Workspace& work, std::uint32_t minHits, Chain chain, DoubletState::Links links,
                                 const Visit& visit) {
  bool extended = false;
  if constexpr (length + 1 < mostTrackHits) {
    for (std::uint32_t number = links.firstOutward; number != none;) {
      const Connection connection = readOnly(work.connections[number]);
      const DoubletState::Links onward = work.doublets[connection.doublets[1]].links;
      number = connection.nextOutward;
      if (onward.removed) continue;
      extended = true;
      Chain longer = chain;
      longer.doublets[length] = connection.doublets[1];
      if (!forEachExtension<length + 1>(work, minHits, longer, onward, visit)) return false;
    }
  }
  return extended || length + 1 < minHits || visit(chain);
}

// A connection with both its doublets, whose loads wait side by side.
struct Start {
  Connection connection;
  DoubletState inner;
  DoubletState::Links outer;

  __device__ Start(const Workspace& work, std::uint32_t number)
      : connection(readOnly(work.connections[number])),
        inner(work.doublets[connection.doublets[0]]),
        outer(work.doublets[connection.doublets[1]].links) {}

  template <class Visit>
  __device__ void forEachNtuplet(const Workspace& work, std::uint32_t minHits, const Visit& visit) const {
    const Chain chain{connection.doublets[0], connection.doublets[1], none, none};
    forEachExtension<2>(work, connection.isHopeless ? max(minHits, 4U) : minHits, chain, outer, visit);
  }
};

// Returns the offset of the connection's n-tuplets within their origin, or `none`.
__device__ std::uint32_t countNtupletsFrom(const Workspace& work, const TrackCuts& cuts, std::uint32_t number) {
  const Start start(work, number);
  const std::uint32_t event = start.connection.event;
  const PairOrigin origin = work.origins[start.inner.key.pair()];
  const std::uint32_t innerHit = work.hits.begin(event) + start.inner.key.inner();
  if ((work.events[event].outcome != Outcome::Done) | !origin.starts | start.inner.links.removed | start.outer.removed)
    return none;

  std::uint32_t count = 0;
  start.forEachNtuplet(work, cuts.minHits, [&](const Chain& chain) {
    const std::uint32_t hits = chain.hits();
    for (const std::uint32_t doublet : chain.doublets) {
      if (hits > 3 && doublet != none) work.doublets[doublet].links.onTrack[hits - 4] = true;
    }
    return ++count <= cuts.automaton.maxPerHit;
  });
  if (count == 0) return none;
  const std::uint32_t offset = atomicAdd(&work.tracksFrom(origin.startColumn, innerHit), count);
  if (offset + count > cuts.automaton.maxPerHit) work.events[event].outcome = Outcome::TooBusy;
  return offset;
}

__global__ void __launch_bounds__(threads)
    countNtuplets(const __grid_constant__ TrackCuts cuts, const __grid_constant__ Workspace work) {
  forEachStart(work,
               [&](std::uint32_t number) { work.offsetInOrigin[number] = countNtupletsFrom(work, cuts, number); });
}

// One block for each layer pair of each event.
__global__ void __launch_bounds__(scanThreads) scanOrigins(const __grid_constant__ Workspace work) {
  constexpr unsigned perThread = 8;
  using Scan = cub::BlockScan<std::uint64_t, scanThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const std::uint32_t event = blockIdx.x;
  const PairOrigin pair = work.origins[blockIdx.y];
  if (event >= work.hits.events()) return;

  std::uint64_t total = 0;
  if (pair.starts && work.events[event].outcome == Outcome::Done) {
    const RingShape ring = work.rings.shapeOf(event, pair.inner);
    std::uint32_t* origins = &work.tracksFrom(pair.startColumn, ring.firstPlace);
    const std::uint32_t end = ring.size;
    for (std::uint32_t chunk = 0; chunk < end; chunk += scanThreads * perThread) {
      const std::uint32_t first = chunk + threadIdx.x * perThread;
      std::uint32_t counts[perThread];
      std::uint64_t offset = 0;
      for (unsigned item = 0; item < perThread; ++item)
        offset += counts[item] = first + item < end ? origins[first + item] : 0;
      std::uint64_t inChunk = 0;
      Scan(storage).ExclusiveSum(offset, offset, inChunk);
      offset += total;
      for (unsigned item = 0; item < perThread; offset += counts[item++]) {
        if (counts[item] != 0) origins[first + item] = static_cast<std::uint32_t>(offset);
      }
      total += inChunk;
      __syncthreads();
    }
  }
  if (threadIdx.x == 0) work.tracksOfPair(event, blockIdx.y) = total < none ? static_cast<std::uint32_t>(total) : none;
}

// One block, with a thread for each event. From here on, no event fails.
__global__ void __launch_bounds__(threads)
    placeEvents(const __grid_constant__ Workspace work, std::uint32_t maxTracks) {
  using Scan = cub::BlockScan<std::uint64_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const std::uint32_t events = work.hits.events();
  std::uint64_t total = 0;
  for (std::uint32_t chunk = 0; chunk < events; chunk += threads) {
    const std::uint32_t event = chunk + threadIdx.x;
    std::uint64_t count = 0;
    if (event < events) {
      EventTally& state = work.events[event];
      for (std::uint32_t pair = 0; pair < work.pairCount; ++pair) {
        const std::uint32_t ofPair = work.tracksOfPair(event, pair);
        work.tracksOfPair(event, pair) = static_cast<std::uint32_t>(count);
        count += ofPair;
      }
      if (count > maxTracks) state.outcome = Outcome::TooBusy;
      if (state.outcome == Outcome::BadHits) work.badHits.raise(event);
      if (state.outcome == Outcome::TooBusy) work.tooBusy.raise(event);
      if (state.outcome != Outcome::Done) count = 0;
    }
    std::uint64_t before = 0;
    std::uint64_t inChunk = 0;
    Scan(storage).ExclusiveSum(count, before, inChunk);
    if (event < events) work.tracks.offsets[event] = static_cast<std::uint32_t>(total + before);
    total += inChunk;
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    work.tracks.offsets[events] = static_cast<std::uint32_t>(total);
    work.trackRoom.claim(total);
  }
}

__device__ void listChainsFrom(const Workspace& work, std::uint32_t minHits, std::uint32_t number) {
  const std::uint32_t offset = work.offsetInOrigin[number];
  const Start start(work, number);
  const std::uint32_t event = start.connection.event;
  const DoubletKey key = start.inner.key;
  const std::uint32_t begin =
      work.tracks.begin(event) + work.tracksOfPair(event, key.pair()) +
      work.tracksFrom(work.origins[key.pair()].startColumn, work.hits.begin(event) + key.inner());
  if (work.events[event].outcome != Outcome::Done) return;
  std::uint32_t next = begin + offset;
  start.forEachNtuplet(work, minHits, [&](const Chain& chain) {
    work.chains[next] = chain;
    work.chainGroups[next++] = {event, begin};
    return true;
  });
}

__global__ void __launch_bounds__(threads) listChains(const __grid_constant__ Workspace work, std::uint32_t minHits) {
  forEachStart(work, [&](std::uint32_t number) { listChainsFrom(work, minHits, number); });
}

}  // namespace

void findNtuplets(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const gpu::Shape perConnection{gpu::blocksFor(work.connectionRoom.rows, threads * connectionsPerThread), threads};
  gpu::launch(stream, perConnection, countNtuplets, cuts, work);
  gpu::launch(stream, {dim3(stream.maxEvents(), work.pairCount), scanThreads}, scanOrigins, work);
  gpu::launch(stream, {1, threads}, placeEvents, work, cuts.maxTracks);
  gpu::launch(stream, perConnection, listChains, work, cuts.minHits);
}

}  // namespace penstock::tracking::ntuplets
