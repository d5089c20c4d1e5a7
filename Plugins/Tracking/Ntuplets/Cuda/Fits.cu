// Fits the tracks and grades them. They bid with atomicMax.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Fit/FitTrack.h"
#include "Plugins/Tracking/Ntuplets/Score/Contest.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fitThreads = 128;

struct FittedTrack {
  std::uint32_t task;
  std::uint32_t row;
  std::uint32_t event;
  std::uint32_t firstHit;  // of that
  Chain chain;
};

// False if there are not so many. The slower, longer tracks go first.
__device__ bool findTask(const Workspace& work, std::uint32_t index, FittedTrack& track) {
  const std::uint32_t longer = work.batch->longerFits;
  if (index >= longer + work.batch->tripletFits) return false;
  const FitTask task = work.fitTasks[index < longer ? work.tracks.room - 1 - index : index - longer];
  const std::uint32_t event = work.chainGroups[task.chain].event;
  track = {index, task.row, event, work.hits.begin(event), work.chains[task.chain]};
  return true;
}

template <int points>
__device__ void fit(const Workspace& work, const FitConstants& constants, const FittedTrack& track,
                    float (&outputs)[FitOutput::Count]) {
  FitInput inputs[points];
  forEachFitInput<points>(work.geometry.data(), work.layers.data(), work.hits.fromRow(track.firstHit),
                          work.tracks.hits[track.row],
                          [&](int point, const FitInput& input) { inputs[point] = input; });
  fitTrack<points>(
      constants, [&](int point, int input) { return inputs[point].values[input]; },
      [&](int output, float value) { outputs[output] = value; });
}

__device__ Contender contenderOf(const Workspace& work, const ScoreCuts& cuts, const FittedTrack& track) {
  return {cuts,
          work.tracks,
          track.row,
          track.chain.hits(),
          cuts.isUsed ? work.scores[track.task] : 0,
          cuts.isUsed ? work.hits.end(track.event) - track.firstHit : 0};
}

// A contender is loose until it loses.
__device__ void enterContest(const Workspace& work, const ScoreCuts& cuts, const FittedTrack& track) {
  work.tracks.quality[track.row] = looseTrack;
  const Atomic64 bid = contenderOf(work, cuts, track).bidForDoublets();
  for (const std::uint32_t doublet : track.chain.doublets) {
    if (doublet != none) atomicMax(&work.doublets[doublet].bestTrack, bid);
  }
}

__device__ Sensors sensorsOf(const Workspace& work) {
  const bool hasPatches = work.patches.address != nullptr;
  return {work.geometry.data(), static_cast<std::uint32_t>(work.geometry.size()), work.layers.data(),
          hasPatches ? work.patches.data() : nullptr, hasPatches ? static_cast<std::uint32_t>(work.patches.size()) : 0};
}

__device__ FittedTrackView viewOf(const Workspace& work, const FittedTrack& track) {
  return {work.tracks, track.row, work.hits.fromRow(track.firstHit), track.chain.hits()};
}

// The whole warp calls it.
__device__ void listHopeful(const Workspace& work, ScoringStep step, bool isHopeful, const FittedTrack& track) {
  const std::uint32_t place = takeIndex(&work.batch->hopeful[step], __ballot_sync(allLanes, isHopeful));
  if (isHopeful) work.hopeful[step][place] = track.task;
}

__device__ bool findHopeful(const Workspace& work, ScoringStep step, FittedTrack& track) {
  return gpu::firstItem() < work.batch->hopeful[step] && findTask(work, work.hopeful[step][gpu::firstItem()], track);
}

// True if it is still hopeful.
__device__ bool keepScore(const Workspace& work, const ScoreCuts& cuts, const FittedTrack& track, float score) {
  work.scores[track.task] = score;
  return score >= leastOwnScore(cuts, track.chain.hits());
}

__device__ bool isExtended(const Workspace& work, const FittedTrack& track) {
  return work.tracks.quality[track.row] == duplicateTrack;
}

