// Tracks compete for doublets and hits by bidding with atomicMax. No two bids are equal, so the winner is fixed.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Fit/FitTrack.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fitThreads = 128;
constexpr unsigned rowBits = 31;
constexpr unsigned tipBits = 31;
constexpr std::uint32_t tipMask = (1U << tipBits) - 1;

// Higher for less |tip|.
__device__ Atomic64 closeness(float tip) { return ~__float_as_uint(tip) & tipMask; }

__device__ Atomic64 bidForDoublets(float tip, std::uint32_t row) { return closeness(tip) << 32 | ~row; }

// Longer tracks outbid all triplets, and tie with those of their own length.
__device__ Atomic64 bidForHits(std::uint32_t hits, float tip, std::uint32_t row) {
  return hits > 3 ? Atomic64{hits - 3} << (tipBits + rowBits) : closeness(tip) << rowBits | row;
}

struct FittedTrack {
  std::uint32_t row;
  std::uint32_t firstHit;  // of its event
  Chain chain;
};

// Gives this thread its track, if there is one. The slower, longer tracks go first.
__device__ bool findTask(const Workspace& work, FittedTrack& track) {
  const std::uint32_t longer = work.batch->longerFits;
  const std::uint32_t index = gpu::firstItem();
  if (index >= longer + work.batch->tripletFits) return false;
  const FitTask task = work.fitTasks[index < longer ? work.tracks.room - 1 - index : index - longer];
  track = {task.row, work.hits.begin(work.chainGroups[task.chain].event), work.chains[task.chain]};
  return true;
}

template <int points>
__device__ void fit(const Workspace& work, const FitConstants& constants, const FittedTrack& track,
                    float (&outputs)[FitOutput::Count]) {
  FitInput inputs[points];
  for (int point = 0; point < points; ++point) {
    inputs[point] = fitInputOf(work.geometry.data(), work.hits, track.firstHit + work.tracks.hits[track.row][point]);
  }
  fitTrack<points>(
      constants, [&](int point, int input) { return inputs[point].values[input]; },
      [&](int output, float value) { outputs[output] = value; });
}

__global__ void __launch_bounds__(fitThreads, 4)
    fitTracks(const __grid_constant__ Workspace work, FitConstants constants, QualityCuts cuts) {
  FittedTrack track;
  if (!findTask(work, track)) return;
  float outputs[FitOutput::Count];
  if (track.chain.hits() == 3) {
    fit<3>(work, constants, track, outputs);
  } else {
    fit<mostFittedHits>(work, constants, track, outputs);
  }
  if (!storeAndGrade(
          cuts, track.chain.hits(), [&](int output) { return outputs[output]; }, work.tracks, track.row))
    return;
  const Atomic64 bid = bidForDoublets(outputs[FitOutput::Tip], track.row);
  for (const std::uint32_t doublet : track.chain.doublets) {
    if (doublet != none) atomicMax(&work.doublets[doublet].bestTrack, bid);
  }
}

__global__ void __launch_bounds__(fitThreads) settleDoublets(const __grid_constant__ Workspace work) {
  FittedTrack track;
  if (!findTask(work, track) || work.tracks.quality[track.row] != looseTrack) return;
  const float tip = work.tracks.tip[track.row];
  bool outbid = false;
  for (const std::uint32_t doublet : track.chain.doublets) {
    outbid |= doublet != none && work.doublets[doublet].bestTrack != bidForDoublets(tip, track.row);
  }
  if (outbid) {
    work.tracks.quality[track.row] = duplicateTrack;
    return;
  }
  const Atomic64 bid = bidForHits(track.chain.hits(), tip, track.row);
  for (const std::int32_t hit : work.tracks.hits[track.row]) {
    if (hit != noRow) atomicMax(&work.bestTrackOfHit[track.firstHit + hit], bid);
  }
}

__global__ void __launch_bounds__(fitThreads) settleHits(const __grid_constant__ Workspace work) {
  FittedTrack track;
  if (!findTask(work, track) || work.tracks.quality[track.row] != looseTrack) return;
  const Atomic64 bid = bidForHits(track.chain.hits(), work.tracks.tip[track.row], track.row);
  bool outbid = false;
  for (const std::int32_t hit : work.tracks.hits[track.row]) {
    outbid |= hit != noRow && work.bestTrackOfHit[track.firstHit + hit] != bid;
  }
  if (outbid) work.tracks.quality[track.row] = duplicateTrack;
}

}  // namespace

void fitAndGrade(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const gpu::Shape perTrack{gpu::blocksFor(work.tracks.room, fitThreads), fitThreads};
  gpu::launch(stream, perTrack, fitTracks, work, cuts.fit, cuts.quality);
  gpu::launch(stream, perTrack, settleDoublets, work);
  gpu::launch(stream, perTrack, settleHits, work);
}

}  // namespace penstock::tracking::ntuplets
