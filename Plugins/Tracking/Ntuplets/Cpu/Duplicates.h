#pragma once

#include <span>
#include <vector>

#include "Plugins/Tracking/Ntuplets/Cpu/Ntuplets.h"

namespace penstock::tracking::ntuplets {

// The three ways in which a track becomes a duplicate. Track i is n-tuplet i.
class DuplicateMarker {
 public:
  // Before the fit: it shares a doublet with a track of more hits.
  void markShorter(std::span<const Ntuplet> ntuplets, std::size_t doublets, const View<Tracks>& tracks);
  // It shares a doublet with a loose track of less |tip|, or of the same and a lower number.
  void markSharedDoublets(std::span<const Ntuplet> ntuplets, std::size_t doublets, const View<Tracks>& tracks);
  // It shares a hit with a loose track of more hits or, if both have three, of less |tip|, or the same and a higher
  // number.
  void markSharedHits(std::span<const Ntuplet> ntuplets, std::size_t hits, const View<Tracks>& tracks);

 private:
  void listLoose(const View<Tracks>& tracks);

  std::vector<std::uint32_t> longest_;
  std::vector<std::uint32_t> best_;
  std::vector<std::uint32_t> loose_;
};

}  // namespace penstock::tracking::ntuplets
