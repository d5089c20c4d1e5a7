// Candidates bid for hits with atomicMax. No two bids are equal, so the winner is fixed. A track is kept as a list
// through its hits until all passes are done.

#include "CUDACore/Scan.cuh"
#include "Plugins/Tracking/Finder/Cuda/FinderWork.cuh"

namespace penstock::tracking {
namespace {

constexpr unsigned bidThreads = 128;

// `use(candidate, event)` for those that are still in the contest.
template <class Use>
__device__ void forEachCandidate(const FinderWork& work, std::uint32_t pass, const Use& use) {
  const std::uint32_t count = work.hits.events() == 0 ? 0 : work.counts[pass].stems;
  for (std::uint32_t index = gpu::firstItem(); index < count; index += gpu::itemStep()) {
    if (work.candidates[index].kept != 0) use(work.candidates[index], work.stems[index].event);
  }
}

__global__ void __launch_bounds__(bidThreads)
    bidForHits(const __grid_constant__ FinderWork work, std::uint32_t pass, std::uint32_t round, float minScore) {
  forEachCandidate(work, pass, [&](Candidate& candidate, std::uint32_t event) {
    const std::uint32_t first = work.hits.begin(event);
    candidate.dropTaken(work.taken + first, minScore);
    const Atomic64 bid = candidate.bid(round);
    for (std::uint32_t bits = candidate.kept; bits != 0; bits &= bits - 1) {
      atomicMax(work.bids + first + candidate.hits[__ffs(bits) - 1], bid);
    }
  });
}

__global__ void __launch_bounds__(bidThreads)
    awardHits(const __grid_constant__ FinderWork work, std::uint32_t pass, std::uint32_t round) {
  forEachCandidate(work, pass, [&](Candidate& candidate, std::uint32_t event) {
    const std::uint32_t first = work.hits.begin(event);
    const Atomic64 bid = candidate.bid(round);
    for (std::uint32_t bits = candidate.kept; bits != 0; bits &= bits - 1) {
      if (work.bids[first + candidate.hits[__ffs(bits) - 1]] != bid) return;
    }
    std::uint32_t next = none;
    for (std::uint32_t index = candidate.count; index-- > 0;) {
      if (!candidate.keeps(index)) continue;
      const std::uint32_t hit = first + candidate.hits[index];
      work.taken[hit] = 1;
      atomicSub(work.freeHitsOf(event) + gridRowOf(*work.geometry, work.points[hit]), 1);
      work.nextOnTrack[hit] = next;
      next = candidate.hits[index];
    }
    work.startsTrack[first + next] = 1;
    work.heads[first + next] = {candidate.keptScore(), static_cast<std::uint8_t>(candidate.keptLayers()),
                                static_cast<std::uint8_t>(candidate.holes), static_cast<std::uint16_t>(pass)};
    candidate.kept = 0;
  });
}

// An event that failed in a late pass has tracks from the earlier ones.
__global__ void dropFailedEvents(const __grid_constant__ FinderWork work) {
  const std::uint32_t event = blockIdx.x;
  if (event >= work.hits.events() || work.isLive(event)) return;
  if (threadIdx.x == 0) (work.tallies[event].outcome == Outcome::BadHits ? work.badHits : work.tooBusy).raise(event);
  for (std::uint32_t hit = work.hits.begin(event) + threadIdx.x; hit < work.hits.end(event); hit += blockDim.x)
    work.startsTrack[hit] = 0;
}

// `tracksBefore` counts the tracks that start at earlier hits of the batch.
__global__ void writeTracksInOrder(const __grid_constant__ FinderWork work, const std::uint32_t* tracksBefore) {
  const std::uint32_t event = blockIdx.y;
  const std::uint32_t events = work.hits.events();
  if (event >= events) return;
  const std::uint32_t first = work.hits.begin(event);
  const std::uint32_t total = tracksBefore[work.hits.offsets[events]];
  if (gpu::firstItem() == 0) {
    work.tracks.offsets[event] = tracksBefore[first];
    if (event == 0) work.tracks.offsets[events] = total, work.trackRoom.claim(total);
  }
  if (total > work.trackRoom.rows) return;
  for (std::uint32_t start = first + gpu::firstItem(); start < work.hits.end(event); start += gpu::itemStep()) {
    if (work.startsTrack[start] == 0) continue;
    const std::uint32_t row = tracksBefore[start];
    std::uint32_t count = 0;
    for (std::uint32_t hit = start - first; hit != none; hit = work.nextOnTrack[first + hit]) {
      work.tracks.hits[row][count++] = static_cast<std::int32_t>(hit);
      work.links.track[first + hit] = static_cast<std::int32_t>(row - tracksBefore[first]);
    }
    work.tracks.hit_count[row] = static_cast<std::uint8_t>(count);
    for (; count < mostWholeTrackHits; ++count) work.tracks.hits[row][count] = noRow;
    const TrackHead head = work.heads[start];
    work.tracks.layers[row] = head.layers;
    work.tracks.holes[row] = head.holes;
    work.tracks.pass[row] = static_cast<std::uint8_t>(head.pass);
    work.tracks.score[row] = head.score;
  }
}

}  // namespace

void resolveCandidates(const Stream& stream, const FinderWork& work, const Pass& pass, std::uint32_t number) {
  const gpu::Shape shape{gpu::blocksFor(work.candidateRoom.rows, 2 * bidThreads), bidThreads};
  for (std::uint32_t round = number * biddingRounds; round < (number + 1) * biddingRounds; ++round) {
    gpu::launch(stream, shape, bidForHits, work, number, round, pass.minScore);
    gpu::launch(stream, shape, awardHits, work, number, round);
  }
}

void writeWholeTracks(Stream& stream, const FinderWork& work) {
  gpu::launch(stream, {stream.maxEvents(), 256}, dropFailedEvents, work);
  const std::uint32_t* tracksBefore = gpu::exclusiveSum(stream, work.hits, work.startsTrack);
  gpu::launch(stream, work.overHits(stream), writeTracksInOrder, work, tracksBefore);
}

}  // namespace penstock::tracking
