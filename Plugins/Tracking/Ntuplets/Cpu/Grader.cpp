#include "Plugins/Tracking/Ntuplets/Cpu/Grader.h"

#include <algorithm>

namespace penstock::tracking::ntuplets {

void Grader::markShorter(std::span<const Ntuplet> ntuplets, std::size_t doublets, const View<Tracks>& tracks) {
  longest_.assign(doublets, 0);
  for (const Ntuplet& ntuplet : ntuplets) {
    for (const std::uint32_t doublet : ntuplet.chain) longest_[doublet] = std::max(longest_[doublet], ntuplet.hits);
  }
  for (std::size_t track = 0; track < ntuplets.size(); ++track) {
    std::uint32_t longest = 0;
    for (const std::uint32_t doublet : ntuplets[track].chain) longest = std::max(longest, longest_[doublet]);
    tracks.quality[track] = longest > ntuplets[track].hits ? duplicateTrack : badTrack;
  }
}

void Grader::grade(const TrackCuts& cuts, const Sensors& sensors, const ConstView<Hits>& hits, const TrackHit* packed,
                   std::span<const Ntuplet> ntuplets, std::span<const std::uint32_t> passed,
                   const View<Tracks>& tracks) {
  scored_.resize(passed.size());
  std::ranges::transform(passed, scored_.begin(), [&](std::uint32_t track) {
    return ScoredTrack{track, ntuplets[track].hits, 0};
  });
  if (cuts.score.isUsed) scoreTracks(cuts, sensors, {hits, packed}, tracks, scored_);
  entries_.clear();
  for (const ScoredTrack& scored : scored_) {
    entries_.emplace_back(cuts.score, scored, tracks.tip[scored.track], static_cast<std::uint32_t>(hits.size));
  }
  settleDoublets(ntuplets, tracks);
  settleHits(ntuplets, hits.size, tracks);
}

void Grader::settleDoublets(std::span<const Ntuplet> ntuplets, const View<Tracks>& tracks) {
  bids_.assign(longest_.size(), 0);
  for (const auto& [track, contender] : entries_) {
    tracks.quality[track] = duplicateTrack;
    for (const std::uint32_t doublet : ntuplets[track].chain)
      bids_[doublet] = std::max(bids_[doublet], contender.bidForDoublets());
  }
  std::erase_if(entries_, [&](const Entry& entry) {
    return std::ranges::any_of(ntuplets[entry.track].chain, [&](std::uint32_t doublet) {
      return bids_[doublet] != entry.contender.bidForDoublets();
    });
  });
}

void Grader::settleHits(std::span<const Ntuplet> ntuplets, std::size_t hits, const View<Tracks>& tracks) {
  const auto hitsOf = [&](std::uint32_t track) { return std::span(tracks.hits[track], ntuplets[track].hits); };
  bids_.assign(hits, 0);
  collisions_ = {};
  for (const auto& [track, contender] : entries_) {
    for (const std::int32_t hit : hitsOf(track)) bids_[hit] = std::max(bids_[hit], contender.bidForHits());
    if (contender.marksCollision()) ++collisions_.counts[CollisionProfile::binOf(tracks.zip[track])];
  }
  for (const auto& [track, contender] : entries_) {
    std::uint32_t lost = 0;
    for (const std::int32_t hit : hitsOf(track)) lost += bids_[hit] != contender.bidForHits() ? 1 : 0;
    tracks.quality[track] = contender.finalQuality(lost, tracks, &collisions_);
  }
}

}  // namespace penstock::tracking::ntuplets
