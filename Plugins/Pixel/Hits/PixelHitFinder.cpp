#include "DataFormats/PixelDetector.h"
#include "Framework/Module.h"
#include "Plugins/Pixel/Hits/FindHits.h"

namespace penstock::pixel {
namespace {

class PixelHitFinder : public Module {
 public:
  void produce(Event& event) const {
    if (hasStray(event.get(clusters_))) throw Error(strayCluster_.message());
    findHits(event.get(clusters_), event.get(geometry_), event.get(beamSpot_).front(), event.create(hits_));
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto clusters = batch.get(clusters_);
    findHits(batch, clusters, batch.get(geometry_), batch.get(beamSpot_), batch.create(hits_, clusters),
             batch.get(strayCluster_));
  }
#endif

  std::optional<std::uint32_t> preferredBatch() const override { return eventsInBatch; }

 private:
  Input<Clusters> clusters_{this, "clusters", "The clusters to measure"};
  Conditions<ModuleGeometry> geometry_{this, "geometry", "Each module's place and position errors"};
  Conditions<BeamSpot> beamSpot_{this, "beam_spot", "What global positions count from"};
  Output<Hits> hits_{this, "hits", "A position with errors for each cluster"};
  Failure strayCluster_{
      this,
      "a cluster's module, rows or columns are not in the detector; the input is damaged, or of another detector"};
};
PENSTOCK_REGISTER(PixelHitFinder, "Clusters to hits");

}  // namespace
}  // namespace penstock::pixel
