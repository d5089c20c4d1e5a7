#pragma once

#include "Plugins/Tracking/Automaton/Cpu/Neighbours.h"

namespace penstock::tracking {

// A middle hit's stretch of a list: its outer partners, and then its inner ones.
struct Hub {
  std::uint32_t firstOuter;
  std::uint32_t firstInner;
  std::uint32_t end;

  std::uint32_t outers() const { return firstInner - firstOuter; }
  std::uint32_t inners() const { return end - firstInner; }
};

// The neighbours that are within reach of a few middle hits. Each step is a loop over all those hits, since the lengths
// of a hit's own loops cannot be predicted.
class Partners {
 public:
  // Up to `testBlock` entries in one window of one middle hit.
  struct Block {
    std::uint32_t first;  // entry; in the end, its place in the list
    std::uint16_t own;    // where the middle hit's reaches start
    std::uint16_t bits;   // for those in the window, and then for those of them within reach
  };

  // Takes as many hits from `firstPlace` on as suit the cache, and at least one.
  void find(const Neighbours& neighbours, const Ring& ring, std::uint32_t firstPlace);
  // Leaves only those that make a doublet.
  void keepDoublets(const AutomatonCuts& cuts, const Neighbours& neighbours);

  std::span<const Hub> hubs() const { return {hubs_.data(), hubCount_}; }
  const RingHit& middle(std::size_t hub) const { return middles_[hub]; }
  // Entries of the neighbours. After the last hub's come a block of valid ones, to run on into.
  const std::uint32_t* list() const { return list_.data(); }

 private:
  const RingHit* middles_ = nullptr;
  std::size_t hubCount_ = 0;
  std::vector<Hub> hubs_;
  std::vector<Block> blocks_;
  std::vector<std::uint32_t> list_;
};

}  // namespace penstock::tracking
