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
  std::size_t size = 0;
  std::size_t tracks[lanes] = {};
  Lanes inputs[points][FitInput::Count] = {};
  Lanes outputs[FitOutput::Count] = {};
};

template <int points>
void fitLanes(const FitConstants constants, FitBlock<points>& block) {
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    fitTrack<points>(
        constants, [&](int point, int input) { return block.inputs[point][input][lane]; },
        [&](int output, float value) { block.outputs[output][lane] = value; });
  }
}

PENSTOCK_VECTORISED void fitBlock(const FitConstants& constants, FitBlock<3>& block) { fitLanes(constants, block); }
PENSTOCK_VECTORISED void fitBlock(const FitConstants& constants, FitBlock<4>& block) { fitLanes(constants, block); }

template <int points>
void fitAndCutWith(const TrackCuts& cuts, const Sensors& sensors, const ConstView<Hits>& hits,
                   std::span<const Ntuplet> ntuplets, const View<Tracks>& tracks, std::vector<std::uint32_t>& passed) {
  FitBlock<points> block;
  const auto finishBlock = [&] {
    fitBlock(cuts.fit, block);
    for (std::size_t lane = 0; lane < block.size; ++lane) {
      const std::size_t track = block.tracks[lane];
      const auto outputOf = [&](int output) { return block.outputs[output][lane]; };
      if (storeAndCut(cuts.quality, ntuplets[track].hits, outputOf, tracks, track))
        passed.push_back(static_cast<std::uint32_t>(track));
    }
    block.size = 0;
  };
  for (std::size_t track = 0; track < tracks.size; ++track) {
    if (std::min(ntuplets[track].hits, mostFittedHits) != points) continue;
    if (tracks.quality[track] == duplicateTrack && !cuts.score.isUsed) continue;
    forEachFitInput<points>(sensors.modules, sensors.layers, hits, tracks.hits[track],
                            [&](int point, const FitInput& input) {
                              for (int value = 0; value < FitInput::Count; ++value)
                                block.inputs[point][value][block.size] = input.values[value];
                            });
    block.tracks[block.size++] = track;
    if (block.size == lanes) finishBlock();
  }
  if (block.size > 0) finishBlock();
}

}  // namespace

void fitAndCut(const TrackCuts& cuts, const Sensors& sensors, const ConstView<Hits>& hits,
               std::span<const Ntuplet> ntuplets, const View<Tracks>& tracks, std::vector<std::uint32_t>& passed) {
  passed.clear();
  fitAndCutWith<3>(cuts, sensors, hits, ntuplets, tracks, passed);
  fitAndCutWith<4>(cuts, sensors, hits, ntuplets, tracks, passed);
}

}  // namespace penstock::tracking::ntuplets
