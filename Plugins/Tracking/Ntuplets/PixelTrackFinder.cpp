#include "Framework/Module.h"
#include "Plugins/Tracking/Ntuplets/Cpu/TrackFinder.h"
#include "Plugins/Tracking/Ntuplets/TrackParameters.h"

#if PENSTOCK_WITH_CUDA
#include "Plugins/Tracking/Ntuplets/Cuda/FindTracks.h"
#endif

namespace penstock::tracking::ntuplets {
namespace {

class PixelTrackFinder : public Module {
 public:
  void check() const override {
    parameters_.cuts();
    parameters_.tables();
  }

  void prepare(Setup& setup) override {
    cuts_ = parameters_.cuts();
    tables_ = parameters_.tables();
    setup.publish(layers_, tables_.layers);
    setup.publish(origins_, tables_.origins);
    setup.publish(middles_, tables_.middles);
    setup.publish(pairs_, tables_.pairs);
  }

  void produce(Event& event) const {
    const auto outcome = event.get(finder_).find(cuts_, tables_, event.get(geometry_),
                                                 patches_ ? event.get(patches_) : std::span<const LayerPatches>(),
                                                 event.get(hits_), event.create(tracks_));
    if (outcome == Outcome::BadHits) throw Error(badHits_.message());
    if (outcome == Outcome::TooBusy) throw Error(tooBusy_.message());
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const DeviceRoom trackRoom = batch.get(trackRoom_);
    findTracks(batch, cuts_, tables_,
               {.hits = batch.get(hits_),
                .geometry = batch.get(geometry_),
                .patches = patches_ ? batch.get(patches_) : DeviceTable<LayerPatches>{},
                .layers = batch.get(layers_),
                .origins = batch.get(origins_),
                .middles = batch.get(middles_),
                .pairs = batch.get(pairs_),
                .tracks = batch.create(tracks_, trackRoom.rows),
                .connectionRoom = batch.get(connectionRoom_),
                .trackRoom = trackRoom,
                .badHits = batch.get(badHits_),
                .tooBusy = batch.get(tooBusy_)});
  }
#endif

  std::optional<std::uint32_t> preferredBatch() const override { return eventsInBatch; }

 private:
  Input<Hits> hits_{this, "hits", "What the tracks are made from"};
  Conditions<ModuleGeometry> geometry_{this, "geometry", "The modules' axes, along which the hits' errors lie"};
  Optional<Conditions<LayerPatches>> patches_{this, "geometry",
                                              "Where the live ones are, to tell a missing hit from a gap"};
  Output<Tracks> tracks_{this, "tracks", "Every n-tuplet, with its quality and its fit"};
  TrackParameters parameters_{this};
  ConditionsOutput<LayerModules> layers_{this, "layers", "From layer_modules"};
  ConditionsOutput<PairOrigin> origins_{this, "origins", "From layer_pairs"};
  ConditionsOutput<MiddleLayer> middles_{this, "middle_layers", "The same, by middle layer"};
  ConditionsOutput<LayerPair> pairs_{this, "pairs", "Their pairs and windows"};
  Room connectionRoom_{this, "connection_room", 12288,
                       "Connections for each event that the device starts with room for"};
  Room trackRoom_{this, "track_room", 10240, "Tracks for each event that the device starts with room for"};
  Failure badHits_{this,
                   "the hits are unusable: there must be at most 16777216, in the order of their layers, on modules "
                   "that exist and within 1000 cm of the beam spot; check the module that made them, and that the "
                   "geometry has as many modules as layer_modules adds up to"};
  Failure tooBusy_{this,
                   "the event has too many combinations of hits; tighten the cuts, or raise max_combinations, "
                   "max_connections, max_tracks and max_per_hit"};
  SlotState<TrackFinder> finder_{this};
  TrackCuts cuts_{};
  LayerTables tables_;
};

PENSTOCK_REGISTER(PixelTrackFinder, "Finds, fits and grades the tracks of 3 to 5 pixel hits");

}  // namespace
}  // namespace penstock::tracking::ntuplets
