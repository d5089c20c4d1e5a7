#pragma once

#include <utility>

#include "DataFormats/TrackTruth.h"
#include "Framework/Error.h"
#include "Plugins/Tracking/Truth/Ballot.h"

namespace penstock::tracking {

inline void requireSameChain(bool consistent) {
  if (!consistent) {
    throw Error("the inputs do not belong together; name the source and the modules of one reconstruction chain");
  }
}

// A track belongs to the particle that made more than `share` of its known hits. `Listed` is Tracks or WholeTracks.
template <class Listed>
void matchTracks(ConstView<Listed> tracks, ConstView<HitOrigins> origins, double share, View<TrackMatches> matches) {
  for (std::size_t track = 0; track < tracks.size; ++track) {
    Ballot ballot;
    for (const std::int32_t hit : tracks.hits[track]) {
      if (hit == noRow) break;
      requireSameChain(static_cast<std::size_t>(hit) < origins.size);
      if (origins.known[hit] != 0) ballot.vote(origins.particle[hit]);
    }
    const std::int32_t particle = ballot.winnerAbove(share);
    matches.particle[track] = particle;
    matches.known_hits[track] = static_cast<std::uint8_t>(ballot.total());
    matches.shared_hits[track] = static_cast<std::uint8_t>(particle == noRow ? 0 : ballot.weightOf(particle));
  }
}

}  // namespace penstock::tracking
