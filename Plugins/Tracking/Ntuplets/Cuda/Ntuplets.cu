// Numbers the tracks without a sort: counts and scans give each origin its rows, and the few chains of one origin then
// rank themselves.

#include <cub/block/block_scan.cuh>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned scanThreads = 256;

// Calls `visit(chain)` for each n-tuplet that begins with `chain`, until it returns false. The last of the `length`
// doublets so far has `links`.
template <std::uint32_t length, class Visit>
__device__ bool forEachNtuplet(const Workspace& work, std::uint32_t minHits, Chain chain, DoubletState::Links links,
                               const Visit& visit) {
  bool extended = false;
  if constexpr (length + 1 < mostTrackHits) {
    for (std::uint32_t number = links.firstOutward; number != none;) {
      const Connection connection = work.connections[number];
      const DoubletState::Links onward = work.doublets[connection.doublets[1]].links;
      number = connection.nextOutward;
      if (onward.removed) continue;
      extended = true;
      Chain longer = chain;
      longer.doublets[length] = connection.doublets[1];
      if (!forEachNtuplet<length + 1>(work, minHits, longer, onward, visit)) return false;
    }
  }
  return extended || length + 1 < minHits || visit(chain);
}

template <class Visit>
__device__ void forEachNtupletFrom(const Workspace& work, std::uint32_t minHits, const Connection& start,
                                   const Visit& visit) {
  const DoubletState::Links links = work.doublets[start.doublets[1]].links;
  if (!links.removed)
    forEachNtuplet<2>(work, minHits, {start.doublets[0], start.doublets[1], none, none}, links, visit);
}

