#include "Plugins/Pixel/Hits/FindHits.h"

#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::pixel {

void findHits(ConstView<Clusters> clusters, std::span<const ModuleGeometry> geometry, const BeamSpot& beamSpot,
              Buffer<Hits>& hits) {
  hits.resize(clusters.size);
  const View<Hits> rows = hits;
  for (std::size_t row = 0; row < clusters.size; ++row)
    makeHit(row, clusters, geometry[clusters.module[row]], beamSpot, rows);
}

}  // namespace penstock::pixel