// Returns whether it goes on to be scored.
__device__ bool fitAndCut(const Workspace& work, const TrackCuts& cuts, const FittedTrack& track) {
  float outputs[FitOutput::Count];
  if (track.chain.hits() == 3) {
    fit<3>(work, cuts.fit, track, outputs);
  } else {
    fit<mostFittedHits>(work, cuts.fit, track, outputs);
  }
  const auto outputOf = [&](int output) { return outputs[output]; };
  if (!storeAndCut(cuts.quality, track.chain.hits(), outputOf, work.tracks, track.row)) return false;
  if (!cuts.score.isUsed) {
    enterContest(work, cuts.score, track);
    return false;
  }
  return keepScore(work, cuts.score, track,
                   scoreOfFit(cuts.score, weightsFor(track.chain.hits()), sensorsOf(work), viewOf(work, track),
                              isExtended(work, track)));
}

__global__ void __launch_bounds__(fitThreads, 4)
    fitTracks(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  FittedTrack track{};
  listHopeful(work, ScoringClusters, findTask(work, gpu::firstItem(), track) && fitAndCut(work, cuts, track), track);
}

__global__ void __launch_bounds__(fitThreads)
    scoreClusters(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  FittedTrack track{};
  const bool isHopeful = findHopeful(work, ScoringClusters, track) &&
                         keepScore(work, cuts.score, track,
                                   withClusters(work.scores[track.task], cuts, sensorsOf(work), viewOf(work, track)));
  const bool isDone = isHopeful && isExtended(work, track);
  if (isDone) enterContest(work, cuts.score, track);
  listHopeful(work, ScoringHoles, isHopeful && !isDone, track);
}

__global__ void __launch_bounds__(fitThreads)
    scoreHoles(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  FittedTrack track{};
  if (!findHopeful(work, ScoringHoles, track)) return;
  const float score = withHoles(work.scores[track.task], cuts, sensorsOf(work), viewOf(work, track));
  if (keepScore(work, cuts.score, track, score)) enterContest(work, cuts.score, track);
}

__global__ void __launch_bounds__(fitThreads) settleDoublets(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  FittedTrack track;
  if (!findTask(work, gpu::firstItem(), track) || work.tracks.quality[track.row] != looseTrack) return;
  const Contender contender = contenderOf(work, cuts, track);
  bool outbid = false;
  for (const std::uint32_t doublet : track.chain.doublets) {
    outbid |= doublet != none && work.doublets[doublet].bestTrack != contender.bidForDoublets();
  }
  if (outbid) {
    work.tracks.quality[track.row] = duplicateTrack;
    return;
  }
  for (const std::int32_t hit : work.tracks.hits[track.row]) {
    if (hit != noRow) atomicMax(&work.bestTrackOfHit[track.firstHit + hit], Atomic64{contender.bidForHits()});
  }
  if (contender.marksCollision())
    atomicAdd(&work.collisions[track.event].counts[CollisionProfile::binOf(work.tracks.zip[track.row])], 1U);
}

__global__ void __launch_bounds__(fitThreads) settleHits(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  FittedTrack track;
  if (!findTask(work, gpu::firstItem(), track) || work.tracks.quality[track.row] != looseTrack) return;
  const Contender contender = contenderOf(work, cuts, track);
  std::uint32_t lost = 0;
  for (const std::int32_t hit : work.tracks.hits[track.row]) {
    lost += hit != noRow && work.bestTrackOfHit[track.firstHit + hit] != contender.bidForHits() ? 1 : 0;
  }
  work.tracks.quality[track.row] =
      contender.finalQuality(lost, work.tracks, cuts.isUsed ? work.collisions + track.event : nullptr);
}

}  // namespace

void fitAndGrade(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const gpu::Shape perTrack{gpu::blocksFor(work.tracks.room, fitThreads), fitThreads};
  gpu::launch(stream, perTrack, fitTracks, work, cuts);
  if (cuts.score.isUsed) {
    gpu::launch(stream, perTrack, scoreClusters, work, cuts);
    gpu::launch(stream, perTrack, scoreHoles, work, cuts);
  }
  gpu::launch(stream, perTrack, settleDoublets, work, cuts.score);
  gpu::launch(stream, perTrack, settleHits, work, cuts.score);
}

}  // namespace penstock::tracking::ntuplets
