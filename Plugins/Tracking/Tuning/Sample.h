#pragma once

// The events that the tuner learns from.

#include <span>
#include <vector>

#include "Plugins/Tracking/Detector/Detector.h"
#include "Plugins/Tracking/Events/EventData.h"
#include "Plugins/Tracking/Kalman/Helix.h"

namespace penstock::tracking {

// A charged particle's way outwards.
struct Path {
  std::uint32_t event;
  std::uint32_t particle;
  bool isPrimary;
  Helix start;                      // its `bend` is not yet set
  std::vector<std::uint32_t> hits;  // one for each layer

  float pt() const { return 1 / std::abs(start.qOverPt); }
  Helix startIn(const FieldMap& field) const;
};

struct Sample {
  std::vector<EventData> events;
  std::vector<Path> paths;

  Point pointOn(const Geometry& geometry, const Path& path, std::size_t index) const {
    return pointOf(geometry, ConstView<LocalHits>(events[path.event].hits), path.hits[index]);
  }
  bool knowsAllHits() const;
};

// From the hits that the truth lists. The detector needs only its shape.
std::vector<Path> truePaths(std::span<const EventData> events, const Detector& detector);
// The same, with the best of the unlisted hits on each other layer. `doubt` widens the search.
std::vector<Path> completedPaths(std::span<const EventData> events, const Detector& detector, float doubt);

// The value that this share of them does not exceed. There must be one.
float quantileOf(std::vector<float> values, double share);

}  // namespace penstock::tracking
