#include "Plugins/Tracking/Ntuplets/Cpu/Fits.h"

#include "Framework/Vectorised.h"
#include "Plugins/Tracking/Ntuplets/Fit/FitTrack.h"

namespace penstock::tracking::ntuplets {
namespace {

// A fit is one long chain of dependent operations, so several go through it side by side, one in each vector lane.
constexpr std::size_t lanes = 16;
using Lanes = float[lanes];

template <int points>
struct FitBlock {
  Lanes inputs[points][FitInput::Count] = {};
  Lanes outputs[FitOutput::Count] = {};
  std::uint32_t isFinite[lanes] = {};
};

template <int points>
void fitLanes(const FitConstants constants, FitBlock<points>& block) {
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    fitTrack<points>(
        constants, [&](int point, int input) { return block.inputs[point][input][lane]; },
        [&](int output, float value) { block.outputs[output][lane] = value; });
  }
  for (std::size_t lane = 0; lane < lanes; ++lane)
    block.isFinite[lane] = isFiniteFit([&](int output) { return block.outputs[output][lane]; }) ? 1 : 0;
}

PENSTOCK_VECTORISED void fitBlock(const FitConstants& constants, FitBlock<3>& block) { fitLanes(constants, block); }
PENSTOCK_VECTORISED void fitBlock(const FitConstants& constants, FitBlock<4>& block) { fitLanes(constants, block); }

template <int points>
void fitAndCutWith(const TrackCuts& cuts, const Sensors& sensors, const TrackHit* hits,
                   std::span<const Ntuplet> ntuplets, const View<Tracks>& tracks, std::vector<std::uint32_t>& passed) {
  // First all that are to be fitted; those that pass then close up.
  std::size_t end = passed.size();
  std::size_t endPassed = end;
  passed.resize(end + tracks.size);
  for (std::uint32_t track = 0; track < tracks.size; ++track) {
    passed[end] = track;
    const bool isWanted = (tracks.quality[track] != duplicateTrack) | cuts.score.isUsed;
    end += isWanted & (std::min(ntuplets[track].hits, mostFittedHits) == points);
  }
  FitBlock<points> block;
  for (std::size_t first = endPassed; first < end; first += lanes) {
    const std::size_t count = std::min(lanes, end - first);
    for (std::size_t lane = 0; lane < count; ++lane) {
      gatherFitInputs<points>(sensors.modules, sensors.layers, hits, tracks.hits[passed[first + lane]],
                              [&](int point, int input) -> float& { return block.inputs[point][input][lane]; });
    }
    // The next block's hits come from memory while this one is fitted.
    for (std::size_t next = first + lanes; next < std::min(first + 2 * lanes, end); ++next) {
      for (const std::int32_t hit : std::span(tracks.hits[passed[next]], points)) __builtin_prefetch(hits + hit);
    }
    fitBlock(cuts.fit, block);
    for (std::size_t lane = 0; lane < count; ++lane) {
      const std::uint32_t track = passed[endPassed] = passed[first + lane];
      const auto outputOf = [&](int output) { return block.outputs[output][lane]; };
      if (block.isFinite[lane] == 0) continue;
      storeFit(outputOf, tracks, track, tracks.covariance[track]);
      endPassed += fitPassesCuts(cuts.quality, points, outputOf) ? 1 : 0;
    }
  }
  passed.resize(endPassed);
}

}  // namespace

void fitAndCut(const TrackCuts& cuts, const Sensors& sensors, const TrackHit* hits, std::span<const Ntuplet> ntuplets,
               const View<Tracks>& tracks, std::vector<std::uint32_t>& passed) {
  passed.clear();
  fitAndCutWith<3>(cuts, sensors, hits, ntuplets, tracks, passed);
  fitAndCutWith<4>(cuts, sensors, hits, ntuplets, tracks, passed);
}

}  // namespace penstock::tracking::ntuplets
