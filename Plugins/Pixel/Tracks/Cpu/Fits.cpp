#include "Plugins/Pixel/Tracks/Cpu/Fits.h"

#include "Plugins/Pixel/Tracks/Cpu/Vectorised.h"
#include "Plugins/Pixel/Tracks/Fit/FitTrack.h"

namespace penstock::pixel::tracking {

PENSTOCK_TRACKING_VECTORISED void fitAndGrade(const TrackCuts& cuts, std::span<const ModuleGeometry> geometry,
                                              const ConstView<Hits>& hits, std::span<const Ntuplet> ntuplets,
                                              const View<Tracks>& tracks) {
  for (std::size_t track = 0; track < tracks.size; ++track) {
    if (tracks.quality[track] == duplicateTrack) continue;
    const std::uint32_t length = ntuplets[track].hits;
    const bool fitted = length == 3 ? fitTrack<3>(cuts.fit, geometry.data(), hits, 0, tracks, track)
                                    : fitTrack<4>(cuts.fit, geometry.data(), hits, 0, tracks, track);
    if (fitted &&
        isLoose(cuts.quality, length, tracks.pt[track], tracks.tip[track], tracks.zip[track], tracks.chi2[track])) {
      tracks.quality[track] = looseTrack;
    }
  }
}

}  // namespace penstock::pixel::tracking
