#pragma once

#include <span>

#include "DataFormats/PixelConditions.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Ntuplets.h"

namespace penstock::tracking::ntuplets {

// Fits each track that is not a duplicate, and makes it loose if it passes the quality cuts.
void fitAndGrade(const TrackCuts& cuts, std::span<const ModuleGeometry> geometry, const ConstView<Hits>& hits,
                 std::span<const Ntuplet> ntuplets, const View<Tracks>& tracks);

}  // namespace penstock::tracking::ntuplets
