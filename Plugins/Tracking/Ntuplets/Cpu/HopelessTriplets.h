#pragma once

#include <span>

#include "Plugins/Tracking/Ntuplets/Cpu/DoubletGraph.h"
#include "Plugins/Tracking/Ntuplets/Score/RoughModule.h"
#include "Plugins/Tracking/Ntuplets/TrackHit.h"

namespace penstock::tracking::ntuplets {

// isHopeless, for many triplets of one event side by side.
struct HopelessTriplets {
  const TrackCuts& cuts;
  const LayerModules* layers;
  const RoughModule* modules;
  const TrackHit* hits;
  const DoubletKey* doublets;

  // Gives each triplet 1 if it is hopeless, and else 0.
  void mark(std::span<const DoubletGraph::Edge> triplets, std::uint32_t* marks) const;
};

}  // namespace penstock::tracking::ntuplets