// One thread for each connection.
__global__ void __launch_bounds__(threads)
    countNtuplets(const __grid_constant__ TrackCuts cuts, const __grid_constant__ Workspace work) {
  const std::uint32_t number = gpu::firstItem();
  if (!work.hasConnection(number)) return;
  const Connection start = work.connections[number];
  work.offsetInOrigin[number] = none;
  if (work.events[start.event].outcome != Outcome::Done) return;
  const DoubletKey key = work.doublets[start.doublets[0]].key;
  if (!work.origins[key.pair()].starts || work.doublets[start.doublets[0]].links.removed) return;

  std::uint32_t count = 0;
  forEachNtupletFrom(work, cuts.minHits, start, [&](const Chain& chain) {
    const std::uint32_t hits = chain.hits();
    for (const std::uint32_t doublet : chain.doublets) {
      if (hits > 3 && doublet != none) work.doublets[doublet].links.onTrack[hits - 3] = true;
    }
    return ++count <= cuts.automaton.maxPerHit;
  });
  if (count == 0) return;
  const std::uint32_t firstHit = work.hits.begin(start.event) + key.inner();
  const std::uint32_t offset = atomicAdd(&work.tracksFrom(work.origins[key.pair()].startColumn, firstHit), count);
  work.offsetInOrigin[number] = offset;
  if (offset + count > cuts.automaton.maxPerHit) work.events[start.event].outcome = Outcome::TooBusy;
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
    std::uint32_t* origins = &work.tracksFrom(pair.startColumn, work.hits.begin(event));
    const std::uint32_t* bins = work.rings.binsOf(event, pair.inner);
    const std::uint32_t end = bins[phiBins];
    for (std::uint32_t chunk = bins[0]; chunk < end; chunk += scanThreads * perThread) {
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

// One thread for each connection.
__global__ void __launch_bounds__(threads) listChains(const __grid_constant__ Workspace work, std::uint32_t minHits) {
  const std::uint32_t number = gpu::firstItem();
  if (!work.hasConnection(number)) return;
  const std::uint32_t offset = work.offsetInOrigin[number];
  const Connection start = work.connections[number];
  if (offset == none || work.events[start.event].outcome != Outcome::Done) return;
  const DoubletKey key = work.doublets[start.doublets[0]].key;
  const std::uint32_t begin =
      work.tracks.begin(start.event) + work.tracksOfPair(start.event, key.pair()) +
      work.tracksFrom(work.origins[key.pair()].startColumn, work.hits.begin(start.event) + key.inner());
  std::uint32_t next = begin + offset;
  forEachNtupletFrom(work, minHits, start, [&](const Chain& chain) {
    work.chains[next] = chain;
    work.chainGroups[next++] = {start.event, begin};
    return true;
  });
}

// Neither of two chains is the start of the other, so they differ at a doublet that both have.
__device__ bool precedes(const Workspace& work, const Chain& left, const Chain& right) {
  std::uint32_t leftDoublet = 0;
  std::uint32_t rightDoublet = 0;
  for (int step = mostTrackHits - 2; step >= 0; --step) {
    if (left.doublets[step] == right.doublets[step]) continue;
    leftDoublet = left.doublets[step];
    rightDoublet = right.doublets[step];
  }
  return work.doublets[leftDoublet].key.bits < work.doublets[rightDoublet].key.bits;
}

// Writes a chain's hits and first quality. Returns false if it shares a doublet with a longer track.
__device__ bool writeTrack(const Workspace& work, const Chain& chain, std::uint32_t row) {
  const std::uint32_t hits = chain.hits();
  bool beaten = false;
  for (std::uint32_t step = 0; step < mostTrackHits - 1; ++step) {
    std::int32_t hit = noRow;
    if (chain.doublets[step] != none) {
      const DoubletState& doublet = work.doublets[chain.doublets[step]];
      const DoubletKey key = doublet.key;
      const DoubletState::Links links = doublet.links;
      if (step == 0) work.tracks.hits[row][0] = key.inner();
      hit = key.outer();
      beaten |= (hits < 4 && links.onTrack[1]) || (hits < 5 && links.onTrack[2]);
    }
    work.tracks.hits[row][step + 1] = hit;
  }
  work.tracks.quality[row] = beaten ? duplicateTrack : badTrack;
  return !beaten;
}

// The block clears as many rows as it has threads, in contiguous stores.
__device__ void clearFits(const DeviceView<Tracks>& tracks, std::uint32_t total) {
  constexpr std::uint32_t entries = varianceIndex(4) + 1;
  const std::uint32_t firstRow = blockIdx.x * threads;
  const std::uint32_t rows = min(total - firstRow, threads);
  auto* covariances = reinterpret_cast<float*>(tracks.covariance + firstRow);
  for (std::uint32_t entry = threadIdx.x; entry < rows * entries; entry += threads) covariances[entry] = 0;
  if (threadIdx.x >= rows) return;
  const std::uint32_t row = firstRow + threadIdx.x;
  tracks.phi[row] = tracks.tip[row] = tracks.q_over_pt[row] = tracks.cot_theta[row] = 0;
  tracks.zip[row] = tracks.pt[row] = tracks.eta[row] = tracks.chi2[row] = 0;
}

// One thread for each chain.
__global__ void __launch_bounds__(threads) rankChains(const __grid_constant__ Workspace work, bool fitsAll) {
  const std::uint32_t total = work.tracks.size();
  if (blockIdx.x * threads >= total) return;
  clearFits(work.tracks, total);

  const std::uint32_t self = gpu::firstItem();
  FitTask task{};
  std::uint32_t hitsToFit = 0;
  if (self < total) {
    const Chain chain = work.chains[self];
    const auto [event, begin] = work.chainGroups[self];
    std::uint32_t row = begin;
    for (std::uint32_t other = begin; other < total && work.chainGroups[other].begin == begin; ++other) {
      if (other != self && precedes(work, work.chains[other], chain)) ++row;
    }
    const std::uint32_t firstHit = work.hits.begin(event);
    const bool isExtended = !writeTrack(work, chain, row);
    if (!isExtended || fitsAll) hitsToFit = chain.hits();
    task = {self, row, firstHit, static_cast<std::uint16_t>(event), static_cast<std::uint8_t>(hitsToFit), isExtended};
  }
  const std::uint32_t asTriplet = takeIndex(&work.batch->tripletFits, __ballot_sync(allLanes, hitsToFit == 3));
  const std::uint32_t asLonger = takeIndex(&work.batch->longerFits, __ballot_sync(allLanes, hitsToFit > 3));
  if (hitsToFit != 0) work.fitTasks[hitsToFit == 3 ? asTriplet : work.tracks.room - 1 - asLonger] = task;
}

}  // namespace

void findNtuplets(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const gpu::Shape perConnection{gpu::blocksFor(work.connectionRoom.rows, threads), threads};
  gpu::launch(stream, perConnection, countNtuplets, cuts, work);
  gpu::launch(stream, {dim3(stream.maxEvents(), work.pairCount), scanThreads}, scanOrigins, work);
  gpu::launch(stream, {1, threads}, placeEvents, work, cuts.maxTracks);
  gpu::launch(stream, perConnection, listChains, work, cuts.minHits);
  gpu::launch(stream, {gpu::blocksFor(work.tracks.room, threads), threads}, rankChains, work, cuts.score.isUsed);
}

}  // namespace penstock::tracking::ntuplets
