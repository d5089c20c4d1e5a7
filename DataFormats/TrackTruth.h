#pragma once

// What really made the hits of any detector, and how tracks compare with it.

#include "DataFormats/Truth.h"

namespace penstock::tracking {

using pixel::Collisions;

// Charged particles, at the point where they start. `hits` and `layers` count where the truth says that they were.
// Only a primary is sure to have a collision.
PENSTOCK_COLLECTION(TrueParticles, (std::uint64_t, id, ""), (Index<Collisions>, collision, ""),
                    (std::uint8_t, primary, ""), (std::int8_t, charge, "e"), (float, pt, "GeV"), (float, eta, ""),
                    (float, phi, "rad"), (float, x, "cm"), (float, y, "cm"), (float, z, "cm"),
                    (std::uint32_t, hits, ""), (std::uint32_t, layers, ""));

// One for each hit. With `known` 1, no particle means noise; with 0 the truth does not say, and the hit is not judged.
PENSTOCK_COLLECTION(HitOrigins, (Index<TrueParticles>, particle, ""), (std::uint8_t, known, ""));

// One for each track: the particle that has the majority of its `known_hits`, and how many of them that is.
PENSTOCK_COLLECTION(TrackMatches, (Index<TrueParticles>, particle, ""), (std::uint8_t, known_hits, ""),
                    (std::uint8_t, shared_hits, ""));

}  // namespace penstock::tracking
