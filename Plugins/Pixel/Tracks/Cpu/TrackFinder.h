#pragma once

#include <span>

#include "DataFormats/PixelConditions.h"
#include "Framework/Buffer.h"
#include "Plugins/Pixel/Tracks/Cpu/Duplicates.h"

namespace penstock::pixel::tracking {

// The CPU reference. It keeps its working memory from event to event.
class TrackFinder {
 public:
  // Fills `tracks` only if the outcome is Done.
  [[nodiscard]] Outcome find(const TrackCuts& cuts, std::span<const ModuleGeometry> geometry,
                             const ConstView<Hits>& hits, Buffer<Tracks>& tracks);

 private:
  LayerRings rings_;
  ConnectionFinder connectionFinder_;
  DoubletGraph graph_;
  NtupletFinder ntupletFinder_;
  DuplicateMarker duplicates_;
};

}  // namespace penstock::pixel::tracking
