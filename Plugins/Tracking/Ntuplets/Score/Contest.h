#pragma once

// Tracks compete for doublets, and the winners then for hits. Each goes to the highest bid, whatever the order of
// bidding.

#include <bit>

#include "Plugins/Tracking/Ntuplets/Score/Score.h"

namespace penstock::tracking::ntuplets {

// Even an infinite cost bids more.
inline constexpr std::uint64_t leastBid = std::uint64_t{1} << 53;

// A track that has passed the cuts. Among certain ones the longer wins, and then that of less |tip|. The doubtful ones
// follow, by score. In a selection by cuts alone, all are certain.
class Contender {
 public:
  PENSTOCK_HOST_DEVICE Contender(const ScoreCuts& cuts, std::uint32_t row, std::uint32_t length, float tip, float score,
                                 std::uint32_t eventHits)
      : cuts_(cuts), row_(row), length_(length), eventHits_(eventHits), score_(score) {
    // A fourth hit is worth keeping even at a lower score. Coincidences become likelier as events get busier.
    const float doubt =
        cuts.isUsed ? (length > 3 ? 2.2F : 4.2F) + 1.3F * quickLog(static_cast<float>(eventHits) / 16000) - score : 0;
    const std::uint32_t grade = doubt > 0 ? 0 : length - 2;
    const float cost = doubt > 0 ? doubt : fabsf(tip);
    standing_ = (std::uint64_t{grade} << fieldBits | (~std::bit_cast<std::uint32_t>(cost) & fieldMask)) << fieldBits;
  }

  // Of equals, the lowest row gets a doublet and the highest a hit.
  PENSTOCK_HOST_DEVICE std::uint64_t bidForDoublets() const { return standing_ | (~row_ & fieldMask); }
  PENSTOCK_HOST_DEVICE std::uint64_t bidForHits() const {
    const bool sharesWithEquals = !cuts_.isUsed && length_ > 3;
    return sharesWithEquals ? grade() << 2 * fieldBits : standing_ | row_;
  }

  PENSTOCK_HOST_DEVICE bool marksCollision() const { return cuts_.isUsed && grade() > 1; }

  // For a track that has won its doublets. Two particles may leave one cluster, so a long track can spare one hit.
  PENSTOCK_HOST_DEVICE std::uint8_t finalQuality(std::uint32_t lostHits, const Tracks::Columns<false>& tracks,
                                                 const CollisionProfile* collisions) const {
    constexpr float lostHitTerm = -3;
    if (!cuts_.isUsed) return lostHits == 0 ? looseTrack : duplicateTrack;
    if (lostHits > 0)
      return length_ > 3 && lostHits == 1 && score_ + lostHitTerm >= cuts_.minScore ? looseTrack : duplicateTrack;
    const float term = length_ > 3 ? 0
                                   : collisions->collisionTerm(tracks.zip[row_],
                                                               tracks.covariance[row_][varianceIndex(4)], eventHits_);
    return score_ + term >= cuts_.minScore ? looseTrack : badTrack;
  }

 private:
  static constexpr unsigned fieldBits = 31;
  static constexpr std::uint32_t fieldMask = (1U << fieldBits) - 1;

  PENSTOCK_HOST_DEVICE std::uint64_t grade() const { return standing_ >> 2 * fieldBits; }

  ScoreCuts cuts_;
  std::uint32_t row_;
  std::uint32_t length_;
  std::uint32_t eventHits_;
  float score_;
  std::uint64_t standing_;
};

}  // namespace penstock::tracking::ntuplets
