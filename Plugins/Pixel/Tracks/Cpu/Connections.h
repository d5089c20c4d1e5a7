#pragma once

#include <span>
#include <vector>

#include "Plugins/Pixel/Tracks/Cpu/Doublets.h"

namespace penstock::pixel::tracking {

// Two doublets that share a hit and could be one particle's.
struct ConnectedKeys {
  DoubletKey inner;
  DoubletKey outer;
};

// Goes through the hits that can be the middle of three. Only the doublets of one such hit exist at a time.
class ConnectionFinder {
 public:
  // False if the event is beyond the limit on combinations, on connections or on doublets at one hit.
  [[nodiscard]] bool find(const TrackCuts& cuts, const ConstView<Hits>& hits, const SortedHits& sorted);

  std::span<const ConnectedKeys> connections() const { return connections_; }

 private:
  void selectPairs(const TrackCuts& cuts, std::uint32_t layer);
  std::uint64_t hitsInWindows(const SortedHits& sorted, std::int32_t phi) const;

  std::vector<LayerPair> inwardPairs_;
  std::vector<LayerPair> outwardPairs_;
  Partners inner_;
  Partners outer_;
  std::vector<ConnectedKeys> connections_;
};

}  // namespace penstock::pixel::tracking
