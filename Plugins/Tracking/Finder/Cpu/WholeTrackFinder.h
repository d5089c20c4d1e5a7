#pragma once

#include "Framework/Buffer.h"
#include "Plugins/Tracking/Automaton/Cpu/Connections.h"
#include "Plugins/Tracking/Finder/Candidate.h"
#include "Plugins/Tracking/Finder/Odds.h"

namespace penstock::tracking {

// The CPU reference, for one event at a time. It keeps its working memory from event to event.
class WholeTrackFinder {
 public:
  struct Track {
    Candidate hits;  // only those that it keeps are its own
    std::uint32_t pass;
  };

  // Starts an event. False if its hits are unusable. The geometry's tables must stay until the event is done.
  [[nodiscard]] bool load(const Geometry& geometry, const ConstView<LocalHits>& hits);
  // False if the event is beyond the limit on combinations.
  [[nodiscard]] bool runPass(std::uint32_t number, const Pass& pass, std::span<const MiddleLayer> middles,
                             std::span<const LayerPair> pairs);
  void write(Buffer<WholeTracks>& tracks, const View<HitLinks>& links);

  // For the tuner, which tries a pass in several ways.
  Scene sceneFor(const Pass& pass) const;
  std::span<const Track> tracks() const { return tracks_; }
  void withdrawTracksFrom(std::size_t first);
  void take(std::uint32_t hit);

 private:
  void fillRings(std::span<const MiddleLayer> middles, std::span<const LayerPair> pairs);
  void followSeeds(const Scene& scene, std::span<const MiddleLayer> middles);
  void resolve(std::uint32_t number, const Pass& pass);

  Geometry geometry_{};
  std::vector<Point> points_;
  std::vector<std::uint8_t> taken_;
  std::vector<Spot> spots_;
  std::vector<std::uint32_t> cells_;
  std::vector<std::uint32_t> cellStarts_;
  std::vector<std::uint32_t> freeHits_;
  std::vector<RingHit> ringHits_;
  std::vector<Ring> rings_;
  ConnectionFinder connections_;
  std::vector<std::array<std::uint64_t, mostSeedsPerHit>> seeds_;  // for each hit, the best first
  std::vector<Candidate> candidates_;
  std::vector<std::uint64_t> bids_;
  std::vector<Track> tracks_;
};

}  // namespace penstock::tracking
