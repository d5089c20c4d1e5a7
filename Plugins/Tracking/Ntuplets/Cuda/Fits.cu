// Fits the tracks, cuts on the fits, and scores the fits and the clusters.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"
#include "Plugins/Tracking/Ntuplets/Fit/FitTrack.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fitThreads = 128;

template <int points>
__device__ void fit(const Workspace& work, const FitConstants& constants, const FitTask& track,
                    float (&outputs)[FitOutput::Count]) {
  float inputs[points][FitInput::Count];
  const auto inputOf = [&](int point, int input) -> float& { return inputs[point][input]; };
  gatherFitInputs<points>(work.geometry.data(), work.layers.data(), work.packedHits, track.hitRows.at, inputOf);
  fitTrack<points>(constants, inputOf, [&](int output, float value) { outputs[output] = value; });
}

// A warp's covariances go through shared memory, so that a store covers two rows and not a number of each.
struct Covariances {
  static constexpr std::uint32_t lanesForRow = warpLanes / 2;
  static_assert(covarianceEntries <= lanesForRow);

  float values[warpLanes][covarianceEntries];
  std::uint32_t rows[warpLanes];  // `none` for a lane without a track

  // The whole warp calls it.
  __device__ void storeIn(const DeviceView<Tracks>& tracks) const {
    __syncwarp();
    const std::uint32_t entry = laneNumber() % lanesForRow;
#pragma unroll
    for (std::uint32_t step = 0; step < warpLanes; step += 2) {
      const std::uint32_t lane = step + laneNumber() / lanesForRow;
      if ((entry < covarianceEntries) & (rows[lane] != none))
        tracks.covariance[rows[lane]][entry] = values[lane][entry];
    }
    __syncwarp();
  }
};

// Returns the track's next step.
template <int points>
__device__ std::uint32_t fitAndCut(const Workspace& work, const TrackCuts& cuts, const FitTask& waiting,
                                   float (&covariance)[covarianceEntries]) {
  float outputs[FitOutput::Count];
  fit<points>(work, cuts.fit, waiting, outputs);
  asm volatile("" ::: "memory");  // so that the task is read again, and not kept in registers
  FitTask track = waiting;
  if constexpr (points == 3) track.hits = points;  // so that the compiler knows
  const auto outputOf = [&](int output) { return outputs[output]; };
  const bool isFinite = isFiniteFit(outputOf);
  if (!isFinite) {
    for (float& output : outputs) output = 0;
  }
  for (float& entry : covariance) entry = 0;
  storeFit(outputOf, work.tracks, track.row, covariance);
  if (!isFinite || !fitPassesCuts(cuts.quality, track.hits, outputOf)) return TaskLists::neither;
  if (!cuts.score.isUsed) return Competing;

  const float least = leastOwnScore(cuts.score, track.hits);
  const FitSummary summary{track.hits,
                           outputs[FitOutput::Pt],
                           outputs[FitOutput::Tip],
                           outputs[FitOutput::TipVariance],
                           outputs[FitOutput::Chi2],
                           readOnly(work.packedHits[track.hitRows.at[0]]).layer > 0,
                           track.isExtended};
  // No cluster adds to a score, so one that is too low already stays so.
  const float score = withClusters(scoreOfFit(cuts.score, weightsFor(track.hits), summary), cuts, work.sensors(),
                                   work.viewOf(track), outputs[FitOutput::QOverPt], outputs[FitOutput::CotTheta]);
  if (!(score >= least)) return TaskLists::neither;
  work.scores[track.row] = score;
  return track.isExtended ? Competing : ScoringHoles;
}

// One kernel for both kinds would not fit the cache of instructions. The longer tracks spill a little, which costs less
// than a block fewer does.
template <FitKind kind>
__global__ void __launch_bounds__(fitThreads, 4)
    fitTracks(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts, TaskRange range) {
  __shared__ Covariances ofWarps[fitThreads / warpLanes];
  __shared__ FitTask waiting[fitThreads];
  Covariances& covariances = ofWarps[threadIdx.x / warpLanes];
  constexpr int points = kind == Triplets ? 3 : mostFittedHits;
  work.fits.forEach(kind, range, [&](bool exists, const FitTask& track) {
    FitTask& own = waiting[threadIdx.x];
    own = track;
    covariances.rows[laneNumber()] = exists ? track.row : none;
    float(&covariance)[covarianceEntries] = covariances.values[laneNumber()];
    work.hopeful.add(exists ? fitAndCut<points>(work, cuts, own, covariance) : TaskLists::neither, own);
    covariances.storeIn(work.tracks);
  });
}

// A fit has more code than a multiprocessor caches. All its warps would wait together for each instruction to come from
// memory, so a few scouts take the first tasks, and hold few registers meanwhile.
void launchAfterScouts(const Stream& stream, void (*kernel)(Workspace, TrackCuts, TaskRange), const Workspace& work,
                       const TrackCuts& cuts) {
  const unsigned blocks = blocksForFewTracks(work, fitThreads);
  const unsigned scouts = gpu::fewBlocks(blocks, 1) < blocks ? 16 : 0;  // a short list is better not made to wait
  if (scouts > 0) gpu::launch(stream, {scouts, warpLanes}, kernel, work, cuts, TaskRange{0, scouts * warpLanes});
  gpu::launch(stream, {blocks, fitThreads}, kernel, work, cuts, TaskRange{scouts * warpLanes});
}

}  // namespace

void fitAndScore(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  launchAfterScouts(stream, fitTracks<LongerTracks>, work, cuts);
  launchAfterScouts(stream, fitTracks<Triplets>, work, cuts);
}

}  // namespace penstock::tracking::ntuplets
