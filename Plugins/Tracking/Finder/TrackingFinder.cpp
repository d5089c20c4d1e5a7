#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Finder/Cpu/WholeTrackFinder.h"
#include "Plugins/Tracking/Finder/Cuda/FindWholeTracks.h"

namespace penstock::tracking {
namespace {

class TrackingFinder : public Module {
 public:
  void prepare(Setup& setup) override {
    if (setup.get(middles_).empty()) {
      throw UsageError(
          "there is no pass with three layers to seed from; give the detector the `tuning` that `penstock "
          "tune` has learnt for these volumes");
    }
    passes_.assign(setup.get(passTable_).begin(), setup.get(passTable_).end());
    for (Pass& pass : passes_) {
      pass.cuts.maxCombinations = *maxCombinations_;
      pass.cuts.maxConnections = *maxConnections_;
    }
    layers_ = detector_.layerCount(setup);
  }

  std::optional<std::uint32_t> preferredBatch() const override { return 8; }

  void produce(Event& event) const {
    WholeTrackFinder& finder = event.get(finder_);
    const ConstView<LocalHits> hits = event.get(hits_);
    if (!finder.load(detector_.get(event), hits)) throw Error(badHits_.message());
    for (std::uint32_t number = 0; number < passes_.size(); ++number) {
      if (!finder.runPass(number, passes_[number], event.get(middles_), event.get(pairs_)))
        throw Error(tooBusy_.message());
    }
    finder.write(event.create(tracks_), event.create(links_, hits.size));
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const ConstDeviceView<LocalHits> hits = batch.get(hits_);
    const DeviceRoom trackRoom = batch.get(trackRoom_);
    findWholeTracks(batch, passes_,
                    {.hits = hits,
                     .geometry = detector_.get(batch),
                     .layers = layers_,
                     .passes = batch.get(passTable_),
                     .middles = batch.get(middles_),
                     .pairs = batch.get(pairs_),
                     .tracks = batch.create(tracks_, trackRoom.rows),
                     .links = batch.create(links_, hits),
                     .connectionRoom = batch.get(connectionRoom_),
                     .candidateRoom = batch.get(candidateRoom_),
                     .trackRoom = trackRoom,
                     .badHits = batch.get(badHits_),
                     .tooBusy = batch.get(tooBusy_)});
  }
#endif

 private:
  Input<LocalHits> hits_{this, "hits", "What the tracks are made from"};
  DetectorInputs detector_{this};
  Conditions<Pass> passTable_{this, "geometry", "The passes of the detector's tuning"};
  Conditions<MiddleLayer> middles_{this, "geometry", "The layers that each seeds around"};
  Conditions<LayerPair> pairs_{this, "geometry", "Their pairs and windows"};
  Output<WholeTracks> tracks_{this, "tracks", "No two share a hit"};
  Output<HitLinks> links_{this, "links", "The track of each hit"};
  Parameter<std::uint64_t> maxCombinations_{
      this, "max_combinations", 100'000'000'000,
      "An event fails if one pass has more pairs of hits and pairs of doublets than this to test", Range{0, 1e15}};
  Parameter<std::uint32_t> maxConnections_{this, "max_connections", 100'000'000,
                                           "An event fails if one pass has more connections than this", Range{0, 1e9}};
  Room connectionRoom_{this, "connection_room", 400'000,
                       "Connections in one pass of an event that the device starts with room for"};
  Room candidateRoom_{this, "candidate_room", 24'000, "The same for followed seeds"};
  Room trackRoom_{this, "track_room", 12'000, "Tracks for each event that the device starts with room for"};
  Failure badHits_{
      this,
      "the hits are unusable: there must be at most 16777216, on the detector's modules, with finite positions "
      "and errors; check that they and any alignment were made for this detector and these volumes"};
  Failure tooBusy_{this,
                   "the event has too many combinations of hits; tune on events like it, or raise max_combinations and "
                   "max_connections"};
  SlotState<WholeTrackFinder> finder_{this};
  std::vector<Pass> passes_;
  std::uint32_t layers_ = 0;
};

PENSTOCK_REGISTER(TrackingFinder, "Finds whole tracks in any detector, in several passes from clean to hard");

}  // namespace
}  // namespace penstock::tracking
