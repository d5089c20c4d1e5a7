#pragma once

#include "DataFormats/TrackTruth.h"
#include "DataFormats/WholeTracks.h"
#include "Framework/Module.h"
#include "Plugins/Tracking/Detector/Geometry.h"

namespace penstock::tracking {

// One event, as a source of hits gives it.
struct EventData {
  Buffer<LocalHits> hits;
  Buffer<IgnoredHits> ignored;
  Buffer<Collisions> collisions;
  Buffer<TrueParticles> particles;
  Buffer<HitOrigins> origins;
  std::string warning;

  // Fills the particles' `hits` and `layers`.
  void countHits(const DetectorModule* modules);
};

// What the sources of hits have in common: their outputs, and a pool of events in memory.
class HitSource : public Source {
 public:
  void produce(Event& event) const final;

 protected:
  virtual EventData make(std::uint64_t number) const = 0;
  // Makes the pool's events, of which the source has at most `available`.
  void fillPool(std::uint64_t available);
  bool isPooled() const { return *pool_ > 0; }

 private:
  Parameter<std::uint32_t> pool_{this, "pool", 0, "Events to hold in memory and cycle through without end, for timing",
                                 Range{0, 1000}};
  Output<LocalHits> hits_{this, "hits", "The hits of the chosen volumes"};
  Output<IgnoredHits> ignored_{this, "ignored", "The other hits"};
  Output<Collisions> collisions_{this, "collisions", "The true vertices, the hardest first"};
  Output<TrueParticles> particles_{this, "particles", "The true particles"};
  Output<HitOrigins> origins_{this, "origins", "The particle behind each hit"};
  std::vector<EventData> pooled_;
};

}  // namespace penstock::tracking
