#pragma once

// An event's hits, sorted into cells on each layer so that those near a point can be found.

#include "Plugins/Tracking/Automaton/Criteria.h"
#include "Plugins/Tracking/Kalman/Point.h"

namespace penstock::tracking {

inline constexpr std::uint32_t gridRows = 32;      // evenly along a layer
inline constexpr std::uint32_t gridColumns = 256;  // evenly in phi
inline constexpr std::uint32_t layerCells = gridRows * gridColumns;

// What a search reads of every hit that it meets.
struct alignas(16) Spot {
  Vector at;
  std::uint32_t row;
};

// Which of `bands` equal parts of the layer has this z or r, or is nearest to it.
PENSTOCK_HOST_DEVICE inline std::uint32_t bandOf(const DetectorLayer& layer, float along, std::uint32_t bands) {
  const auto count = static_cast<float>(bands);
  return static_cast<std::int32_t>(clamped((along - layer.least) * (count / (layer.most - layer.least)), 0, count - 1));
}

// Counts over all layers.
PENSTOCK_HOST_DEVICE inline std::uint32_t gridRowOf(const Geometry& geometry, const Point& hit) {
  const DetectorLayer& layer = geometry.layers[hit.layer];
  return hit.layer * gridRows + bandOf(layer, layer.isBarrel ? hit.at.z : hit.r, gridRows);
}

PENSTOCK_HOST_DEVICE inline std::uint32_t cellOf(const Geometry& geometry, const Point& hit) {
  return gridRowOf(geometry, hit) * gridColumns + static_cast<std::uint32_t>(turnsOf(hit.at.x, hit.at.y) * gridColumns);
}

PENSTOCK_HOST_DEVICE inline RingHit ringHitOf(const Beam& beam, const Spot& spot) {
  const Vector at = spot.at - beam.centre;
  const auto phi = static_cast<std::uint16_t>(static_cast<std::uint32_t>(turnsOf(at.x, at.y) * 0x10000));
  return {{at.z, sqrtf(at.x * at.x + at.y * at.y)}, {at.x, at.y}, static_cast<std::int16_t>(phi), 0, spot.row};
}

// The order of a cell's spots differs between back ends and between runs, so nothing may depend on it.
struct HitGrid {
  const Point* points;              // by row
  const std::uint8_t* taken;        // by row: an earlier pass has used it
  const Spot* spots;                // by cell
  const std::uint32_t* cellStarts;  // and then the total
  const std::uint32_t* freeHits;    // for each row of the grid: those not taken
  std::uint32_t hits;

  // Free hits for each cm^2 of the layer.
  PENSTOCK_HOST_DEVICE float density(const DetectorLayer& layer, std::uint32_t index, float r, float z) const {
    const std::uint32_t count = freeHits[index * gridRows + bandOf(layer, layer.isBarrel ? z : r, gridRows)];
    return static_cast<float>(count + 1) * (gridRows / fullTurn) / (r * (layer.most - layer.least));
  }

  // Visits at least the spots within these distances of a place on the layer.
  template <class Visit>
  PENSTOCK_HOST_DEVICE void forEachNear(const DetectorLayer& layer, std::uint32_t index, float turns, float along,
                                        float reachInTurns, float reachAlong, const Visit& visit) const {
    const float reach = clamped(reachInTurns, 0, 0.125F);
    const auto firstColumn = static_cast<std::uint32_t>((turns + 1 - reach) * gridColumns) % gridColumns;
    const auto endColumn = static_cast<std::uint32_t>((turns + reach) * gridColumns) % gridColumns + 1;
    const bool wraps = endColumn <= firstColumn;
    const std::uint32_t lastRow = bandOf(layer, along + reachAlong, gridRows);
    for (std::uint32_t row = bandOf(layer, along - reachAlong, gridRows); row <= lastRow; ++row) {
      const std::uint32_t* starts = cellStarts + (index * gridRows + row) * gridColumns;
      const std::uint32_t begin = starts[firstColumn];
      const std::uint32_t rowSize = wraps ? starts[gridColumns] - starts[0] : 0;
      const std::uint32_t rowEnd = wraps ? starts[gridColumns] : ~0U;
      const std::uint32_t end = starts[endColumn] + rowSize;
      for (std::uint32_t place = begin; place < end; ++place) visit(spots[place < rowEnd ? place : place - rowSize]);
    }
  }
};

}  // namespace penstock::tracking
