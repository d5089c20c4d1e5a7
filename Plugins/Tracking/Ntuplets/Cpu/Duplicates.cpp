#include "Plugins/Tracking/Ntuplets/Cpu/Duplicates.h"

#include <algorithm>
#include <cmath>

namespace penstock::tracking::ntuplets {
namespace {

constexpr std::uint32_t noTrack = ~0U;

}  // namespace

void DuplicateMarker::listLoose(const View<Tracks>& tracks) {
  loose_.clear();
  for (std::uint32_t track = 0; track < tracks.size; ++track) {
    if (tracks.quality[track] == looseTrack) loose_.push_back(track);
  }
}

void DuplicateMarker::markShorter(std::span<const Ntuplet> ntuplets, std::size_t doublets, const View<Tracks>& tracks) {
  longest_.assign(doublets, 0);
  for (const Ntuplet& ntuplet : ntuplets) {
    for (const std::uint32_t doublet : ntuplet.doublets())
      longest_[doublet] = std::max(longest_[doublet], ntuplet.hits);
  }
  for (std::size_t track = 0; track < ntuplets.size(); ++track) {
    std::uint32_t longest = 0;
    for (const std::uint32_t doublet : ntuplets[track].doublets()) longest = std::max(longest, longest_[doublet]);
    if (longest > ntuplets[track].hits) tracks.quality[track] = duplicateTrack;
  }
}

void DuplicateMarker::markSharedDoublets(std::span<const Ntuplet> ntuplets, std::size_t doublets,
                                         const View<Tracks>& tracks) {
  listLoose(tracks);
  best_.assign(doublets, noTrack);
  for (const std::uint32_t track : loose_) {
    for (const std::uint32_t doublet : ntuplets[track].doublets()) {
      std::uint32_t& best = best_[doublet];
      if (best == noTrack || std::abs(tracks.tip[track]) < std::abs(tracks.tip[best])) best = track;
    }
  }
  for (const std::uint32_t track : loose_) {
    for (const std::uint32_t doublet : ntuplets[track].doublets()) {
      if (best_[doublet] != track) tracks.quality[track] = duplicateTrack;
    }
  }
}

void DuplicateMarker::markSharedHits(std::span<const Ntuplet> ntuplets, std::size_t hits, const View<Tracks>& tracks) {
  const auto hitsOf = [&](std::uint32_t track) { return std::span(tracks.hits[track], ntuplets[track].hits); };
  listLoose(tracks);
  longest_.assign(hits, 0);
  best_.assign(hits, noTrack);
  for (const std::uint32_t track : loose_) {
    for (const std::int32_t hit : hitsOf(track)) {
      longest_[hit] = std::max(longest_[hit], ntuplets[track].hits);
      std::uint32_t& best = best_[hit];
      if (best == noTrack || std::abs(tracks.tip[track]) <= std::abs(tracks.tip[best])) best = track;
    }
  }
  for (const std::uint32_t track : loose_) {
    for (const std::int32_t hit : hitsOf(track)) {
      const bool loses = longest_[hit] == 3 ? best_[hit] != track : longest_[hit] > ntuplets[track].hits;
      if (loses) tracks.quality[track] = duplicateTrack;
    }
  }
}

}  // namespace penstock::tracking::ntuplets
