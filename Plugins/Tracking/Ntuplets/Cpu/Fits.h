#pragma once

#include <span>

#include "Plugins/Tracking/Ntuplets/Cpu/Ntuplets.h"
#include "Plugins/Tracking/Ntuplets/Score/Path.h"
#include "Plugins/Tracking/Ntuplets/TrackHit.h"

namespace penstock::tracking::ntuplets {

// Fits the tracks, but for the duplicates of a selection by cuts alone, and lists those that pass the cuts.
void fitAndCut(const TrackCuts& cuts, const Sensors& sensors, const TrackHit* hits, std::span<const Ntuplet> ntuplets,
               const View<Tracks>& tracks, std::vector<std::uint32_t>& passed);

}  // namespace penstock::tracking::ntuplets
