// Gives each chain its row: those of one origin rank themselves by their doublets' keys.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned orderThreads = 128;

// Zero past its end. Neither of two chains is the start of the other, so that never decides.
struct alignas(16) ChainKeys {
  DoubletKey at[mostTrackHits - 1];

  __device__ bool precedes(const ChainKeys& other) const {
    bool isLess = false;
    for (int step = mostTrackHits - 2; step >= 0; --step)
      isLess = (at[step].bits < other.at[step].bits) | ((at[step].bits == other.at[step].bits) & isLess);
    return isLess;
  }
};

struct ChainFacts {
  ChainKeys keys{};
  std::uint32_t hits = 0;
  bool isExtended = false;  // it shares a doublet with a longer track
};

__device__ ChainFacts factsOf(const Workspace& work, std::uint32_t number) {
  const Chain chain = work.chains[number];
  ChainFacts facts{.hits = chain.hits()};
  for (std::uint32_t step = 0; step < mostTrackHits - 1; ++step) {
    const DoubletState doublet =
        chain.doublets[step] == none ? DoubletState{} : readOnly(work.doublets[chain.doublets[step]]);
    facts.keys.at[step] = doublet.key;
    facts.isExtended |= ((facts.hits < 4) & doublet.links.onTrack[0]) | ((facts.hits < 5) & doublet.links.onTrack[1]);
  }
  return facts;
}

// The whole warp calls these. A lane past the `total` has a group that begins with itself.
__device__ std::uint32_t endOfGroup(const Workspace& work, std::uint32_t begin, std::uint32_t total) {
  const std::uint32_t self = gpu::firstItem();
  const std::uint32_t lastBegin = __shfl_sync(allLanes, begin, warpLanes - 1);
  std::uint32_t lastEnd = self - laneNumber() + warpLanes;
  for (std::uint32_t more = warpLanes; more == warpLanes; lastEnd += more) {
    const std::uint32_t other = lastEnd + laneNumber();
    more = __popc(__ballot_sync(allLanes, other < total && work.chainGroups[other].begin == lastBegin));
  }
  const std::uint32_t laterStarts = __ballot_sync(allLanes, begin == self) >> laneNumber() >> 1;
  return min(laterStarts != 0 ? self + __ffs(laterStarts) : lastEnd, total);
}

// Each lane fetches the keys of one chain at a time for all.
__device__ std::uint32_t rankInGroup(const Workspace& work, const ChainKeys& own, std::uint32_t begin,
                                     std::uint32_t end) {
  __shared__ ChainKeys fetched[orderThreads];
  const ChainKeys* ofWarp = fetched + (threadIdx.x - laneNumber());
  const std::uint32_t endOfAll = __shfl_sync(allLanes, end, warpLanes - 1);
  const std::uint32_t firstOwn = gpu::firstItem() - laneNumber();
  std::uint32_t rank = 0;
  const std::uint32_t beginOfAll = __shfl_sync(allLanes, begin, 0);
  for (std::uint32_t first = beginOfAll - beginOfAll % warpLanes; first < endOfAll; first += warpLanes) {
    const std::uint32_t number = first + laneNumber();
    if (number >= beginOfAll && number < endOfAll)
      fetched[threadIdx.x] = first == firstOwn ? own : factsOf(work, number).keys;
    __syncwarp();
#pragma unroll 2
    for (std::uint32_t other = max(begin, first); other < min(end, first + warpLanes); ++other)
      rank += ofWarp[other - first].precedes(own) ? 1 : 0;
    __syncwarp();
  }
  return rank;
}

// The block clears as many rows as it has threads, in contiguous stores.
__device__ void clearFits(const DeviceView<Tracks>& tracks, std::uint32_t total) {
  const std::uint32_t firstRow = blockIdx.x * orderThreads;
  const std::uint32_t rows = min(total - firstRow, orderThreads);
  auto* covariances = reinterpret_cast<float*>(tracks.covariance + firstRow);
  for (std::uint32_t entry = threadIdx.x; entry < rows * covarianceEntries; entry += orderThreads)
    covariances[entry] = 0;
  if (threadIdx.x >= rows) return;
  const std::uint32_t row = firstRow + threadIdx.x;
  tracks.phi[row] = tracks.tip[row] = tracks.q_over_pt[row] = tracks.cot_theta[row] = 0;
  tracks.zip[row] = tracks.pt[row] = tracks.eta[row] = tracks.chi2[row] = 0;
}

// One thread for each chain. It writes the track's hits and first quality.
__global__ void __launch_bounds__(orderThreads) rankChains(const __grid_constant__ Workspace work, bool fitsAll) {
  const std::uint32_t total = work.tracks.size();
  const std::uint32_t self = gpu::firstItem();
  if (blockIdx.x * orderThreads >= total) return;
  if (!fitsAll) clearFits(work.tracks, total);

  const bool exists = self < total;
  const auto [event, begin] = exists ? work.chainGroups[self] : ChainGroup{0, self};
  const ChainFacts own = exists ? factsOf(work, self) : ChainFacts{};
  const std::uint32_t firstHit = work.hits.begin(event);
  const std::uint32_t row = begin + rankInGroup(work, own.keys, begin, endOfGroup(work, begin, total));
  const auto hitAt = [&](std::uint32_t point) {
    return point == 0 ? own.keys.at[0].inner() : own.keys.at[point - 1].outer();
  };
  if (exists) {
    for (std::uint32_t point = 0; point < mostTrackHits; ++point)
      work.tracks.hits[row][point] = point < own.hits ? static_cast<std::int32_t>(hitAt(point)) : noRow;
    work.tracks.quality[row] = own.isExtended ? duplicateTrack : badTrack;
  }
  const FitKind kind = own.hits == 3 ? Triplets : LongerTracks;
  work.fits.add(exists && (fitsAll || !own.isExtended) ? kind : TaskLists::neither,
                {HitRows::of(own.hits, [&](std::uint32_t point) { return firstHit + hitAt(point); }), self, row,
                 static_cast<std::uint16_t>(event), static_cast<std::uint8_t>(own.hits), own.isExtended});
}

}  // namespace

void orderTracks(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {gpu::blocksFor(work.tracks.room, orderThreads), orderThreads}, rankChains, work,
              cuts.score.isUsed);
}

}  // namespace penstock::tracking::ntuplets
