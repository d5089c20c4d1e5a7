#include "Plugins/Tracking/Fit/FitWholeTrack.h"
#include "Plugins/Tracking/Fit/FitWholeTracks.h"

namespace penstock::tracking {
namespace {

class TrackingFitter : public Module {
 public:
  [[gnu::flatten]] void produce(Event& event) const {
    const Geometry geometry = detector_.get(event);
    const ConstView<LocalHits> hits = event.get(hits_);
    const ConstView<WholeTracks> tracks = event.get(tracks_);
    const View<TrackFits> fits = event.create(fits_, tracks.size);
    for (std::size_t row = 0; row < tracks.size; ++row) {
      const WholeTrackFit fit(geometry, hits, tracks.hits[row]);
      if (!fit.hasUsableHits()) throw Error(badHits_.message());
      fit.store(fits, row);
    }
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const ConstDeviceView<WholeTracks> tracks = batch.get(tracks_);
    fitWholeTracks(batch,
                   {detector_.get(batch), batch.get(hits_), tracks, batch.create(fits_, tracks), batch.get(badHits_)});
  }
#endif

 private:
  Input<LocalHits> hits_{this, "hits", "What the tracks are made from"};
  Input<WholeTracks> tracks_{this, "tracks", "The tracks to fit"};
  DetectorInputs detector_{this};
  Output<TrackFits> fits_{this, "fits", "Each track's helix at the beam, with its errors"};
  Failure badHits_{this,
                   "a track has a hit that is missing or unusable; name the hits and the detector that its finder had"};
};

PENSTOCK_REGISTER(TrackingFitter, "Fits all the hits of each whole track, through the detector's field and material");

}  // namespace
}  // namespace penstock::tracking
