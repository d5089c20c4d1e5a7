#include "Plugins/Tracking/Ntuplets/Cpu/HopelessTriplets.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "Framework/Vectorised.h"
#include "Plugins/Tracking/Ntuplets/Score/Hopeless.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr std::size_t blockTriplets = 64;

struct TripletBlock {
  TrackHit hits[3][blockTriplets];
  RoughModule modules[3][blockTriplets];
  float materials[2][blockTriplets];
};

// It reads only whole words of the record, since loads of mixed widths would keep a loop from being vectorised.
template <class Field, class Record>
Field fieldOf(const Record& record, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, reinterpret_cast<const std::byte*>(&record) + offset / sizeof word * sizeof word, sizeof word);
  if constexpr (std::is_same_v<Field, float>) return std::bit_cast<float>(word);
  return static_cast<Field>(word >> 8 * (offset % sizeof word));
}

TrackHit readByWords(const TrackHit& hit) {
  const auto real = [&](std::size_t offset) { return fieldOf<float>(hit, offset); };
  TrackHit copy{};
  copy.at = {real(offsetof(TrackHit, at.x)), real(offsetof(TrackHit, at.y)), real(offsetof(TrackHit, at.z))};
  copy.layer = fieldOf<std::uint16_t>(hit, offsetof(TrackHit, layer));
  copy.xVariance = real(offsetof(TrackHit, xVariance));
  copy.yVariance = real(offsetof(TrackHit, yVariance));
  copy.xSize = fieldOf<std::int16_t>(hit, offsetof(TrackHit, xSize));
  copy.ySize = fieldOf<std::int16_t>(hit, offsetof(TrackHit, ySize));
  return copy;
}

RoughModule::Axis readByWords(const RoughModule::Axis& axis) {
  using Axis = RoughModule::Axis;
  const auto part = [&](std::size_t index) {
    return fieldOf<std::int16_t>(axis, offsetof(Axis, parts) + index * sizeof axis.parts[0]);
  };
  return {{part(0), part(1), part(2)},
          fieldOf<std::uint8_t>(axis, offsetof(Axis, isRegular)) != 0,
          fieldOf<float>(axis, offsetof(Axis, pixelsPerSlope)),
          fieldOf<float>(axis, offsetof(Axis, drift))};
}

// Its clones have fmaf as one instruction.
PENSTOCK_VECTORISED void markBlock(const TrackCuts cuts, const TripletBlock& block, std::size_t count,
                                   std::uint32_t* __restrict marks) {
  for (std::size_t lane = 0; lane < count; ++lane) {
    TrackHit hits[3];
    RoughModule modules[3];
    PENSTOCK_TRACKING_UNROLL
    for (int point = 0; point < 3; ++point) {
      hits[point] = readByWords(block.hits[point][lane]);
      modules[point].x = readByWords(block.modules[point][lane].x);
      modules[point].y = readByWords(block.modules[point][lane].y);
    }
    const auto materialAt = [&](int point) { return block.materials[point][lane]; };
    marks[lane] = isHopeless(cuts, materialAt, hits, modules) ? 1 : 0;
  }
}

}  // namespace

void HopelessTriplets::mark(std::span<const DoubletGraph::Edge> triplets, std::uint32_t* marks) const {
  TripletBlock block;
  for (std::size_t first = 0; first < triplets.size(); first += blockTriplets) {
    const std::size_t count = std::min(blockTriplets, triplets.size() - first);
    for (std::size_t lane = 0; lane < count; ++lane) {
      const auto [inner, outer] = triplets[first + lane];
      const std::uint32_t rows[] = {doublets[inner].inner(), doublets[outer].inner(), doublets[outer].outer()};
      for (int point = 0; point < 3; ++point) {
        const TrackHit& hit = block.hits[point][lane] = hits[rows[point]];
        block.modules[point][lane] = modules[hit.module];
        if (point < 2) block.materials[point][lane] = radiationLengthsAt(layers, hit.layer, point == 0);
      }
    }
    markBlock(cuts, block, count, marks + first);
  }
}

}  // namespace penstock::tracking::ntuplets
