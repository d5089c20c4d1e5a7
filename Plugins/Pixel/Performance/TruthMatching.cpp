#include "Plugins/Pixel/Performance/TruthMatching.h"

#include <algorithm>
#include <utility>

#include "Framework/Error.h"

namespace penstock::pixel::performance {
namespace {

// Elects one object's true row. A vote for `noRow` counts against all others.
class Ballot {
 public:
  void vote(std::int32_t row, double weight = 1) {
    total_ += weight;
    const auto candidate = std::ranges::find(candidates_, row, &Candidate::row);
    if (candidate == candidates_.end()) {
      candidates_.push_back({row, weight});
    } else {
      candidate->weight += weight;
    }
  }

  std::int32_t winnerAbove(double share) const {
    const auto best = std::ranges::max_element(candidates_, {}, &Candidate::weight);
    return best != candidates_.end() && best->weight > share * total_ ? best->row : noRow;
  }

 private:
  struct Candidate {
    std::int32_t row;
    double weight;
  };
  std::vector<Candidate> candidates_;
  double total_ = 0;
};

std::vector<std::int32_t> winners(const std::vector<Ballot>& ballots, double share) {
  std::vector<std::int32_t> rows;
  rows.reserve(ballots.size());
  for (const Ballot& ballot : ballots) rows.push_back(ballot.winnerAbove(share));
  return rows;
}

void requireSameChain(bool consistent) {
  if (!consistent) {
    throw Error("the inputs do not belong together; name the source and the modules of one reconstruction chain");
  }
}

std::int32_t follow(const std::int32_t* column, std::int32_t row) { return row == noRow ? noRow : column[row]; }

std::vector<std::int32_t> matchHits(const Truth& truth, const Reconstruction& found) {
  requireSameChain(truth.digiOrigins.size == found.digis.size && found.digiLinks.size == found.digis.size);
  std::vector<Ballot> ballots(found.hits.size);
  for (std::size_t digi = 0; digi < found.digis.size; ++digi) {
    const std::int32_t hit = found.digiLinks.cluster[digi];
    if (hit == noRow) continue;
    requireSameChain(std::cmp_less(hit, ballots.size()));
    ballots[hit].vote(truth.digiOrigins.crossing[digi], found.digis.charge[digi]);
  }
  return winners(ballots, 0);
}

std::vector<std::int32_t> matchTracks(const Truth& truth, ConstView<Tracks> tracks, const Matches& matches) {
  std::vector<Ballot> ballots(tracks.size);
  for (std::size_t track = 0; track < tracks.size; ++track) {
    if (tracks.quality[track] != looseTrack) continue;
    for (const std::int32_t hit : tracks.hits[track]) {
      if (hit == noRow) break;
      requireSameChain(std::cmp_less(hit, matches.crossingOfHit.size()));
      ballots[track].vote(follow(truth.crossings.particle, matches.crossingOfHit[hit]));
    }
  }
  return winners(ballots, 0.75);
}

std::vector<std::int32_t> matchVertices(const Truth& truth, const Reconstruction& found, const Matches& matches) {
  requireSameChain(found.trackLinks.size == found.tracks.size);
  std::vector<Ballot> ballots(found.vertices.size);
  for (std::size_t track = 0; track < found.tracks.size; ++track) {
    const std::int32_t vertex = found.trackLinks.vertex[track];
    if (vertex != noRow) ballots[vertex].vote(follow(truth.particles.collision, matches.particleOfTrack[track]));
  }
  return winners(ballots, 0.5);
}

}  // namespace

Matches match(const Truth& truth, const Reconstruction& found) {
  Matches matches;
  matches.crossingOfHit = matchHits(truth, found);
  matches.particleOfTrack = matchTracks(truth, found.tracks, matches);
  matches.collisionOfVertex = matchVertices(truth, found, matches);
  return matches;
}

}  // namespace penstock::pixel::performance
