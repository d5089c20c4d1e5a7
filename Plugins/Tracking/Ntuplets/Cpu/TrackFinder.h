#pragma once

#include <span>

#include "DataFormats/PixelConditions.h"
#include "Framework/Buffer.h"
#include "Plugins/Tracking/Automaton/Cpu/Connections.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Fishbone.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Grader.h"
#include "Plugins/Tracking/Ntuplets/Score/RoughModule.h"

namespace penstock::tracking::ntuplets {

// The CPU reference. It keeps its working memory from event to event.
class TrackFinder {
 public:
  // Fills `tracks` only if the outcome is Done.
  [[nodiscard]] Outcome find(const TrackCuts& cuts, const LayerTables& tables, std::span<const ModuleGeometry> geometry,
                             std::span<const LayerPatches> patches, const ConstView<Hits>& hits,
                             Buffer<Tracks>& tracks);

 private:
  // False if the hits are unusable.
  bool sortIntoRings(std::span<const LayerModules> layers, const ConstView<Hits>& hits);

  std::vector<RingHit> ringHits_;
  std::vector<Ring> rings_;
  std::vector<TrackHit> packed_;
  std::vector<RoughModule> roughModules_;
  ConnectionFinder connectionFinder_;
  std::vector<ConnectedKeys> connections_;
  DoubletGraph graph_;
  FishboneRemover fishbones_;
  NtupletFinder ntupletFinder_;
  std::vector<std::uint32_t> passed_;
  Grader grader_;
};

}  // namespace penstock::tracking::ntuplets
