#include "DataFormats/PixelDetector.h"
#include "Framework/Module.h"
#include "Plugins/Pixel/Clusters/ClusterFinder.h"
#include "Plugins/Pixel/Clusters/FindClusters.h"

namespace penstock::pixel {
namespace {

class PixelClusterizer : public Module {
 public:
  void produce(Event& event) const {
    if (hasStray(event.get(digis_))) throw Error(strayDigi_.message());
    Buffer<DigiLinks>& links = event.create(links_);
    event.get(finder_).run(event.get(digis_), cuts(), event.create(clusters_), links_.isRead ? &links : nullptr);
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto digis = batch.get(digis_);
    const DeviceRoom room = batch.get(room_);
    findClusters(batch, {digis, cuts(), batch.create(clusters_, room.rows), room, batch.create(links_, digis),
                         links_.isRead, batch.get(strayDigi_)});
  }
#endif

  std::optional<std::uint32_t> preferredBatch() const override { return eventsInBatch; }

 private:
  ChargeCuts cuts() const { return {*firstLayerCut_, *otherLayersCut_}; }

  Input<Digis> digis_{this, "digis", "The calibrated pixels"};
  Output<Clusters> clusters_{this, "clusters", "Groups of touching pixels, by module"};
  Output<DigiLinks> links_{this, "links", "Each digi's cluster, or -1"};
  Parameter<std::uint32_t> firstLayerCut_{this, "first_layer_charge_cut", 2000,
                                          "A cluster in barrel layer 1 needs more electrons than this"};
  Parameter<std::uint32_t> otherLayersCut_{this, "charge_cut", 4000,
                                           "A cluster elsewhere needs more electrons than this"};
  Room room_{this, "cluster_room", 20000, "Clusters for each event to start with on a device; it grows"};
  Failure strayDigi_{this, strayDigiCause};
  SlotState<ClusterFinder> finder_{this};
};
PENSTOCK_REGISTER(PixelClusterizer, "Digis to clusters");

}  // namespace
}  // namespace penstock::pixel
