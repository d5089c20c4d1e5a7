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

// Three hits that are straight in r-z, and the layer pairs between them.
struct Triplet {
  std::uint32_t hits[3];
  const LayerPair* inner;
  const LayerPair* outer;
};

// Goes through the hits that can be the middle of three. Only the doublets of one such hit exist at a time.
class ConnectionFinder {
 public:
  // False if the event is beyond the limit on combinations, on connections or on doublets at one hit.
  [[nodiscard]] bool find(const TrackCuts& cuts, const ConstView<Hits>& hits, const LayerRings& rings);

  std::span<const ConnectedKeys> connections() const { return connections_; }

 private:
  void linkLayer(const TrackCuts& cuts, const LayerRings& rings, std::uint32_t layer);
  std::uint64_t hitsInWindows(const LayerRings& rings, std::int32_t phi) const;
  void connectAt(const TrackCuts& cuts, const ConstView<Hits>& hits, std::uint32_t middle, float maxKink);
  void connectTriplets(const ConnectionCuts& cuts, const ConstView<Hits>& hits);

  LayerRings innerRings_;
  std::vector<Link> inwardLinks_;
  std::vector<Link> outwardLinks_;
  Partners inner_;
  Partners outer_;
  std::vector<std::uint32_t> matches_;  // for each inner partner, a bit for each of some outer ones
  std::vector<std::uint32_t> matched_;
  std::vector<Triplet> triplets_;
  std::vector<ConnectedKeys> connections_;
};

}  // namespace penstock::pixel::tracking
