#include "Plugins/Pixel/Hits/FindHits.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "Framework/Vectorised.h"
#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::pixel {
namespace {

constexpr std::size_t blockHits = 64;
using GeometryNumbers = std::array<float, sizeof(ModuleGeometry) / sizeof(float)>;

// Each hit's geometry is first copied into a vector lane of its own, for a run of hits on one module at a time. A short
// run writes into the lanes of the next, which comes after it.
PENSTOCK_VECTORISED void makeHitBlock(const Clusters::Columns<true> clusters, std::size_t count,
                                      const ModuleGeometry* geometry, const BeamSpot beamSpot,
                                      const Hits::Columns<false> hits) {
  constexpr std::size_t numbers = std::tuple_size_v<GeometryNumbers>;
  constexpr std::size_t runHits = 8;
  using Run [[gnu::vector_size(runHits * sizeof(float))]] = std::uint32_t;
  std::array<std::uint8_t, blockHits> starts{};
  std::size_t runs = 1;
  for (std::size_t row = 1; row < count; ++row) {
    starts[runs] = static_cast<std::uint8_t>(row);
    runs += ((clusters.module[row] != clusters.module[row - 1]) | (row % runHits == 0)) != 0 ? 1 : 0;
  }
  float lanes[numbers][blockHits + runHits];
  for (const std::size_t start : std::span(starts).first(runs)) {
    const auto* place = reinterpret_cast<const std::byte*>(geometry + clusters.module[start]);
#pragma GCC unroll 32
    for (std::size_t number = 0; number < numbers; ++number) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, place + number * sizeof bits, sizeof bits);
      const Run run = Run{} + bits;
      std::memcpy(&lanes[number][start], &run, sizeof run);
    }
  }
  PENSTOCK_INDEPENDENT_ROWS
  for (std::size_t row = 0; row < count; ++row) {
    GeometryNumbers place;
#pragma GCC unroll 32
    for (std::size_t number = 0; number < numbers; ++number) place[number] = lanes[number][row];
    makeHit(row, Cluster::at(clusters, row), std::bit_cast<ModuleGeometry>(place), beamSpot, hits);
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
