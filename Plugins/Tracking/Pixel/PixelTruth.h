#pragma once

// The pixel simulation's truth, in the form that any detector has.

#include <vector>

#include "DataFormats/Clusters.h"
#include "DataFormats/Digis.h"
#include "DataFormats/Hits.h"
#include "DataFormats/TrackTruth.h"
#include "Framework/Module.h"

namespace penstock::tracking {

class PixelTruthInputs {
 public:
  explicit PixelTruthInputs(Component* owner) : owner_(owner) {}

  // Returns each hit's crossing: the one that gave it most charge. Throws Error if the inputs do not belong together.
  std::vector<std::int32_t> translate(const Event& event, Buffer<TrueParticles>& particles,
                                      Buffer<HitOrigins>& origins) const;

 private:
  Component* owner_;
  Input<pixel::Particles> particles_{owner_, "truth", "The true particles"};
  Input<pixel::DigiOrigins> digiOrigins_{owner_, "truth", "The crossing behind each digi"};
  Input<pixel::DigiLinks> digiLinks_{owner_, "clusters", "The hit of each digi"};

 public:
  Input<pixel::Crossings> crossings{owner_, "truth", "The true hits"};
  Input<pixel::Digis> digis{owner_, "digis", "Their charges decide which crossing a hit belongs to"};
  Input<pixel::Hits> hits{owner_, "hits", "The hits to judge"};
};

}  // namespace penstock::tracking
