#pragma once

#include <utility>

#include "DataFormats/TrackTruth.h"
#include "Framework/Error.h"
#include "Plugins/Tracking/Truth/Ballot.h"

namespace penstock::tracking {

inline void requireSameChain(bool consistent) {
  if (consistent) return;
  throw Error(
      "the inputs do not belong together, or are damaged; name the source and the modules of one reconstruction chain");
}

// An index may come from a file, or point into another product than the one at hand. Both return it.
inline std::int32_t checkedRow(std::int32_t index, std::size_t rows) {
  requireSameChain(index >= 0 && std::cmp_less(index, rows));
  return index;
}
inline std::int32_t checkedRowOrNone(std::int32_t index, std::size_t rows) {
  return index == noRow ? noRow : checkedRow(index, rows);
}

// A track belongs to the particle that made more than `share` of its known hits. `Listed` is Tracks or WholeTracks.
template <class Listed>
void matchTracks(ConstView<Listed> tracks, ConstView<HitOrigins> origins, double share, View<TrackMatches> matches) {
  for (std::size_t track = 0; track < tracks.size; ++track) {
    Ballot ballot;
    for (const std::int32_t hit : tracks.hits[track]) {
      if (hit == noRow) break;
      if (origins.known[checkedRow(hit, origins.size)] != 0) ballot.vote(origins.particle[hit]);
    }
    const std::int32_t particle = ballot.winnerAbove(share);
    matches.particle[track] = particle;
    matches.known_hits[track] = static_cast<std::uint8_t>(ballot.total());
    matches.shared_hits[track] = static_cast<std::uint8_t>(particle == noRow ? 0 : ballot.weightOf(particle));
  }
}

}  // namespace penstock::tracking
