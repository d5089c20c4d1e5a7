#pragma once

#include <vector>

#include "DataFormats/Clusters.h"
#include "DataFormats/Digis.h"
#include "DataFormats/Tracks.h"
#include "DataFormats/Truth.h"
#include "DataFormats/Vertices.h"

namespace penstock::pixel::performance {

struct Truth {
  ConstView<Collisions> collisions;
  ConstView<Particles> particles;
  ConstView<Crossings> crossings;
  ConstView<DigiOrigins> digiOrigins;
};

struct Reconstruction {
  ConstView<Digis> digis;
  ConstView<DigiLinks> digiLinks;
  ConstView<Hits> hits;
  ConstView<Tracks> tracks;
  ConstView<Vertices> vertices;
  ConstView<TrackLinks> trackLinks;
};

// Each holds a row of the truth, or `noRow`.
struct Matches {
  std::vector<std::int32_t> crossingOfHit;      // the one with most of its charge
  std::vector<std::int32_t> particleOfTrack;    // the one with more than three quarters of its hits; loose tracks only
  std::vector<std::int32_t> collisionOfVertex;  // the one with more than half of its tracks
};

// Throws Error if the sizes show that the products do not belong together.
Matches match(const Truth& truth, const Reconstruction& found);

}  // namespace penstock::pixel::performance
