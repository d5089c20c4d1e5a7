#include "Plugins/Pixel/Hits/FindHits.h"

#include <algorithm>
#include <bit>

#include "Framework/Vectorised.h"
#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::pixel {
namespace {

constexpr std::size_t blockHits = 64;
using GeometryNumbers = std::array<float, sizeof(ModuleGeometry) / sizeof(float)>;

// Each hit's geometry is first copied into a vector lane of its own.
PENSTOCK_VECTORISED void makeHitBlock(const Clusters::Columns<true> clusters, std::size_t count,
                                      const ModuleGeometry* geometry, const BeamSpot beamSpot,
                                      const Hits::Columns<false> hits) {
  constexpr std::size_t numbers = std::tuple_size_v<GeometryNumbers>;
  float lanes[numbers][blockHits];
  for (std::size_t row = 0; row < count; ++row) {
    const auto place = std::bit_cast<GeometryNumbers>(geometry[clusters.module[row]]);
#pragma GCC unroll 32
    for (std::size_t number = 0; number < numbers; ++number) lanes[number][row] = place[number];
  }
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t row = 0; row < count; ++row) {
    GeometryNumbers place;
#pragma GCC unroll 32
    for (std::size_t number = 0; number < numbers; ++number) place[number] = lanes[number][row];
    makeHit(row, clusters, std::bit_cast<ModuleGeometry>(place), beamSpot, hits);
  }
}

}  // namespace

void findHits(ConstView<Clusters> clusters, std::span<const ModuleGeometry> geometry, const BeamSpot& beamSpot,
              Buffer<Hits>& hits) {
  hits.resize(clusters.size);
  for (std::size_t first = 0; first < clusters.size; first += blockHits) {
    makeHitBlock(clusters.fromRow(first), std::min(blockHits, clusters.size - first), geometry.data(), beamSpot,
                 hits.fromRow(first));
  }
}

}  // namespace penstock::pixel
