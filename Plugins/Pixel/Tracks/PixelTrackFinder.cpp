#include "Framework/Module.h"
#include "Plugins/Pixel/Tracks/Cpu/TrackFinder.h"
#include "Plugins/Pixel/Tracks/TrackParameters.h"

#if PENSTOCK_WITH_CUDA
#include "Plugins/Pixel/Tracks/Cuda/FindTracks.h"
#endif

namespace penstock::pixel {
namespace {

class PixelTrackFinder : public Module {
 public:
  void check() const override { parameters_.cuts(); }

  void prepare(Setup& /*setup*/) override { cuts_ = parameters_.cuts(); }

  void produce(Event& event) const {
    const auto outcome = event.get(finder_).find(cuts_, event.get(geometry_), event.get(hits_), event.create(tracks_));
    if (outcome == tracking::Outcome::BadHits) throw Error(badHits_.message());
    if (outcome == tracking::Outcome::TooBusy) throw Error(tooBusy_.message());
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const DeviceRoom trackRoom = batch.get(trackRoom_);
    tracking::findTracks(batch, cuts_,
                         {.hits = batch.get(hits_),
                          .geometry = batch.get(geometry_),
                          .tracks = batch.create(tracks_, trackRoom.rows),
                          .connectionRoom = batch.get(connectionRoom_),
                          .trackRoom = trackRoom,
                          .badHits = batch.get(badHits_),
                          .tooBusy = batch.get(tooBusy_)});
  }
#endif

 private:
  Input<Hits> hits_{this, "hits", "What the tracks are made from"};
  Conditions<ModuleGeometry> geometry_{this, "geometry", "The modules' axes, along which the hits' errors lie"};
  Output<Tracks> tracks_{this, "tracks", "Every n-tuplet, with its quality and its fit"};
  tracking::TrackParameters parameters_{this};
  Room connectionRoom_{this, "connection_room", 12288,
                       "Connections for each event that the device starts with room for"};
  Room trackRoom_{this, "track_room", 10240, "Tracks for each event that the device starts with room for"};
  Failure badHits_{this,
                   "the hits are unusable: there must be at most 16777216, in the order of their layers, on modules "
                   "below 1856 and within 1000 cm of the beam spot; check the module that made them, and that the "
                   "geometry has 1856 modules"};
  Failure tooBusy_{this,
                   "the event has too many combinations of hits; tighten the cuts, or raise max_combinations, "
                   "max_connections, max_tracks and max_per_hit"};
  SlotState<tracking::TrackFinder> finder_{this};
  tracking::TrackCuts cuts_{};
};

PENSTOCK_REGISTER(PixelTrackFinder, "Finds, fits and grades the tracks of 3 to 5 pixel hits");

}  // namespace
}  // namespace penstock::pixel
