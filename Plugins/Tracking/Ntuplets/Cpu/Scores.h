#pragma once

#include <vector>

#include "Plugins/Tracking/Ntuplets/Score/Score.h"

namespace penstock::tracking::ntuplets {

struct ScoredTrack {
  std::uint32_t track;
  std::uint32_t length;
  float score;
};

// Gives each track its ownScore, bit for bit, and drops those that it rejects. It takes a step at a time for all
// tracks, so that the step for the clusters vectorises.
void scoreTracks(const TrackCuts& cuts, const Sensors& sensors, const EventHits& hits, const View<Tracks>& tracks,
                 std::vector<ScoredTrack>& scored);

}  // namespace penstock::tracking::ntuplets
