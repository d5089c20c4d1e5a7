// The last part of a track's own score: the layers that it crosses without a hit.

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned holeThreads = 64;

// Few tracks cross any one layer without a hit, so the crossings wait until there is one for most lanes. The whole warp
// calls each function.
class HoleScoring {
 public:
  struct Entry {
    LayerCrossing crossing;
    std::uint32_t layer;
  };

  __device__ HoleScoring(const Sensors& sensors, Entry* entries, float score, float least, float weight)
      : sensors_(sensors), entries_(entries), score_(score), least_(least), weight_(weight) {}

  __device__ void add(bool crosses, const Entry& entry) {
    const std::uint32_t votes = __ballot_sync(allLanes, crosses);
    if (size_ + __popc(votes) > warpLanes) addWaitingTerms();
    if (crosses) {
      const std::uint32_t place = size_ + rankAmong(votes);
      entries_[place] = entry;
      ownPlaces_ |= 1U << place;
    }
    size_ += __popc(votes);
  }

  __device__ float finish() {
    addWaitingTerms();
    return score_;
  }

 private:
  // A track's are added in the order of its layers.
  __device__ void addWaitingTerms() {
    __syncwarp();
    float term = 0;
    if (laneNumber() < size_) {
      const Entry entry = entries_[laneNumber()];
      term = holeTerm(entry.crossing, sensors_.patches[entry.layer], sensors_);
    }
    while (__any_sync(allLanes, ownPlaces_ != 0)) {
      const float own = __shfl_sync(allLanes, term, __ffs(ownPlaces_) - 1);
      if (ownPlaces_ != 0 && score_ >= least_) score_ += weight_ * own;
      ownPlaces_ &= ownPlaces_ - 1;
    }
    __syncwarp();
    size_ = 0;
  }

  const Sensors& sensors_;
  Entry* entries_;
  float score_;
  float least_;
  float weight_;
  std::uint32_t size_ = 0;
  std::uint32_t ownPlaces_ = 0;
};

__global__ void __launch_bounds__(holeThreads, 9)
    scoreHoles(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  __shared__ HoleScoring::Entry entries[holeThreads];
  const Sensors sensors = work.sensors();
  work.hopeful.forEach(ScoringHoles, [&](bool exists, FitTask track) {
    const float least = leastOwnScore(cuts.score, track.hits);
    HoleScoring scoring(sensors, entries + (threadIdx.x - laneNumber()), exists ? work.scores[track.row] : 0, least,
                        weightsFor(track.hits).holes);
    const TrackPath path(work.viewOf(track), static_cast<float>(cuts.fit.ptPerRadius), sensors);
    // Each lane goes through its own layers.
    for (std::uint32_t layer = exists ? 0 : sensors.patchedLayers;; ++layer) {
      layer = path.nextLayer(layer, sensors);
      const bool hasLayer = layer < sensors.patchedLayers;
      if (!__any_sync(allLanes, hasLayer)) break;
      LayerCrossing crossing{};
      const bool crosses = hasLayer && path.crosses(sensors.patches[layer], crossing);
      scoring.add(crosses, {crossing, layer});
    }
    const float score = scoring.finish();
    if (exists) work.scores[track.row] = score;
    work.hopeful.add(exists && score >= least ? Competing : TaskLists::neither, track);
  });
}

}  // namespace

void addHoleTerms(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {blocksForFewTracks(work, holeThreads), holeThreads}, scoreHoles, work, cuts);
}

}  // namespace penstock::tracking::ntuplets
