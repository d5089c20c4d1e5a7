#pragma once

#include <span>
#include <vector>

#include "Plugins/Tracking/Ntuplets/Cpu/Ntuplets.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Scores.h"
#include "Plugins/Tracking/Ntuplets/Score/Contest.h"

namespace penstock::tracking::ntuplets {

// Gives the tracks their qualities. Track i is n-tuplet i.
class Grader {
 public:
  // Before the fit: a track that shares a doublet with one of more hits is a duplicate, and any other is bad.
  void markShorter(std::span<const Ntuplet> ntuplets, std::size_t doublets, const View<Tracks>& tracks);
  // Scores those that have `passed` the cuts, and lets them compete.
  void grade(const TrackCuts& cuts, const Sensors& sensors, const ConstView<Hits>& hits, const TrackHit* packed,
             std::span<const Ntuplet> ntuplets, std::span<const std::uint32_t> passed, const View<Tracks>& tracks);

 private:
  struct Entry {
    Entry(const ScoreCuts& cuts, const ScoredTrack& scored, float tip, std::uint32_t hits)
        : track(scored.track), contender(cuts, track, scored.length, tip, scored.score, hits) {}

    std::uint32_t track;
    Contender contender;
  };

  void settleDoublets(std::span<const Ntuplet> ntuplets, const View<Tracks>& tracks);
  void settleHits(std::span<const Ntuplet> ntuplets, std::size_t hits, const View<Tracks>& tracks);

  std::vector<std::uint32_t> longest_;  // for each doublet
  std::vector<std::uint64_t> bids_;
  std::vector<ScoredTrack> scored_;
  std::vector<Entry> entries_;
  CollisionProfile collisions_{};
};

}  // namespace penstock::tracking::ntuplets
