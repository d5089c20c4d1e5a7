#include "DataFormats/Tracks.h"
#include "DataFormats/WholeTracks.h"
#include "Framework/Module.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking {
namespace {

template <class Listed, int usualPercent>
class TruthMatcher : public Module {
 public:
  void produce(Event& event) const {
    const ConstView<Listed> tracks = event.get(tracks_);
    matchTracks<Listed>(tracks, event.get(origins_), *minShare_, event.create(matches_, tracks.size));
  }

 private:
  Input<Listed> tracks_{this, "tracks", "The tracks to judge"};
  Input<HitOrigins> origins_{this, "truth", "The particle behind each of their hits"};
  Output<TrackMatches> matches_{this, "matches", "Each track's particle"};
  Parameter<double> minShare_{this, "min_share", usualPercent / 100.0,
                              "A track is a particle's if that made more than this share of its known hits",
                              Range{0.5, 0.999}};
};

using TrackingTruthMatcher = TruthMatcher<WholeTracks, 50>;
PENSTOCK_REGISTER(TrackingTruthMatcher, "Names the true particle of each whole track");

using PixelTruthMatcher = TruthMatcher<pixel::Tracks, 75>;
PENSTOCK_REGISTER(PixelTruthMatcher, "Names the true particle of each pixel track");

}  // namespace
}  // namespace penstock::tracking
