// Fits the tracks and grades them. They bid with atomicMax.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Fit/FitTrack.h"
#include "Plugins/Tracking/Ntuplets/Score/Contest.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fitThreads = 128;
constexpr GradingStep outOfPlay = GradingSteps;

// Gives this thread its track, if there is one. The slower, longer tracks go first.
__device__ bool findTask(const Workspace& work, FitTask& track) {
  const std::uint32_t longer = work.batch->longerFits;
  const std::uint32_t index = gpu::firstItem();
  if (index >= longer + work.batch->tripletFits) return false;
  track = work.fitTasks[index < longer ? work.tracks.room - 1 - index : index - longer];
  return true;
}

__device__ bool findHopeful(const Workspace& work, GradingStep step, FitTask& track) {
  if (gpu::firstItem() >= work.batch->hopeful[step]) return false;
  track = work.hopeful[step][gpu::firstItem()];
  return true;
}

// The whole warp calls it. A lane's track is listed if `step` is its `next`.
__device__ void listFor(const Workspace& work, GradingStep step, GradingStep next, const FitTask& track) {
  const std::uint32_t place = takeIndex(&work.batch->hopeful[step], __ballot_sync(allLanes, next == step));
  if (next == step) work.hopeful[step][place] = track;
}

__device__ Sensors sensorsOf(const Workspace& work) {
  const bool hasPatches = work.patches.address != nullptr;
  return {work.geometry.data(), static_cast<std::uint32_t>(work.geometry.size()), work.layers.data(),
          hasPatches ? work.patches.data() : nullptr, hasPatches ? static_cast<std::uint32_t>(work.patches.size()) : 0};
}

__device__ FittedTrackView viewOf(const Workspace& work, const FitTask& track) {
  return {work.tracks, track.row, work.hits.fromRow(track.firstHit), track.hits};
}

// Returns `next` if the track is still hopeful.
__device__ GradingStep keepScore(const Workspace& work, const ScoreCuts& cuts, const FitTask& track, float score,
                                 GradingStep next) {
  work.scores[track.row] = score;
  return score >= leastOwnScore(cuts, track.hits) ? next : outOfPlay;
}

template <int points>
__device__ void fit(const Workspace& work, const FitConstants& constants, const FitTask& track,
                    float (&outputs)[FitOutput::Count]) {
  FitInput inputs[points];
  forEachFitInput<points>(work.geometry.data(), work.layers.data(), work.hits.fromRow(track.firstHit),
                          work.tracks.hits[track.row],
                          [&](int point, const FitInput& input) { inputs[point] = input; });
  fitTrack<points>(
      constants, [&](int point, int input) { return inputs[point].values[input]; },
      [&](int output, float value) { outputs[output] = value; });
}

__device__ GradingStep fitAndCut(const Workspace& work, const TrackCuts& cuts, const FitTask& track) {
  const bool startsLate =
      work.hits.module[track.firstHit + work.tracks.hits[track.row][0]] >= work.layers[1].firstModule;
  float outputs[FitOutput::Count];
  if (track.hits == 3) {
    fit<3>(work, cuts.fit, track, outputs);
  } else {
    fit<mostFittedHits>(work, cuts.fit, track, outputs);
  }
  const auto outputOf = [&](int output) { return outputs[output]; };
  if (!storeAndCut(cuts.quality, track.hits, outputOf, work.tracks, track.row)) return outOfPlay;
  if (!cuts.score.isUsed) return Competing;
  const FitSummary summary{track.hits,
                           outputs[FitOutput::Pt],
                           outputs[FitOutput::Tip],
                           outputs[FitOutput::TipVariance],
                           outputs[FitOutput::Chi2],
                           startsLate,
                           track.isExtended};
  return keepScore(work, cuts.score, track, scoreOfFit(cuts.score, weightsFor(track.hits), summary), ScoringClusters);
}

__global__ void __launch_bounds__(fitThreads, 4)
    fitTracks(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  FitTask track{};
  const GradingStep next = findTask(work, track) ? fitAndCut(work, cuts, track) : outOfPlay;
  listFor(work, cuts.score.isUsed ? ScoringClusters : Competing, next, track);
}

__global__ void __launch_bounds__(fitThreads)
    scoreClusters(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  FitTask track{};
  GradingStep next = outOfPlay;
  if (findHopeful(work, ScoringClusters, track)) {
    const float score = withClusters(work.scores[track.row], cuts, sensorsOf(work), viewOf(work, track));
    next = keepScore(work, cuts.score, track, score, track.isExtended ? Competing : ScoringHoles);
  }
  listFor(work, Competing, next, track);
  listFor(work, ScoringHoles, next, track);
}

__global__ void __launch_bounds__(fitThreads)
    scoreHoles(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  FitTask track{};
  GradingStep next = outOfPlay;
  if (findHopeful(work, ScoringHoles, track)) {
    const float score = withHoles(work.scores[track.row], cuts, sensorsOf(work), viewOf(work, track));
    next = keepScore(work, cuts.score, track, score, Competing);
  }
  listFor(work, Competing, next, track);
}

__device__ Contender contenderOf(const Workspace& work, const ScoreCuts& cuts, const FitTask& track) {
  return {cuts,
          work.tracks,
          track.row,
          track.hits,
          cuts.isUsed ? work.scores[track.row] : 0,
          cuts.isUsed ? work.hits.end(track.event) - track.firstHit : 0};
}

// A contender is loose until it loses.
__global__ void __launch_bounds__(fitThreads) bidForDoublets(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  FitTask track;
  if (!findHopeful(work, Competing, track)) return;
  const Chain chain = work.chains[track.chain];
  const Atomic64 bid = contenderOf(work, cuts, track).bidForDoublets();
  work.tracks.quality[track.row] = looseTrack;
  for (const std::uint32_t doublet : chain.doublets) {
    if (doublet != none) atomicMax(&work.doublets[doublet].bestTrack, bid);
  }
}

__global__ void __launch_bounds__(fitThreads) settleDoublets(const __grid_constant__ Workspace work, ScoreCuts cuts) {
  FitTask track;
  if (!findHopeful(work, Competing, track)) return;
  const Chain chain = work.chains[track.chain];
  const Contender contender = contenderOf(work, cuts, track);
  bool outbid = false;
  for (const std::uint32_t doublet : chain.doublets) {
    outbid |= work.doublets[doublet != none ? doublet : chain.doublets[0]].bestTrack != contender.bidForDoublets();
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
  FitTask track;
  if (!findHopeful(work, Competing, track) || work.tracks.quality[track.row] != looseTrack) return;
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
  gpu::launch(stream, perTrack, bidForDoublets, work, cuts.score);
  gpu::launch(stream, perTrack, settleDoublets, work, cuts.score);
  gpu::launch(stream, perTrack, settleHits, work, cuts.score);
}

}  // namespace penstock::tracking::ntuplets
