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
    const LayerPatches* layer;
  };
  // A module near a crossing.
  struct alignas(4) Candidate {
    std::uint16_t module;
    std::uint16_t entry;
  };
  struct Storage {
    Entry entries[warpLanes];
    std::int32_t clearances[warpLanes];  // the greatest so far, as orderedBits
    Candidate candidates[warpLanes * LayerPatches::mostModules];
  };

  __device__ HoleScoring(const Sensors& sensors, Storage& storage, float score, float least, float weight)
      : sensors_(sensors), storage_(storage), score_(score), least_(least), weight_(weight) {}

  __device__ void add(bool crosses, const Entry& entry) {
    const std::uint32_t votes = __ballot_sync(allLanes, crosses);
    if (size_ + __popc(votes) > warpLanes) addWaitingTerms();
    if (crosses) {
      const std::uint32_t place = size_ + rankAmong(votes);
      storage_.entries[place] = entry;
      ownPlaces_ |= 1U << place;
    }
    size_ += __popc(votes);
  }

  __device__ float finish() {
    addWaitingTerms();
    return score_;
  }

 private:
  // Its own inverse, and the integers are in the order of the numbers.
  __device__ static std::int32_t orderedBits(std::int32_t bits) { return bits < 0 ? bits ^ INT32_MAX : bits; }

  // Returns how many there are.
  __device__ std::uint32_t listCandidates() {
    struct alignas(16) List {
      LayerPatches::Modules numbers;
    };
    bool goesOn = laneNumber() < size_;
    const Entry& entry = storage_.entries[goesOn ? laneNumber() : 0];
    const List list = readOnly(reinterpret_cast<const List&>(modulesNear(*entry.layer, entry.crossing.passage)));
    std::uint32_t count = 0;
#pragma unroll
    for (const std::uint16_t module : list.numbers) {
      goesOn &= module < sensors_.moduleCount;
      const std::uint32_t votes = __ballot_sync(allLanes, goesOn);
      if (votes == 0) break;
      if (goesOn) storage_.candidates[count + rankAmong(votes)] = {module, static_cast<std::uint16_t>(laneNumber())};
      count += __popc(votes);
    }
    return count;
  }

  // Some crossings have many more modules near them than others, so the lanes share those out too.
  __device__ float termOfOwnEntry() {
    storage_.clearances[laneNumber()] = orderedBits(__float_as_int(farOutside));
    __syncwarp();
    const std::uint32_t count = listCandidates();
    __syncwarp();
    for (std::uint32_t first = 0; first < count; first += warpLanes) {
      const auto [module, entry] = storage_.candidates[min(first + laneNumber(), count - 1)];
      const float clearance = clearanceOn(readOnly(sensors_.modules[module]), storage_.entries[entry].crossing.passage);
      if (first + laneNumber() < count) atomicMax(&storage_.clearances[entry], orderedBits(__float_as_int(clearance)));
      __syncwarp();
    }
    if (laneNumber() >= size_) return 0;
    return holeTerm(__int_as_float(orderedBits(storage_.clearances[laneNumber()])),
                    storage_.entries[laneNumber()].crossing.variance);
  }

  // A track's are added in the order of its layers.
  __device__ void addWaitingTerms() {
    if (size_ == 0) return;
    const float term = termOfOwnEntry();
    while (__any_sync(allLanes, ownPlaces_ != 0)) {
      const float own = __shfl_sync(allLanes, term, __ffs(ownPlaces_) - 1);
      if (ownPlaces_ != 0 && score_ >= least_) score_ += weight_ * own;
      ownPlaces_ &= ownPlaces_ - 1;
    }
    __syncwarp();
    size_ = 0;
  }

  const Sensors& sensors_;
  Storage& storage_;
  float score_;
  float least_;
  float weight_;
  std::uint32_t size_ = 0;
  std::uint32_t ownPlaces_ = 0;
};

__global__ void __launch_bounds__(holeThreads, 9)
    scoreHoles(const __grid_constant__ Workspace work, const __grid_constant__ TrackCuts cuts) {
  __shared__ HoleScoring::Storage ofWarps[holeThreads / warpLanes];
  __shared__ FitTask waiting[holeThreads];  // where they take no registers meanwhile
  Sensors sensors = work.sensors();
  sensors.patchedLayers = uniform(sensors.patchedLayers);
  work.hopeful.forEach(ScoringHoles, {}, [&](bool exists, const FitTask& track) {
    waiting[threadIdx.x] = track;
    const float least = leastOwnScore(cuts.score, track.hits);
    HoleScoring scoring(sensors, ofWarps[threadIdx.x / warpLanes], exists ? work.scores[track.row] : 0, least,
                        weightsFor(track.hits).holes);
    const TrackPath path(work.viewOf(track), static_cast<float>(cuts.fit.ptPerRadius), sensors);
    for (std::uint32_t first = 0; first < sensors.patchedLayers; first += TrackPath::layersAtOnce) {
      // Each lane goes through its own layers.
      for (std::uint32_t open = path.openLayers(first, sensors) & (exists ? allLanes : 0);
           __any_sync(allLanes, open != 0); open &= open - 1) {
        const LayerPatches* layer = sensors.patches + first + max(__ffs(open) - 1, 0);
        LayerCrossing crossing{};
        const bool crosses = open != 0 && path.crosses(*layer, crossing);
        scoring.add(crosses, {crossing, layer});
      }
    }
    const float score = scoring.finish();
    const FitTask& own = waiting[threadIdx.x];
    if (exists) work.scores[own.row] = score;
    work.hopeful.add(exists && score >= least ? Competing : TaskLists::neither, own);
  });
}

}  // namespace

void addHoleTerms(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {blocksForFewTracks(work, holeThreads), holeThreads}, scoreHoles, work, cuts);
}

}  // namespace penstock::tracking::ntuplets
