// Tracks compete for doublets and hits by bidding with atomicMax. No two bids are equal, so the winner is fixed.

#include "Plugins/Pixel/Tracks/Cuda/Workspace.cuh"
#include "Plugins/Pixel/Tracks/Fit/FitTrack.h"

namespace penstock::pixel::tracking {
namespace {

constexpr unsigned threads = 128;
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
  const std::uint32_t index = cuda::firstItem();
  if (index >= longer + work.batch->tripletFits) return false;
  const FitTask task = work.fitTasks[index < longer ? work.tracks.room - 1 - index : index - longer];
  track = {task.row, work.hits.begin(work.chainGroups[task.chain].event), work.chains[task.chain]};
  return true;
}

__global__ void __launch_bounds__(threads, 4)
    fitTracks(const __grid_constant__ Workspace work, FitConstants constants, QualityCuts cuts) {
  FittedTrack track;
  if (!findTask(work, track)) return;
  const DeviceView<Tracks>& tracks = work.tracks;
  const std::uint32_t row = track.row;
  const std::uint32_t hits = track.chain.hits();
  const bool fitted = hits == 3 ? fitTrack<3>(constants, work.geometry.data(), work.hits, track.firstHit, tracks, row)
                                : fitTrack<4>(constants, work.geometry.data(), work.hits, track.firstHit, tracks, row);
  if (!fitted || !isLoose(cuts, hits, tracks.pt[row], tracks.tip[row], tracks.zip[row], tracks.chi2[row])) return;
  tracks.quality[row] = looseTrack;
  const Atomic64 bid = bidForDoublets(tracks.tip[row], row);
  for (const std::uint32_t doublet : track.chain.doublets) {
    if (doublet != none) atomicMax(&work.doublets[doublet].bestTrack, bid);
  }
}

__global__ void __launch_bounds__(threads) settleDoublets(const __grid_constant__ Workspace work) {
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

__global__ void __launch_bounds__(threads) settleHits(const __grid_constant__ Workspace work) {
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
  const cuda::Shape perTrack{cuda::blocksFor(work.tracks.room, threads), threads};
  cuda::launch(stream, perTrack, fitTracks, work, cuts.fit, cuts.quality);
  cuda::launch(stream, perTrack, settleDoublets, work);
  cuda::launch(stream, perTrack, settleHits, work);
}

}  // namespace penstock::pixel::tracking
