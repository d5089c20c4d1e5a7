// The tracks that have passed the cuts bid with atomicMax, first for doublets and then for hits.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Score/Contest.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned contestThreads = 128;

__device__ Contender contenderOf(const Workspace& work, const ScoreCuts& cuts, const FitTask& track) {
  return {cuts,
          track.row,
          track.hits,
          readOnly(work.tracks.tip[track.row]),
          cuts.isUsed ? readOnly(work.scores[track.row]) : 0,
          work.hits.end(track.event) - work.hits.begin(track.event)};
}

__global__ void __launch_bounds__(contestThreads)
    bidForDoublets(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  work.hopeful.forEach(Competing, {}, [&](bool exists, const FitTask& track) {
    if (!exists) return;
    const Chain chain = readOnly(work.chains[track.chain]);
    const Atomic64 bid = contenderOf(work, cuts, track).bidForDoublets();
    for (const std::uint32_t doublet : chain.doublets) {
      if (doublet != none) atomicMax(&work.doublets[doublet].bestBid(), bid);
    }
  });
}

// Those that win are loose for now.
__global__ void __launch_bounds__(contestThreads)
    settleDoublets(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  work.hopeful.forEach(Competing, {}, [&](bool exists, const FitTask& track) {
    if (!exists) return;
    const Chain chain = readOnly(work.chains[track.chain]);
    const Contender contender = contenderOf(work, cuts, track);
    bool outbid = false;
    for (const std::uint32_t doublet : chain.doublets) {
      if (doublet != none) outbid |= readOnly(work.doublets[doublet].bestBid()) != contender.bidForDoublets();
    }
    work.tracks.quality[track.row] = outbid ? duplicateTrack : looseTrack;
    if (outbid) return;
    for (std::uint32_t point = 0; point < mostTrackHits; ++point) {
      if (point < track.hits)
        atomicMax(&work.bestTrackOfHit[track.hitRows.at[point]], Atomic64{contender.bidForHits()});
    }
    if (contender.marksCollision())
      atomicAdd(&work.collisions[track.event].counts[CollisionProfile::binOf(work.tracks.zip[track.row])], 1U);
  });
}

__global__ void __launch_bounds__(contestThreads) settleHits(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  work.hopeful.forEach(Competing, {}, [&](bool exists, const FitTask& track) {
    if (!exists || work.tracks.quality[track.row] != looseTrack) return;
    const Contender contender = contenderOf(work, cuts, track);
    std::uint32_t lost = 0;
    for (std::uint32_t point = 0; point < mostTrackHits; ++point)
      lost += (readOnly(work.bestTrackOfHit[track.hitRows.at[point]]) != contender.bidForHits()) & (point < track.hits)
                  ? 1
                  : 0;
    work.tracks.quality[track.row] =
        contender.finalQuality(lost, work.tracks, cuts.isUsed ? work.collisions + track.event : nullptr);
  });
}

}  // namespace

void settleContest(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const gpu::Shape perTrack{gpu::fewBlocks(blocksForFewTracks(work, contestThreads), 2), contestThreads};
  gpu::launch(stream, perTrack, bidForDoublets, work, cuts.score);
  gpu::launch(stream, perTrack, settleDoublets, work, cuts.score);
  gpu::launch(stream, perTrack, settleHits, work, cuts.score);
}

}  // namespace penstock::tracking::ntuplets
